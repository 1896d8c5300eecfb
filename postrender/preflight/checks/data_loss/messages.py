"""The finding for each kind of loss: what happens to the PVC, and what to do about it."""

from contextlib import suppress

from postrender.cluster.interface import ForbiddenError
from postrender.helm.release import format_keep_command
from postrender.kubernetes.kinds import PODS
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.kubernetes.volumes.loss import Loss, LossKind
from postrender.kubernetes.volumes.volume_map import Volume
from postrender.kubernetes.volumes.workload import Mount, VolumeSource
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity
from postrender.preflight.volumes.assessment import Assessment
from postrender.preflight.volumes.changes import Deletion, DeletionReason
from postrender.preflight.volumes.forecast import Cause, Mechanism
from postrender.system.console import format_list

_DELETION_REASONS = {
    DeletionReason.REMOVED: "is no longer in the release",
    DeletionReason.UNINSTALLED: "is uninstalled with the release",
    DeletionReason.HOOK: "is a hook, which Helm deletes",
    DeletionReason.RECREATED: "has to be recreated",
    DeletionReason.API_VERSION_CHANGED: (
        "changes its apiVersion, which Helm 4.0.0 to 4.1.0 take for a removal"
    ),
}


def make_loss_finding(context: PreflightContext, assessment: Assessment, loss: Loss) -> Finding:
    """Report `loss`, one of those in `assessment` of the action in `context`."""
    pvc = loss.volume.pvc
    if loss.kind is LossKind.DELETED:
        cause = assessment.forecast.causes[pvc.ref][0]
        problem = f"would be deleted: {_describe_cause(pvc, cause)}"
        remedy = _suggest_for_cause(context, cause)
        if reason := assessment.retention.blocking_reasons.get(pvc.ref):
            problem += f". It cannot be kept, because {reason}"
    else:
        problem, remedy = _describe_mount_change(loss)
    severity = Severity.ERROR if loss.kind.is_error else Severity.WARNING
    return make_volume_finding(context, severity, loss.volume, problem, remedy)


def make_volume_finding(
    context: PreflightContext, severity: Severity, volume: Volume, problem: str, remedy: str
) -> Finding:
    """Report `problem` of `volume` in `context`, with the PVC's size and last user.

    If `severity` is an error, the flag that accepts it follows `remedy`.
    """
    pvc = volume.pvc
    size = pvc["status"]["capacity"]["storage"].as_str() or pvc.spec.size
    summary = f"holds {size}" if size else "cannot be read, so it may hold data"
    problem = f"{summary}, was last used by {_describe_users(context, volume)}, and {problem}"
    if severity is Severity.ERROR:
        remedy = f"{remedy}; or, to accept that, {format_allow_hint(pvc.ref)}"
    return Finding(severity, str(pvc), problem, remedy, refs=(pvc.ref,))


def format_allow_hint(ref: ObjectRef) -> str:
    """Return the flag that accepts the loss of the object `ref`."""
    return f"pass --allow data-loss={ref.kind}/{ref.name}"


def describe_deletion(deletion: Deletion) -> str:
    """Return why `deletion` happens, as the predicate of a sentence about its object."""
    return _DELETION_REASONS[deletion.reason]


def suggest_for_deletion(context: PreflightContext, deletion: Deletion) -> str:
    """Return how to avoid `deletion` in the action of `context`."""
    match deletion.reason:
        case DeletionReason.REMOVED:
            return f"revert the change, or keep it with `{format_keep_command(deletion.live.ref)}`"
        case DeletionReason.UNINSTALLED if context.keeps_data:
            return f"to leave everything that {deletion.live} owns running, pass --cascade=orphan"
        case DeletionReason.UNINSTALLED:
            return "to uninstall and keep the data, pass --keep-data"
        case DeletionReason.HOOK:
            return "disable that hook in the chart's values, or skip all hooks with --no-hooks"
        case DeletionReason.RECREATED:
            return "revert the change"
        case DeletionReason.API_VERSION_CHANGED:
            return "deploy with Helm 4.1.1 or newer"


def _describe_users(context: PreflightContext, volume: Volume) -> str:
    users = [str(use.workload.ref) for use in volume.uses]
    if not users:
        with suppress(ForbiddenError):
            pods = context.reader.list_objects(PODS.with_namespace(volume.pvc.namespace))
            users = [str(pod) for pod in pods if volume.pvc.name in pod.pvc_names]
    owners = [f"{owner.ref.kind} {owner.ref.name}" for owner in volume.pvc.owner_references]
    return format_list(list(dict.fromkeys(users or owners))) or "no known workload"


def _describe_cause(pvc: ApiObject, cause: Cause) -> str:
    if cause.mechanism is Mechanism.WHEN_SCALED:
        return f"{cause.source} no longer has its pod, and has `whenScaled: Delete`"
    if cause.mechanism is Mechanism.SHARD_REMOVED:
        return f"{cause.source} no longer has its shard, and has `whenDeleted: Delete`"
    if not cause.deletion:
        return "the chart gives it an owner reference to an object that does not exist"
    subject = "it" if cause.source.ref == pvc.ref else str(cause.source)
    owners = format_list([f"{each.ref.kind} {each.ref.name}" for each in pvc.owner_references])
    is_owner = pvc.is_owned_by(cause.source.uid)
    suffixes = {
        Mechanism.OWNER: ", and owns it" if is_owner else f", and may own it through {owners}",
        Mechanism.NAMESPACE_OWNER: ", and owns its Namespace",
        Mechanism.FINALIZER: ", and a finalizer makes the operator delete its PVCs",
        Mechanism.WHEN_DELETED: ", and has `whenDeleted: Delete`",
    }
    return f"{subject} {describe_deletion(cause.deletion)}{suffixes.get(cause.mechanism, '')}"


def _suggest_for_cause(context: PreflightContext, cause: Cause) -> str:
    if cause.mechanism is Mechanism.WHEN_SCALED:
        return "keep the replicas, or set `whenScaled: Retain` in the chart's values"
    if cause.mechanism is Mechanism.SHARD_REMOVED:
        return "keep the shards until `whenDeleted: Retain` has been deployed"
    if cause.mechanism is Mechanism.FINALIZER:
        return "remove that finalizer in the chart's values, and deploy that first"
    if not cause.deletion:
        return "remove that owner reference in the chart's values"
    return suggest_for_deletion(context, cause.deletion)


def _describe_mount_change(loss: Loss) -> tuple[str, str]:
    mount, new_mount = loss.mount, loss.new_mount
    path = mount.path if mount else ""
    workload = loss.workload.ref if loss.workload else "its workload"
    successor = loss.successor.ref if loss.successor else workload
    if loss.kind is LossKind.USER_REMOVED:
        return f"stays, but {workload} will no longer mount it", ""
    if loss.kind is LossKind.SHADOWED and new_mount:
        problem = f"has its directory {new_mount.path} hidden by {_describe_storage(new_mount)}"
        return f"{problem}, in {successor}", "check that the directory holds no data"
    if loss.kind is LossKind.MOUNT_PATH_CHANGED and new_mount:
        remedy = "check that the application looks for its data there"
        return f"moves from {path} to {new_mount.path} in {successor}", remedy
    if loss.kind is LossKind.SUB_PATH_CHANGED and mount and new_mount:
        change = f"from {_format_sub_path(mount)} to {_format_sub_path(new_mount)}"
        remedy = "keep the old subPath in the chart's values"
        return f"would change its subPath {change} in {successor}, which hides its data", remedy
    replacement = _describe_storage(new_mount) if new_mount else "other storage"
    problem = f"would be unmounted from {path}, while {successor} starts on {replacement}"
    return problem, "keep the old names and persistence settings in the chart's values"


def _format_sub_path(mount: Mount) -> str:
    return str(mount.sub_path) if mount.sub_path.parts else "(none)"


def _describe_storage(mount: Mount) -> str:
    match mount.source:
        case VolumeSource.PVC:
            return f"PVC {mount.claim_name}"
        case VolumeSource.CLAIM_TEMPLATE:
            return f"the PVCs of claim template {mount.claim_name}"
        case VolumeSource.OTHER:
            return f"volume {mount.volume_name}, which is not a PVC"
