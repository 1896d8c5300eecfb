"""Dry-runs the creation of hooks."""

from postrender.cluster.interface import ApiResult, StatusDetail, StatusReason, WriteRequest
from postrender.helm.apply_strategy import HELM_FIELD_MANAGER, to_api_object
from postrender.helm.hooks import is_deleted_before_creation
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.objects import ApiObject
from postrender.operations.recreation import check_creatable
from postrender.preflight.checks.rejected.inconclusive import check_inconclusive_result
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import resolve_ref
from postrender.preflight.findings import Finding, Severity, make_finding
from postrender.preflight.rejections import make_rejection_finding
from postrender.preflight.volumes.release_changes import is_tied_to_data

_COLLISION_REASONS = (
    StatusReason.ALREADY_EXISTS,
    StatusReason.INVALID,
    StatusReason.FIELD_CONFLICT,
)


def check_hook(context: PreflightContext, resource: Resource) -> Finding | None:
    """Report a failure to create the hook `resource`.

    Helm first deletes the object of the previous run, unless the hook's delete policy differs.
    """
    if not (ref := resolve_ref(resource, context.reader, context.release)):
        return None
    hook = to_api_object(resource, ref.namespace)
    helm_result = _submit_helm_request(context, hook)
    is_malformed = helm_result.reason is StatusReason.INVALID and not helm_result.causes
    result = helm_result if is_malformed else check_creatable(context.reader, hook, None)
    if result.is_over_quota or StatusDetail.PORT_ALLOCATED in result.details:
        problem = "the hook of the previous run may still hold the quota or the port"
        return Finding(Severity.NOT_CHECKED, str(hook), problem, "no action is needed")
    if not result.ok:
        finding = check_inconclusive_result(context, hook, result, is_hook=True)
        return finding or make_rejection_finding(hook, result)
    if helm_result.reason in _COLLISION_REASONS and not is_deleted_before_creation(resource):
        problem = "is a hook that still exists from a previous run"
        remedy = f"run `{ref.format_kubectl_command('delete')}`"
        if is_tied_to_data(context, resource):
            problem += ", and deleting it could lose data"
            remedy = "disable that hook in the chart's values, or skip all hooks with --no-hooks"
        return make_finding(Severity.ERROR, hook, problem, remedy)
    return None


def _submit_helm_request(context: PreflightContext, hook: ApiObject) -> ApiResult:
    """Dry-run Helm's request for `hook`, with the object of the previous run still present."""
    if context.action.strategy.server_side and hook.name:
        request = WriteRequest("apply", hook.ref, hook.data, HELM_FIELD_MANAGER, strict=True)
    else:
        request = WriteRequest("create", hook.ref, hook.data, HELM_FIELD_MANAGER)
    return context.reader.submit_dry_run(request)
