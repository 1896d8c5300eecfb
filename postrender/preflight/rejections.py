"""Findings for a write that the API server rejects, with their remedies."""

from postrender.cluster.interface import ApiResult, StatusReason
from postrender.kubernetes.objects import ApiObject
from postrender.operations.field_ownership import resolve_key_ownership
from postrender.operations.recreate_object import NEVER_RECREATED, RecreateObject
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange
from postrender.preflight.findings import Finding, Severity, make_finding

_SELF_REMOVING_FINALIZERS = ("service.kubernetes.io/load-balancer-cleanup",)
_REMEDIES = {
    StatusReason.INVALID: "correct the field in the chart's values",
    StatusReason.NOT_FOUND: "create the missing object first",
    StatusReason.REJECTED: "change the values so that the cluster admits the object; "
    "if this deploy creates the missing prerequisite, pass --allow rejected",
    StatusReason.WEBHOOK_UNAVAILABLE: "repair that webhook, or wait until it is available",
    StatusReason.FORBIDDEN: "deploy as a user with that RBAC permission",
}


def make_rejection_finding(desired: ApiObject, result: ApiResult) -> Finding:
    """Report `result`, the failed dry run of `desired`, as an error."""
    problem = f"the API server rejects it: {result.message}"
    remedy = _REMEDIES.get(result.reason, "run the command again")
    return make_finding(Severity.ERROR, desired, problem, remedy)


def make_recreate_finding(context: PreflightContext, change: ObjectChange, problem: str) -> Finding:
    """Report the `problem` of a `change` that requires deleting and recreating the object.

    The finding is an error unless `--recreate` names the object.
    """
    desired, live = change.desired, change.live or change.desired
    if desired.ref.has_kind(*NEVER_RECREATED):
        return make_finding(Severity.ERROR, desired, problem, "revert the change")
    if finalizer_finding := check_finalizers(live, problem):
        return finalizer_finding
    original = resolve_key_ownership(live, change.deployed, desired, context.action.strategy)
    operation = RecreateObject(original, desired)
    if context.get_recreate_flags(desired):
        return context.make_repair_finding(desired, problem, operation)
    instruction = (
        "pass" if context.action.runs_operations else "deploy with `helm storagegen upgrade` and"
    )
    flag = f"--recreate {desired.ref.kind}/{desired.name}"
    remedy = f"revert the change, or {instruction} {flag} to {operation}"
    return make_finding(Severity.ERROR, desired, problem, remedy)


def check_finalizers(live: ApiObject, problem: str) -> Finding | None:
    """Report `problem` as an error if a finalizer could block the deletion of `live`.

    Such a deletion cannot be cancelled, and might never complete.
    """
    for finalizer in live.finalizers:
        if finalizer not in _SELF_REMOVING_FINALIZERS:
            remedy = f"the finalizer {finalizer} would block its deletion; revert the change"
            return make_finding(Severity.ERROR, live, problem, remedy)
    return None
