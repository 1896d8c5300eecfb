"""Assigns each failed dry run to the one check that reports it."""

from postrender.cluster.interface import StatusDetail, StatusReason
from postrender.kubernetes.kinds import JOBS, PVCS, STATEFUL_SETS, STORAGE_CLASSES
from postrender.preflight.check_names import CheckName
from postrender.preflight.dry_run import ObjectChange

_IMMUTABILITY_CHECKS = (
    (STORAGE_CLASSES, CheckName.CLASS_CHANGED),
    (STATEFUL_SETS, CheckName.CLAIM_CHANGED),
    (PVCS, CheckName.CLAIM_CHANGED),
    (JOBS, CheckName.JOB_CHANGED),
)


def route_dry_run(change: ObjectChange) -> CheckName | None:
    """Return the check that reports the dry-run result of `change`, or None if it succeeded.

    An RBAC denial goes to `rejected`. It says nothing about the object, so the check for that
    kind then compares the objects itself, or reports that it could not check.
    """
    ref, result = change.desired.ref, change.result
    if result.ok:
        return None
    if result.reason is StatusReason.IMMUTABLE:
        checks = (check for collection, check in _IMMUTABILITY_CHECKS if ref.has_kind(collection))
        return next(checks, CheckName.REJECTED)
    is_resize_failure = result.is_over_quota or StatusDetail.RESIZE_REFUSED in result.details
    if ref.has_kind(PVCS) and change.live and is_resize_failure:
        return CheckName.CLAIM_CHANGED
    return CheckName.REJECTED
