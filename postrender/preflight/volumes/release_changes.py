"""What a Helm action does to the live objects of its release."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from postrender.cluster.interface import ForbiddenError, StatusReason
from postrender.helm.apply_strategy import to_api_object
from postrender.helm.hooks import is_deleted_on_success, is_ever_deleted, is_triggered_by
from postrender.helm.ownership import find_foreign_release
from postrender.helm.release import is_kept, is_kept_on_uninstall
from postrender.kubernetes.kinds import CRDS, NAMESPACES, PVS
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.operations.recreate_object import RecreateObject
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange, resolve_ref
from postrender.preflight.volumes.assessment import Assessment, assess_changes
from postrender.preflight.volumes.baseline import Baseline
from postrender.preflight.volumes.changes import Deletion, DeletionReason, PlannedChanges, Update
from postrender.system.concurrency import map_concurrently


@dataclass(frozen=True)
class ReleaseChanges(PlannedChanges):
    # Helm would delete these, but they belong to another release or predate a failed command.
    protected: tuple[ApiObject, ...] = ()


def collect_changes(context: PreflightContext) -> ReleaseChanges:
    """Return the updates and deletions of the action in `context`."""
    action, baseline = context.action, context.baseline
    updates = [_predict_update(context, change) for change in context.comparison.changes]
    deletions = [*_iter_replacements(context), *_list_hook_deletions(context)]
    updates += _predict_hook_workloads(context)
    abandoned, protected = _read_former_hook_workloads(context), []
    removed = set(context.comparison.removed)
    for resource, live in _read_removed_objects(context):
        is_exempt = is_kept_on_uninstall(resource) if action.is_uninstall else is_kept(live)
        if is_exempt or live.ref not in removed:
            abandoned.append(live)
        elif find_foreign_release(live, context.release):
            protected.append(live)
        elif baseline and live.ref.identity in baseline.adopted:
            protected.append(live)
            abandoned.append(live)
        elif action.is_uninstall:
            deletions.append(Deletion(live, DeletionReason.UNINSTALLED, action.deletes_dependents))
        else:
            deletions.append(Deletion(live, DeletionReason.REMOVED))
    return ReleaseChanges(updates, deletions, abandoned, tuple(protected))


def assess_release(context: PreflightContext, changes: PlannedChanges) -> Assessment:
    """Return what `changes`, the effects of the action in `context`, would lose."""
    return assess_changes(
        changes,
        context.render_plan.workloads,
        context.reader,
        keeps_data=context.keeps_data,
        baseline=context.baseline,
    )


def is_tied_to_data(context: PreflightContext, resource: Resource) -> bool:
    """Return whether deleting the live `resource` of `context` could delete or unmount data."""
    if not (live := _read_live(context, resource)):
        return False
    changes = PlannedChanges(deletions=[Deletion(live, DeletionReason.REMOVED)])
    assessment = assess_changes(
        changes, context.render_plan.workloads, context.reader, keeps_data=False
    )
    return live.ref.has_kind(NAMESPACES, CRDS, PVS) or any(
        not (loss.workload and loss.workload.is_batch) for loss in assessment.losses
    )


def read_baseline(context: PreflightContext) -> Baseline:
    """Return the state in which `context` was checked, which its reader has cached."""
    forecast = assess_release(context, collect_changes(context)).forecast
    latest = context.revisions.latest
    resources = latest.stream.iter_resources() if latest else ()
    refs = (resolve_ref(resource, context.reader, context.release) for resource in resources)
    released = {ref.identity for ref in refs if ref}
    created, adopted = set(), set()
    for change in context.comparison.changes:
        identity = change.desired.ref.identity
        if not (change.live or change.is_forbidden):
            created.add(identity)
        elif not (change.deployed or identity in released):
            adopted.add(identity)
    return Baseline(forecast.before, forecast.pvc_uids, frozenset(created), frozenset(adopted))


def _predict_update(context: PreflightContext, change: ObjectChange) -> Update:
    live = change.deployed if change.is_forbidden and not change.live else change.live
    predicted = (
        change.result.object if change.result.ok and change.result.object else change.predicted
    )
    if _is_recreated(context, change):
        predicted = RecreateObject(live or change.desired, change.desired).replacement
    elif context.action.strategy.server_side and not change.result.ok:
        # An apply also removes the mounts that only a failed revision had.
        predicted = predicted.copy()
        predicted["spec"]["template"].set(change.desired["spec"]["template"].value)
    return Update(live, predicted, is_added=not change.deployed)


def _is_recreated(context: PreflightContext, change: ObjectChange) -> bool:
    """Also without --recreate, so that a refusal shows what its remedy would lose."""
    if change.reason is StatusReason.IMMUTABLE:
        return change.desired.ref.kind != "StatefulSet" or bool(
            context.get_recreate_flags(change.desired)
        )
    return change.reason is StatusReason.REJECTED and bool(
        context.get_recreate_flags(change.desired)
    )


def _iter_replacements(context: PreflightContext) -> Iterator[Deletion]:
    """Yield the deletions of objects that stay in the manifest."""
    for change in context.comparison.changes:
        live, deployed = change.live, change.deployed
        if live and _is_recreated(context, change):
            if RecreateObject(live, change.desired).can_delete_pvcs:
                yield Deletion(live, DeletionReason.RECREATED)
        elif live and deployed and deployed.ref.api_version != change.desired.ref.api_version:
            version = context.load_helm_version()
            if version and version.deletes_on_api_version_change and not is_kept(change.predicted):
                yield Deletion(live, DeletionReason.API_VERSION_CHANGED)


def _list_hook_deletions(context: PreflightContext) -> list[Deletion]:
    hooks = context.get_hooks()
    if context.desired.deferred_kinds and context.action.runs_hooks:  # a second phase follows
        all_hooks = context.get_all_hooks()
        hooks += [
            each for each in all_hooks if is_triggered_by(each, "upgrade") and each not in hooks
        ]
    objects = map_concurrently(partial(_read_live, context), list(filter(is_ever_deleted, hooks)))
    return [Deletion(live, DeletionReason.HOOK) for live in objects if live]


def _predict_hook_workloads(context: PreflightContext) -> Iterator[Update]:
    for hook in context.get_hooks():
        if _is_lasting_workload(context, hook) and (
            ref := resolve_ref(hook, context.reader, context.release)
        ):
            live = _read_live(context, hook)
            yield Update(live, to_api_object(hook, ref.namespace), is_added=not live)


def _read_former_hook_workloads(context: PreflightContext) -> list[ApiObject]:
    """Helm leaves a hook running when the chart drops or renames it."""
    base = context.revisions.base
    hooks = ManifestStream(base.hooks if base else b"").iter_resources()
    former = [_read_live(context, hook) for hook in hooks if _is_lasting_workload(context, hook)]
    if not former:
        return []
    refs = (resolve_ref(hook, context.reader, context.release) for hook in context.get_all_hooks())
    desired = [*filter(None, refs), *(change.desired.ref for change in context.comparison.changes)]
    identities = {ref.identity for ref in desired}
    return [live for live in former if live and live.ref.identity not in identities]


def _is_lasting_workload(context: PreflightContext, hook: Resource) -> bool:
    layout = context.render_plan.workloads.find_layout(hook.group, hook.kind)
    has_pods = layout.pod_template_paths or layout.placement_paths
    return bool(has_pods) and layout.is_rolling and not is_deleted_on_success(hook)


def _read_removed_objects(context: PreflightContext) -> list[tuple[Resource, ApiObject]]:
    """Those of the base revision, and those that a failed revision has left running."""
    desired = {change.desired.ref.identity for change in context.comparison.changes}
    removed = set(context.comparison.removed)
    by_ref: dict[ObjectRef, Resource] = {}
    base, latest = context.revisions.base, context.revisions.latest
    for revision in filter(None, (base, None if latest is base else latest)):
        for resource in revision.stream.iter_resources():
            ref = resolve_ref(resource, context.reader, context.release)
            if not ref or not (ref in removed if revision is base else ref.identity not in desired):
                continue
            # Helm deletes an object that is listed twice unless both entries keep it.
            if ref not in by_ref or is_kept_on_uninstall(by_ref[ref]):
                by_ref[ref] = resource
    resources = list(by_ref.values())
    objects = map_concurrently(lambda resource: _read_live(context, resource), resources)
    return [(resource, live) for resource, live in zip(resources, objects, strict=True) if live]


def _read_live(context: PreflightContext, resource: Resource) -> ApiObject | None:
    """An object that cannot be read is assumed to be as its manifest has it."""
    if not (ref := resolve_ref(resource, context.reader, context.release)):
        return None
    try:
        return context.reader.get(ref)
    except ForbiddenError:
        return to_api_object(resource, ref.namespace)
