"""Sets a few fields of a StorageClass before Helm runs."""

from dataclasses import dataclass
from typing import Self, override

from postrender.cluster.interface import WriteRequest
from postrender.kubernetes.kinds import parse_object
from postrender.kubernetes.merge_patch import create_merge_patch
from postrender.kubernetes.objects import ApiObject
from postrender.operations.base import JournaledOperation, ReleaseClients, Stage, Takeover
from postrender.operations.events import ObjectRestored
from postrender.operations.field_ownership import patch_object, restore_field_managers
from postrender.yaml_io.data import Data


@dataclass(frozen=True)
class PatchFields(JournaledOperation):
    purpose: str
    original: ApiObject  # live, when the plan was made
    patched: ApiObject

    stage = Stage.STORAGE_CLASSES
    journal_name = "set"

    @override
    def __str__(self) -> str:
        return self.purpose

    @override
    def validate(self, clients: ReleaseClients) -> None:
        patch = create_merge_patch(self.original.data, self.patched.data)
        request = WriteRequest("patch", self.original.ref, patch)
        clients.cluster.write(request, dry_run=True).raise_for_status(self.purpose)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        self._patch(clients, self.original, self.patched)

    @override
    def undo(self, clients: ReleaseClients) -> None:
        if (live := clients.cluster.get(self.original.ref)) and live.uid == self.original.uid:
            self._patch(clients, self.patched, self.original)
            clients.emit(ObjectRestored(live.ref))

    @override
    def recover_from_takeover(self, clients: ReleaseClients, takeover: Takeover) -> None:
        self.undo(clients)

    @override
    def to_json(self) -> dict[str, Data]:
        return {"purpose": self.purpose, "old": self.original.data, "new": self.patched.data}

    @override
    @classmethod
    def from_json(cls, record: dict[str, Data]) -> Self:
        return cls(record["purpose"], parse_object(record["old"]), parse_object(record["new"]))

    def _patch(self, clients: ReleaseClients, before: ApiObject, after: ApiObject) -> None:
        patch_object(clients.cluster, before.ref, create_merge_patch(before.data, after.data))
        restore_field_managers(clients.cluster, self.original)
