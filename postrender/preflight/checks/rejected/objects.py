"""Evaluates the dry runs that create, update and delete the objects of the release."""

from collections.abc import Iterator

from postrender.cluster.interface import ForbiddenError, StatusReason, WriteRequest
from postrender.helm.release import format_keep_command, is_kept
from postrender.kubernetes.kinds import STATEFUL_SETS
from postrender.kubernetes.objects import ObjectRef
from postrender.operations.replace_stateful_set import REPLACED_FIELDS
from postrender.preflight.check_names import CheckName
from postrender.preflight.checks.rejected.inconclusive import check_inconclusive_result
from postrender.preflight.context import PreflightContext
from postrender.preflight.differences import describe_rejected_update
from postrender.preflight.dry_run import ObjectChange
from postrender.preflight.findings import Finding, Severity, make_finding
from postrender.preflight.rejections import make_recreate_finding, make_rejection_finding
from postrender.preflight.routing import route_dry_run
from postrender.system.console import format_list


def check_change(context: PreflightContext, change: ObjectChange) -> Iterator[Finding]:
    """Report the field conflicts of `change`, and its dry-run failure if that is routed here."""
    responsible_check = route_dry_run(change)
    is_immutable = change.reason is StatusReason.IMMUTABLE
    has_recreate_flag = bool(change.live and context.get_recreate_flags(change.desired))
    is_recreated = responsible_check is CheckName.CLASS_CHANGED or (
        is_immutable and has_recreate_flag
    )
    if not is_recreated:
        yield from _check_conflicts(change)
    if responsible_check is not CheckName.REJECTED:
        return
    if change.reason is StatusReason.REJECTED and has_recreate_flag:
        # A webhook may enforce that a field is immutable.
        yield make_recreate_finding(context, change, describe_rejected_update(change))
    elif finding := check_inconclusive_result(context, change.desired, change.result):
        yield finding
    elif is_immutable:
        yield make_recreate_finding(context, change, describe_rejected_update(change))
    else:
        yield make_rejection_finding(change.desired, change.result)


def check_deletion(context: PreflightContext, ref: ObjectRef) -> Finding | None:
    """Report a failure to delete `ref`, an object that leaves the release."""
    try:
        live = context.reader.get(ref)
    except ForbiddenError:
        return None  # Helm does not delete an object that it cannot read
    if not live or is_kept(live):
        return None
    result = context.reader.submit_dry_run(WriteRequest("delete", ref, {}))
    if result.ok or result.reason is StatusReason.NOT_FOUND:
        return None
    return check_inconclusive_result(context, live, result) or make_finding(
        Severity.ERROR,
        ref,
        f"is no longer in the release, and the API server rejects its deletion: {result.message}",
        f"deploy as a user who may delete it, or keep it with `{format_keep_command(ref)}`",
    )


def _check_conflicts(change: ObjectChange) -> Iterator[Finding]:
    # The replacement of a StatefulSet already has the desired values in these fields.
    ignored_fields = REPLACED_FIELDS if change.desired.ref.has_kind(STATEFUL_SETS) else ()
    fields = [
        f"{conflict.field.lstrip('.')} (by {conflict.manager})"
        for conflict in change.conflicts
        if conflict.field.rpartition(".")[2] not in ignored_fields
    ]
    if fields:
        yield make_finding(
            Severity.ERROR,
            change.desired,
            f"other field managers own fields that Helm would change: {format_list(fields)}",
            "pass --force-conflicts to overwrite them, or give the chart the live values",
        )
