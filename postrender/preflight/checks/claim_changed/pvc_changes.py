"""Computes the expansion or attribute modification of a live PVC, and finds what blocks it."""

from typing import NamedTuple

from postrender.cluster.interface import ApiResult, ForbiddenError, StatusDetail, StatusReason
from postrender.kubernetes.kinds import PVS, STORAGE_CLASSES
from postrender.kubernetes.objects import ObjectRef
from postrender.kubernetes.views.pvc import ClaimSpec, PersistentVolumeClaim
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.operations.base import Operation
from postrender.operations.modify_pvcs import PvcChange
from postrender.operations.wait_for_volumes import WaitForVolumes
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange
from postrender.preflight.findings import Finding, make_group_error

ATTRIBUTES_CLASSES: ObjectRef = ObjectRef("storage.k8s.io/v1", "VolumeAttributesClass")


class Blocker(NamedTuple):
    """The reason why a PVC cannot be changed, and its remedy."""

    reason: str
    remedy: str


def compute_pvc_change(
    pvc: PersistentVolumeClaim, old: ClaimSpec, new: ClaimSpec
) -> PvcChange | None:
    """Return the change that `pvc` needs when its specification goes from `old` to `new`, if any.

    `old` is the live claim template, or the spec of a standalone PVC. A field that is equal in
    `old` and `new` is left alone, even if `pvc` has drifted from it.
    """
    is_expanded = new.size_bytes != old.size_bytes and new.size_bytes > pvc.spec.size_bytes
    size = new.size if is_expanded else ""
    attributes_class = new.attributes_class_name
    if attributes_class in (old.attributes_class_name, pvc.spec.attributes_class_name):
        attributes_class = ""
    return PvcChange(pvc, size, attributes_class) if size or attributes_class else None


def find_blocker(context: PreflightContext, change: PvcChange, result: ApiResult) -> Blocker | None:
    """Return what prevents `change`. Its dry run, `result`, decides unless RBAC denied it."""
    if change.attributes_class and (blocker := _find_driver_mismatch(context, change)):
        return blocker
    if result.ok:
        return None
    if not change.pvc.is_bound:
        remedy = "wait until it is bound, or delete the PVC, which holds no data"
        return Blocker("it is not bound yet", remedy)
    class_name = change.pvc.spec.storage_class_name
    if change.size and not class_name:
        return Blocker("it has no StorageClass, so no driver can expand it", "keep the size")
    if change.size and _is_expansion_disabled(context, class_name):
        patch = '{"allowVolumeExpansion": true}'
        return Blocker(
            f"the StorageClass {class_name} does not allow expansion",
            "if its driver supports expansion, set `allowVolumeExpansion: true` on it, or run "
            f"`kubectl patch storageclass {class_name} -p '{patch}'`; or keep the size",
        )
    if result.reason is StatusReason.FORBIDDEN and not context.action.needs_permissions:
        return None
    is_resize_refused = StatusDetail.RESIZE_REFUSED in result.details
    if is_resize_refused and find_change_enabling_expansion(context, class_name):
        return None
    remedy = "raise the quota" if result.is_over_quota else "resolve that error"
    return Blocker(result.message, f"{remedy}, or revert the change")


def make_blocked_finding(changes: list[PvcChange], blocker: Blocker) -> Finding:
    """Report that `blocker` prevents `changes`, with the first of them as the example."""
    first = changes[0]
    action = (
        f"expand from {first.pvc.spec.size} to {first.size}"
        if first.size
        else "modify its volume attributes"
    )
    pvcs = [change.pvc for change in changes]
    return make_group_error(pvcs, f"cannot {action}: {blocker.reason}", blocker.remedy)


def plan_volume_wait(context: PreflightContext, changes: list[PvcChange]) -> tuple[Operation, ...]:
    """Return the operation that waits for the volumes of `changes`, if the action waits."""
    return (WaitForVolumes(tuple(changes)),) if context.action.waits else ()


def find_change_enabling_expansion(
    context: PreflightContext, class_name: str
) -> ObjectChange[StorageClass] | None:
    """Return the change to the live StorageClass `class_name`, if it enables expansion."""
    change = _find_class_change(context, class_name)
    if change and change.live and not change.live.allows_expansion:
        return change if change.predicted.allows_expansion else None
    return None


def _find_class_change(
    context: PreflightContext, class_name: str
) -> ObjectChange[StorageClass] | None:
    changes = context.get_changes(STORAGE_CLASSES)
    return next((change for change in changes if change.desired.name == class_name), None)


def _is_expansion_disabled(context: PreflightContext, class_name: str) -> bool:
    """Return whether `class_name` is known to disallow expansion after the deploy."""
    if change := _find_class_change(context, class_name):
        return not change.predicted.allows_expansion
    try:
        live = context.reader.get(STORAGE_CLASSES.with_name(class_name))
    except ForbiddenError:
        return False
    return not (live and live.allows_expansion)


def _find_driver_mismatch(context: PreflightContext, change: PvcChange) -> Blocker | None:
    """Detect a VolumeAttributesClass of another driver: the server accepts it, to no effect."""
    driver_names = [
        class_change.desired["driverName"].as_str()
        for class_change in context.get_changes(ATTRIBUTES_CLASSES)
        if class_change.desired.name == change.attributes_class
    ]
    try:
        pv = context.reader.get(PVS.with_name(change.pvc.spec.volume_name))
    except ForbiddenError:
        return None
    if not (pv and driver_names) or pv.csi_driver == driver_names[0]:
        return None
    return Blocker(
        f"its PV uses {pv.csi_driver or 'no CSI driver'}, not {driver_names[0]}",
        "correct `driver` in the rule, or remove its `attributes`",
    )
