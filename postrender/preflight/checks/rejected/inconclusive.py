"""Recognizes failed dry runs that do not show that Helm's real request would fail."""

from postrender.cluster.interface import ApiResult, StatusDetail, StatusReason
from postrender.kubernetes.kinds import NAMESPACES, parse_object
from postrender.kubernetes.objects import ApiObject
from postrender.operations.recreation import check_creatable
from postrender.preflight.checks.rejected.prerequisites import find_prerequisite
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity, make_not_checked_finding
from postrender.preflight.rejections import make_rejection_finding

_VALIDATION_NAMESPACE = "default"
_REMEDY = "no action is needed; Helm reports any failure"


def check_inconclusive_result(
    context: PreflightContext, desired: ApiObject, result: ApiResult, *, is_hook: bool = False
) -> Finding | None:
    """Return the finding that replaces `result`, the failed dry run of `desired`.

    Return None if `result` is conclusive. With `is_hook`, any object of the release may precede it.
    """
    subject = str(desired)
    if result.reason is StatusReason.FORBIDDEN and not context.action.needs_permissions:
        return make_not_checked_finding(f"this user may not dry-run a {desired.ref.kind}", subject)
    if result.reason is StatusReason.DRY_RUN_UNSUPPORTED:
        problem = "a webhook does not support dry runs"
        return Finding(Severity.NOT_CHECKED, subject, problem, _REMEDY)
    is_namespace_missing = StatusDetail.NAMESPACE_MISSING in result.details
    is_namespace_created = (
        context.action.creates_namespace and desired.namespace == context.release.namespace
    )
    prerequisite = (
        NAMESPACES.with_name(desired.namespace)
        if is_namespace_missing and is_namespace_created
        else find_prerequisite(context, desired, result, is_hook=is_hook)
    )
    if not prerequisite:
        return None
    if is_namespace_missing and (finding := _validate_in_default_namespace(context, desired)):
        return finding
    problem = f"the API server can validate it only once {prerequisite} is applied"
    return Finding(Severity.NOT_CHECKED, subject, problem, _REMEDY)


def _validate_in_default_namespace(context: PreflightContext, desired: ApiObject) -> Finding | None:
    """Report invalid fields of `desired`. Unlike admission, validation ignores the namespace."""
    metadata = desired.data["metadata"] | {"namespace": _VALIDATION_NAMESPACE}
    relocated = parse_object(desired.data | {"metadata": metadata})
    result = check_creatable(context.reader, relocated, None)
    if result.has_invalid_fields and not find_prerequisite(context, desired, result):
        return make_rejection_finding(desired, result)
    return None
