"""Waits for the rollouts that start after Helm's own --wait has ended."""

from dataclasses import dataclass
from typing import override

from postrender.kubernetes.objects import ObjectRef
from postrender.kubernetes.views.rollout import is_rollout_pending
from postrender.operations.base import Operation, ReleaseClients, Stage
from postrender.operations.waiting import wait_until_done
from postrender.system.console import format_list


@dataclass(frozen=True)
class WaitForRollouts(Operation):
    workloads: tuple[ObjectRef, ...]

    stage = Stage.AFTER_HELM

    @override
    def __str__(self) -> str:
        return f"wait for the rollout of {format_list([str(ref) for ref in self.workloads])}"

    @override
    def execute(self, clients: ReleaseClients) -> None:
        def get_pending() -> str:
            workloads = filter(None, map(clients.cluster.get, self.workloads))
            names = [str(workload) for workload in workloads if is_rollout_pending(workload)]
            return f"the rollout of {format_list(names)}" if names else ""

        remedy = "Helm has deployed the revision, and the rollout continues in the background"
        wait_until_done(get_pending, clients.timeout, remedy, clients.emit)
