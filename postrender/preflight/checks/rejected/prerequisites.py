"""Finds an object that Helm applies earlier and that may resolve a dry-run failure.

A dry run sees the current cluster. By the time of the real request, Helm has applied the hooks and
the preceding objects of the release, so a failure that one of them could resolve is inconclusive.
"""

from collections.abc import Iterator

from postrender.cluster.interface import ApiResult, StatusDetail, StatusReason
from postrender.cluster.status import is_named_in_status
from postrender.kubernetes.kinds import NAMESPACES, SERVICES
from postrender.kubernetes.manifest.install_order import get_install_rank
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange, resolve_ref

# For each kind, the field by which another object refers to it.
_REFERENCE_PATHS = {
    "ServiceAccount": ("spec", "serviceAccountName"),
    "PriorityClass": ("spec", "priorityClassName"),
    "RuntimeClass": ("spec", "runtimeClassName"),
    "StorageClass": ("spec", "storageClassName"),
    "Role": ("roleRef", "name"),
    "ClusterRole": ("roleRef", "name"),
}
_ADMISSION_KINDS = (
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
)
_ADMISSION_REASONS = (StatusReason.REJECTED, StatusReason.WEBHOOK_UNAVAILABLE)


def find_prerequisite(
    context: PreflightContext, rejected: ApiObject, result: ApiResult, *, is_hook: bool = False
) -> ObjectRef | None:
    """Return an object that precedes `rejected` and may resolve its failed dry run, `result`.

    With `is_hook`, any object of the release may precede `rejected`.
    """
    for ref, is_update in _iter_preceding_writes(context, rejected, is_hook=is_hook):
        may_free_quota = is_update and result.is_over_quota and ref.kind == rejected.ref.kind
        is_missing = not is_update and _is_required_by_admission(ref, result)
        if may_free_quota or is_missing or _can_resolve_failure(ref, rejected, result):
            return ref
    return None


def _is_required_by_admission(candidate: ObjectRef, result: ApiResult) -> bool:
    """Return whether `candidate` may be a policy's parameters, or an object of a webhook lookup."""
    return result.reason is StatusReason.REJECTED and (
        StatusDetail.POLICY_PARAMS_MISSING in result.details
        or (
            StatusDetail.REFERENCE_MISSING in result.details
            and is_named_in_status(candidate.name, result)
        )
    )


def _can_resolve_failure(candidate: ObjectRef, rejected: ApiObject, result: ApiResult) -> bool:
    match candidate.kind:
        case "Namespace":
            return candidate.name == rejected.namespace and not result.causes
        case "CustomResourceDefinition":
            return candidate.name.partition(".")[2] == rejected.ref.group
        case "ResourceQuota" | "LimitRange":
            is_same_namespace = candidate.namespace == rejected.namespace
            return is_same_namespace and result.reason is StatusReason.REJECTED
        case "Service":
            is_service = rejected.ref.kind == SERVICES.kind
            return is_service and StatusDetail.PORT_ALLOCATED in result.details
        case kind if kind in _REFERENCE_PATHS:
            reference = rejected.root.get_field(_REFERENCE_PATHS[kind])
            return not result.causes and reference.value == candidate.name
        case kind if kind in _ADMISSION_KINDS:
            return result.reason in _ADMISSION_REASONS and (
                StatusDetail.WEBHOOK in result.details or is_named_in_status(candidate.name, result)
            )
        case _:
            return False


def _iter_preceding_writes(
    context: PreflightContext, rejected: ApiObject, *, is_hook: bool
) -> Iterator[tuple[ObjectRef, bool]]:
    """Yield each object that Helm may write before `rejected`, and whether that is an update."""
    rejected_rank, has_reached_rejected = get_install_rank(rejected.ref.kind), False
    for change in context.comparison.changes:
        has_reached_rejected |= change.desired is rejected
        rank = get_install_rank(change.desired.ref.kind)
        is_earlier = rank < rejected_rank or (rank == rejected_rank and not has_reached_rejected)
        if (is_hook or is_earlier) and _has_effective_change(change):
            yield change.desired.ref, change.live is not None
    for hook in context.get_hooks():
        if (ref := resolve_ref(hook, context.reader, context.release)) and ref != rejected.ref:
            yield ref, False


def _has_effective_change(change: ObjectChange) -> bool:
    """Ignore metadata except on a Namespace, since each chart version changes every label set."""
    if not change.live:
        return True
    before, after = (
        (change.deployed, change.desired) if change.deployed else (change.live, change.predicted)
    )
    ignored = {} if change.desired.ref.kind == NAMESPACES.kind else {"metadata": None}
    return bool(before.data | ignored != after.data | ignored)
