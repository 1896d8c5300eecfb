"""Plans how to keep the PVCs that a plan would delete: for `--keep-data`, and after a failure."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.kubernetes.views.pvc import PersistentVolumeClaim
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.kubernetes.volumes.volume_map import PvcRef
from postrender.operations.base import Operation
from postrender.operations.retain_pvcs import DetachPvcs, ScaleDownStatefulSet
from postrender.preflight.volumes.forecast import Cause, Mechanism, VolumeForecast


@dataclass
class RetentionPlan:
    exempt: dict[ObjectRef, ApiObject] = field(default_factory=dict)  # Helm must not delete these
    operations: list[Operation] = field(default_factory=list)
    retained: set[PvcRef] = field(default_factory=set)
    blocking_reasons: dict[PvcRef, str] = field(default_factory=dict)  # for each of the other PVCs


def plan_retention(forecast: VolumeForecast, refs: Iterable[PvcRef]) -> RetentionPlan:
    """Plan to keep the PVCs `refs`, which `forecast` deletes."""
    plan = RetentionPlan()
    detached: dict[ObjectRef, list[PvcRef]] = {}
    scaled: dict[ObjectRef, StatefulSet] = {}
    for ref in refs:
        pvc, causes = forecast.before.volumes[ref].pvc, forecast.causes[ref]
        if reason := next(filter(None, (_find_blocking_reason(pvc, each) for each in causes)), ""):
            plan.blocking_reasons[ref] = reason
            continue
        plan.retained.add(ref)
        for cause in causes:
            source = cause.source
            if not cause.is_detachable:
                plan.exempt[source.ref] = source
            elif cause.mechanism is Mechanism.WHEN_SCALED and isinstance(source, StatefulSet):
                scaled[source.ref] = source
            else:
                detached.setdefault(source.ref, []).append(ref)
    plan.operations += (ScaleDownStatefulSet(each.ref, each.ordinals) for each in scaled.values())
    plan.operations += (DetachPvcs(owner, tuple(pvcs)) for owner, pvcs in detached.items())
    return plan


def _find_blocking_reason(pvc: PersistentVolumeClaim, cause: Cause) -> str:
    source, deletion = cause.source, cause.deletion
    if cause.mechanism is Mechanism.MISSING_OWNER:
        return "its owner references come from the chart"
    if not cause.is_detachable:
        return "" if deletion and deletion.is_avoidable else f"Helm always deletes {source}"
    if source.ref.is_custom_resource and _is_managed_by_operator(pvc, cause):
        return f"the operator of {source} manages it, and could undo any change that we make"
    return ""


def _is_managed_by_operator(pvc: PersistentVolumeClaim, cause: Cause) -> bool:
    is_direct_dependent = pvc.is_owned_by(cause.source.uid)
    has_controller = any(owner.is_controller for owner in pvc.owner_references)
    return has_controller or not is_direct_dependent or bool(cause.source.finalizers)
