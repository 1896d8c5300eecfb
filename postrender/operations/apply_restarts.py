"""Starts the restarts that a rollback has scheduled, so that later operations see their pods."""

from dataclasses import dataclass
from typing import override

from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.views.rollout import is_rollout_pending
from postrender.operations.base import Operation, ReleaseClients, Stage
from postrender.operations.restart_workload import RestartWorkload
from postrender.system.console import format_list


def has_same_content(source: ApiObject, other: ApiObject) -> bool:
    """Return whether the ConfigMap or Secret `source` has the keys and values of `other`."""
    return all(source[key].as_dict() == other[key].as_dict() for key in ("data", "binaryData"))


@dataclass(frozen=True)
class ApplyRestarts(Operation):
    restarts: tuple[RestartWorkload, ...]
    changed_sources: tuple[ApiObject, ...]  # ConfigMaps and Secrets, as Helm will leave them

    stage = Stage.AFTER_HELM

    @override
    def __str__(self) -> str:
        return f"restart {format_list([str(restart.workload) for restart in self.restarts])}"

    @override
    def poll_during_helm(self, clients: ReleaseClients) -> None:
        """Helm's --wait cannot end while the abandoned config keeps a workload unready."""
        for source in self.changed_sources:
            if not ((live := clients.cluster.get(source.ref)) and has_same_content(live, source)):
                return
        for restart in self.restarts:
            workload = clients.cluster.get(restart.workload)
            if workload and is_rollout_pending(workload) and not restart.is_applied(workload):
                restart.apply_patch(clients)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        for restart in self.restarts:
            restart.apply_patch(clients)
