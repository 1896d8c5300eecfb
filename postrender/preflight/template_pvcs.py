"""Finds the live PVCs that were created from a StatefulSet's claim templates."""

from postrender.kubernetes.kinds import PVCS
from postrender.kubernetes.views.pvc import PersistentVolumeClaim
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.preflight.context import PreflightContext


def find_template_pvcs(
    context: PreflightContext, stateful_set: StatefulSet, template_name: str
) -> dict[int, PersistentVolumeClaim]:
    """Return the PVCs of the claim template `template_name` of `stateful_set`, by ordinal.

    Include those that a scale-down has left behind, and exclude those that are terminating.
    """
    pvcs = {
        ordinal: pvc
        for pvc in context.reader.list_objects(PVCS.with_namespace(stateful_set.namespace))
        if (ordinal := stateful_set.get_pvc_ordinal(template_name, pvc.name)) is not None
        and not pvc.is_terminating
    }
    return dict(sorted(pvcs.items()))
