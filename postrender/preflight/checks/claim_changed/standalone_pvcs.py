"""Checks the changes to PVCs that are in the manifest, which Helm patches itself."""

from collections.abc import Iterator
from functools import partial

from postrender.cluster.interface import StatusReason
from postrender.helm.history import Revision
from postrender.kubernetes.claims import ATTRIBUTES_CLASS_PATH, SIZE_PATH
from postrender.kubernetes.kinds import PVCS
from postrender.kubernetes.views.pvc import PersistentVolumeClaim
from postrender.operations.amend_revision import AmendRevision
from postrender.operations.modify_pvcs import PvcChange
from postrender.preflight.check_names import CheckName
from postrender.preflight.checks.claim_changed.pvc_changes import (
    compute_pvc_change,
    find_blocker,
    make_blocked_finding,
    plan_volume_wait,
)
from postrender.preflight.context import PreflightContext
from postrender.preflight.differences import describe_rejected_update
from postrender.preflight.dry_run import ObjectChange, resolve_ref
from postrender.preflight.findings import Finding, Severity, check_each, make_finding
from postrender.preflight.routing import route_dry_run
from postrender.preflight.volume_rules import format_keep_value_remedy
from postrender.system.console import format_list
from postrender.yaml_io.data import FieldPath
from postrender.yaml_io.fields import Field

type _Change = ObjectChange[PersistentVolumeClaim]


def check_standalone_pvcs(context: PreflightContext) -> Iterator[Finding]:
    """Report the expansions and the impossible updates of the PVCs in `context`."""
    target = context.revisions.rollback_target
    if target and (changes := list(filter(_find_irreversible_fields, context.get_changes(PVCS)))):
        yield _plan_rollback_amendment(context, target, changes)
    yield from check_each(_list_applied_changes(context), partial(_check_pvc, context))


def list_accepted_changes(context: PreflightContext) -> list[PvcChange]:
    """Return the changes to the standalone PVCs in `context` whose dry run succeeded."""
    accepted = [change for change in _list_applied_changes(context) if change.result.ok]
    return list(filter(None, map(_compute_modification, accepted)))


def _list_applied_changes(context: PreflightContext) -> list[_Change]:
    """Return the changes to PVCs, except those that a rollback's amendment removes."""
    return [
        change
        for change in context.get_changes(PVCS)
        if not (context.action.is_rollback and _find_irreversible_fields(change))
    ]


def _compute_modification(change: _Change) -> PvcChange | None:
    live = change.live
    return compute_pvc_change(live, live.spec, change.predicted.spec) if live else None


def _check_pvc(context: PreflightContext, change: _Change) -> Iterator[Finding]:
    change.require_readable()
    if not (live := change.live):
        return
    modification = _compute_modification(change)
    is_rejected = change.is_forbidden or route_dry_run(change) is CheckName.CLAIM_CHANGED
    if is_rejected and (finding := _check_unsupported_update(live, change)):
        yield finding
    elif modification:
        can_be_blocked = is_rejected or change.result.ok  # `rejected` reports other failures
        if can_be_blocked and (blocker := find_blocker(context, modification, change.result)):
            yield make_blocked_finding([modification], blocker)
        elif not is_rejected:
            yield _make_modification_note(context, modification)
    elif change.reason is StatusReason.IMMUTABLE:
        remedy = "revert the change, or move the data to a new PVC"
        yield make_finding(Severity.ERROR, live, describe_rejected_update(change), remedy)


def _check_unsupported_update(live: PersistentVolumeClaim, change: _Change) -> Finding | None:
    """Report a new StorageClass, a smaller size, or the removal of the VolumeAttributesClass."""
    old_class = live["spec"]["storageClassName"].value
    new_class = change.predicted["spec"]["storageClassName"].value
    irreversible_fields = _find_irreversible_fields(change)
    if old_class is not None and old_class != new_class:
        new_text = "unset" if new_class is None else f"'{new_class}'"
        problem = f"its StorageClass is immutable, but changes from '{old_class}' to {new_text}"
        remedy = format_keep_value_remedy(live, "className", old_class)
    elif SIZE_PATH in irreversible_fields:
        problem = f"cannot shrink from {live.spec.size} to {change.predicted.spec.size}"
        remedy = format_keep_value_remedy(live, "capacity", live.spec.size)
    elif ATTRIBUTES_CLASS_PATH in irreversible_fields:
        problem = f"cannot unset its VolumeAttributesClass, {live.spec.attributes_class_name}"
        remedy = "a PVC that has one must always have one; keep `attributes` in its rule"
    else:
        return None
    return make_finding(Severity.ERROR, live, problem, remedy)


def _make_modification_note(context: PreflightContext, change: PvcChange) -> Finding:
    problem = (
        f"expands from {change.pvc.spec.size} to {change.size}, which can't be undone"
        if change.size
        else "its volume attributes are modified"
    )
    operations = plan_volume_wait(context, [change])
    return Finding(Severity.NOTE, str(change.pvc), problem, operations=operations)


def _find_irreversible_fields(change: _Change) -> dict[FieldPath, str]:
    """Return the live values that `change` cannot revert: a larger size, or an attributes class."""
    if not change.live:
        return {}
    live, predicted = change.live.spec, change.predicted.spec
    fields: dict[FieldPath, str] = {}
    if predicted.size_bytes < live.size_bytes:
        fields[SIZE_PATH] = live.size
    if live.attributes_class_name and not predicted.attributes_class_name:
        fields[ATTRIBUTES_CLASS_PATH] = live.attributes_class_name
    return fields


def _plan_rollback_amendment(
    context: PreflightContext, target: Revision, changes: list[_Change]
) -> Finding:
    """Plan to write the irreversible fields of `changes` into the revision `target`."""
    stream = target.copy_stream()
    changes_by_ref = {change.desired.ref: change for change in changes}
    for resource in stream.find(PVCS.group, PVCS.kind):
        if (ref := resolve_ref(resource, context.reader, context.release)) in changes_by_ref:
            for path, value in _find_irreversible_fields(changes_by_ref[ref]).items():
                Field(resource, path).set(value)
    names = format_list([str(change.desired) for change in changes])
    amended = b"".join(stream.serialize()).decode()
    operation = AmendRevision(
        f"to leave {names} as is", target.number, target.manifest.decode(), amended
    )
    problem = f"has changed irreversibly since revision {target.number}"
    return context.make_repair_finding([change.desired for change in changes], problem, operation)
