"""Edits a stored manifest while Helm runs a command that takes no post-renderer."""

from dataclasses import dataclass
from typing import Self, override

from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.operations.base import JournaledOperation, ReleaseClients, Stage, Takeover
from postrender.yaml_io.data import Data


@dataclass(frozen=True)
class AmendRevision(JournaledOperation):
    purpose: str
    revision: int
    original_manifest: str
    amended_manifest: str

    stage = Stage.OBJECTS
    journal_name = "amend"

    @override
    def __str__(self) -> str:
        return f"amend revision {self.revision} while Helm runs, {self.purpose}"

    @override
    @property
    def has_secret_data(self) -> bool:
        return any(ManifestStream(self.original_manifest.encode()).iter_resources({"Secret"}))

    @override
    def validate(self, clients: ReleaseClients) -> None:
        clients.storage.set_manifest(self.revision, self.amended_manifest, dry_run=True)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        clients.storage.set_manifest(self.revision, self.amended_manifest)

    @override
    def undo(self, clients: ReleaseClients) -> None:
        # --history-max may have pruned the revision.
        if clients.storage.read_history().find_entry(self.revision):
            clients.storage.set_manifest(self.revision, self.original_manifest)

    @override
    def finish(self, clients: ReleaseClients) -> None:
        self.undo(clients)

    @override
    def recover_from_takeover(self, clients: ReleaseClients, takeover: Takeover) -> None:
        if takeover.is_same_release:
            self.undo(clients)

    @override
    def to_json(self) -> dict[str, Data]:
        # Recovery never executes an operation, so it does not need the amended manifest.
        return {
            "purpose": self.purpose,
            "number": self.revision,
            "original": self.original_manifest,
            "amended": "",
        }

    @override
    @classmethod
    def from_json(cls, record: dict[str, Data]) -> Self:
        return cls(record["purpose"], record["number"], record["original"], record["amended"])
