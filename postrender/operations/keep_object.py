"""Sets `helm.sh/resource-policy: keep` on a live object for as long as Helm runs."""

from dataclasses import dataclass
from typing import Self, override

from postrender.cluster.interface import WriteRequest
from postrender.kubernetes.generated import KEEP_ANNOTATION
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.operations.base import JournaledOperation, ReleaseClients, Stage, Takeover
from postrender.yaml_io.data import Data


@dataclass(frozen=True)
class KeepObject(JournaledOperation):
    ref: ObjectRef
    uid: str
    original_policy: str | None

    stage = Stage.OBJECTS
    journal_name = "keep"

    @classmethod
    def from_live(cls, live: ApiObject) -> Self:
        """Return the operation that keeps `live`."""
        return cls(live.ref, live.uid, live.annotations.get(KEEP_ANNOTATION))

    @override
    def __str__(self) -> str:
        return f"annotate {self.ref} while Helm runs, so that Helm does not delete it"

    @override
    def validate(self, clients: ReleaseClients) -> None:
        self._set_policy(clients, "keep", dry_run=True)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        self._set_policy(clients, "keep")

    @override
    def undo(self, clients: ReleaseClients) -> None:
        if (live := clients.cluster.get(self.ref)) and live.uid == self.uid:
            self._set_policy(clients, self.original_policy)

    @override
    def finish(self, clients: ReleaseClients) -> None:
        self.undo(clients)

    @override
    def recover_from_takeover(self, clients: ReleaseClients, takeover: Takeover) -> None:
        self.undo(clients)

    @override
    def to_json(self) -> dict[str, Data]:
        return {"ref": self.ref.to_json(), "uid": self.uid, "policy": self.original_policy}

    @override
    @classmethod
    def from_json(cls, record: dict[str, Data]) -> Self:
        return cls(ObjectRef.from_json(record["ref"]), record["uid"], record["policy"])

    def _set_policy(
        self, clients: ReleaseClients, policy: str | None, *, dry_run: bool = False
    ) -> None:
        patch = {"metadata": {"annotations": {KEEP_ANNOTATION: policy}}}
        result = clients.cluster.write(WriteRequest("patch", self.ref, patch), dry_run=dry_run)
        result.raise_for_status(f"annotate {self.ref}")
