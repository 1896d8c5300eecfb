"""Restarts pods whose config a rollback changes under an unchanged pod template."""

from dataclasses import dataclass
from typing import Self, override

from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.helm.apply_strategy import HELM_FIELD_MANAGER
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.operations.base import JournaledOperation, ReleaseClients, Stage
from postrender.operations.events import WorkloadRestarted
from postrender.yaml_io.data import Data


@dataclass(frozen=True)
class RestartWorkload(JournaledOperation):
    """Journaled before Helm runs and applied after it, as a failed run may change config too."""

    workload: ObjectRef
    patch: Data

    stage = Stage.HELM
    journal_name = "restart"

    @override
    def __str__(self) -> str:
        return f"schedule a restart of {self.workload} after Helm, as its config changes"

    @override
    def execute(self, clients: ReleaseClients) -> None:
        """The journal entry is the whole effect until Helm has run."""

    def is_applied(self, live: ApiObject) -> bool:
        """Return whether the patch would leave the workload `live` as it is."""
        return _contains_patch(live.data, self.patch)

    def apply_patch(self, clients: ReleaseClients) -> None:
        """Start the restart through `clients`. A repetition has no effect."""
        # As Helm's field manager, so that its next server-side apply has no conflict.
        request = WriteRequest("patch", self.workload, self.patch, HELM_FIELD_MANAGER)
        result = clients.cluster.write(request)
        result.raise_for_status(f"restart {self.workload}", StatusReason.NOT_FOUND)

    @override
    def finish(self, clients: ReleaseClients) -> None:
        self.apply_patch(clients)
        clients.emit(WorkloadRestarted(self.workload))

    @override
    def undo(self, clients: ReleaseClients) -> None:
        self.finish(clients)

    @override
    def to_json(self) -> dict[str, Data]:
        return {"workload": self.workload.to_json(), "patch": self.patch}

    @override
    @classmethod
    def from_json(cls, record: dict[str, Data]) -> Self:
        return cls(ObjectRef.from_json(record["workload"]), record["patch"])


def _contains_patch(data: Data, patch: Data) -> bool:
    if isinstance(data, dict) and isinstance(patch, dict):
        return all(_contains_patch(data.get(key), value) for key, value in patch.items())
    return bool(data == patch)
