"""Builds the `Preview` of a deploy plan from its manifests and its dry-run results."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from postrender.cluster.interface import ForbiddenError, StatusReason
from postrender.deploy.planner import DeployPlan
from postrender.helm.history import History
from postrender.helm.hooks import is_triggered_by
from postrender.helm.release import is_kept
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.objects import ApiObject
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange, resolve_ref
from postrender.reporting.diff import format_diff
from postrender.reporting.manifest_diff import ChangeKind, ResourceDiff, diff_manifests
from postrender.reporting.preview import ObjectDiff, PodChange, Preview
from postrender.reporting.restart_prediction import predict_restarts
from postrender.yaml_io.data import Data
from postrender.yaml_io.fields import Field

type _DryRuns = dict[Resource, ObjectChange]


def build_preview(plan: DeployPlan, history: History) -> Preview:
    """Return the preview of `plan` for a release with `history`."""
    context = plan.context
    base, desired = context.revisions.base, context.desired
    deployed = base.stream if base else ManifestStream(b"")
    old_streams = deployed, ManifestStream(base.hooks if base else b"")
    new_streams = desired.stream, desired.load_hidden_hooks()
    dry_runs = {change.resource: change for change in context.comparison.changes}

    before = _select_resources(context, *old_streams)
    after = _select_resources(context, desired.load_chart_crds(), *new_streams)
    objects = [
        _build_object_diff(context, diff, dry_runs.get(diff.resource))
        for diff in diff_manifests(before, after, context.release.namespace)
    ]
    changed_objects = [entry for entry in objects if entry.change is not ChangeKind.UNCHANGED]
    pods = list(_iter_pod_changes(plan, deployed, dry_runs))

    warnings = [
        diagnostic.format_message() for diagnostic in plan.diagnostics if diagnostic.is_warning
    ]
    if history.is_installed and history.status != "deployed":
        warnings.append(f"the last revision, {history.latest}, is {history.status}")
    is_deployed = history.is_installed and history.status == "deployed"
    return Preview(
        release=f"{context.release.namespace}/{context.release.name}",
        has_changes=bool(changed_objects) or len(plan.operations) > 1 or not is_deployed,
        summary=_count_changes(objects, pods),
        objects=changed_objects,
        pods=pods,
        operations=list(map(str, plan.operations)),
        warnings=warnings,
        report=plan.report,
    )


def _count_changes(objects: list[ObjectDiff], pods: list[PodChange]) -> dict[str, int]:
    counts = Counter(entry.change for entry in objects)
    restart_count = sum(pod_change.restarts for pod_change in pods)
    return {kind.value: counts[kind] for kind in ChangeKind} | {"restarting": restart_count}


def _select_resources(context: PreflightContext, *streams: ManifestStream) -> list[Resource]:
    """Return the resources of `streams`, without tests and hooks that can no longer run.

    Charts often give those hooks random names, which would appear as changes.
    """
    action = context.action
    events = (action.kind, "upgrade", "rollback", "delete") if action.runs_hooks else ()
    return [
        resource
        for stream in streams
        for resource in stream.iter_resources()
        if not resource.is_hook or is_triggered_by(resource, *events)
    ]


def _build_object_diff(
    context: PreflightContext,
    manifest_diff: ResourceDiff,
    dry_run: ObjectChange | None,
) -> ObjectDiff:
    """Correct `manifest_diff` with the live object and the result of `dry_run`."""
    resource, change, lines = manifest_diff
    message = ""
    if resource.is_hook:
        message = "it is a hook"
    elif change is ChangeKind.REMOVED:
        if (live := _get_live_object(context, resource)) and is_kept(live):
            message, lines = "it is removed from the release, but kept in the cluster", []
    elif not dry_run:
        if resource.kind in context.desired.deferred_kinds:
            message = "it is applied in the second phase"
        elif _get_live_object(context, resource):  # Helm does not update a CRD from crds/.
            change = ChangeKind.UNCHANGED
    elif not dry_run.live:
        if change is not ChangeKind.ADDED and dry_run.reason is not StatusReason.FORBIDDEN:
            change, message = ChangeKind.ADDED, "it is in the release, but missing from the cluster"
    elif change is ChangeKind.ADDED:
        message = "it already exists in the cluster"
        lines = _format_live_diff(dry_run) if dry_run.result.ok else lines
    elif change is ChangeKind.UNCHANGED and (lines := _format_live_diff(dry_run)):
        change, message = ChangeKind.CHANGED, "the live object has drifted, and Helm reverts it"
    identity = resource.kind, resource.namespace, resource.name
    return ObjectDiff(*identity, change, [message] if message else [], lines)


def _iter_pod_changes(
    plan: DeployPlan, deployed: ManifestStream, dry_runs: _DryRuns
) -> Iterator[PodChange]:
    render_plan, desired = plan.context.render_plan, plan.context.desired.stream
    workloads = render_plan.hash_rules.workloads
    predictions = {
        prediction.workload: prediction
        for prediction in predict_restarts(render_plan, deployed, desired, plan.render_context)
    }
    for workload in workloads.find_rolling(desired):
        identity = workload.kind, workload.namespace, workload.name
        if prediction := predictions.get(workload):
            yield PodChange(*identity, prediction.will_restart, prediction.reasons)
        elif (dry_run := dry_runs.get(workload)) and _has_changed_field(
            dry_run, workloads.get_pod_templates(workload)
        ):
            yield PodChange(*identity, True, ["the live pod template differs from the manifest"])


def _format_live_diff(dry_run: ObjectChange) -> list[str]:
    if not (dry_run.live and (updated := _get_updated_object(dry_run))):
        return []
    return format_diff(_strip_server_fields(dry_run.live), _strip_server_fields(updated))


def _has_changed_field(dry_run: ObjectChange, fields: list[Field]) -> bool:
    """Return whether `dry_run` changes the live object at the path of one of `fields`."""
    if not (dry_run.live and (updated := _get_updated_object(dry_run))):
        return False
    return any(
        dry_run.live.root.get_field(field.path).value != updated.root.get_field(field.path).value
        for field in fields
    )


def _get_updated_object(dry_run: ObjectChange) -> ApiObject | None:
    """Return the server's result, whose values are normalized, or None for a no-op request."""
    is_unchanged = dry_run.live and dry_run.live.data == dry_run.predicted.data
    return None if is_unchanged else dry_run.result.object


def _strip_server_fields(api_object: ApiObject) -> Data:
    metadata = {"labels": api_object.labels, "annotations": api_object.annotations}
    return api_object.data | {"metadata": metadata, "status": None}


def _get_live_object(context: PreflightContext, resource: Resource) -> ApiObject | None:
    with suppress(ForbiddenError):
        if ref := resolve_ref(resource, context.reader, context.release):
            return context.reader.get(ref)
    return None
