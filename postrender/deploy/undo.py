"""An undo is a plan too: it is checked by `find_data_loss`, and may delete no PVC."""

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.errors import Error
from postrender.kubernetes.volumes.loss import LossKind
from postrender.kubernetes.workloads import WorkloadCatalog
from postrender.operations.base import JournaledOperation, ReleaseClients
from postrender.preflight.volumes.assessment import assess_changes
from postrender.preflight.volumes.changes import Deletion, DeletionReason, PlannedChanges, Update
from postrender.system.console import format_list


def undo_retaining_pvcs(operation: JournaledOperation, clients: ReleaseClients) -> None:
    """Undo `operation` through `clients`, after protecting each PVC that this would delete."""
    if effect := operation.predict_undo(clients):
        live = effect.live
        deletions = [Deletion(live, DeletionReason.RECREATED)] if live and effect.cascades else []
        assessment = assess_changes(
            PlannedChanges([Update(live, effect.restored)], deletions),
            WorkloadCatalog({}),
            CachedClusterReader(clients.cluster),
            keeps_data=True,
        )
        # The mounts return to what they were before the command, so only a deletion is a loss.
        lost = [str(each.volume.pvc) for each in assessment.losses if each.kind is LossKind.DELETED]
        if lost:
            names = format_list(lost)
            raise Error(f"cannot restore the previous {effect.restored}: that would delete {names}")
        for retention in assessment.retention.operations:
            retention.execute(clients)
    operation.undo(clients)
