"""Does Helm's --create-namespace before Helm runs, since the lock and the journal live there."""

from dataclasses import dataclass
from typing import override

from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.kubernetes.kinds import NAMESPACES
from postrender.operations.base import Operation, ReleaseClients, Stage


@dataclass(frozen=True)
class CreateNamespace(Operation):
    name: str

    stage = Stage.NAMESPACE

    @override
    def __str__(self) -> str:
        return f"create Namespace {self.name}"

    @override
    def validate(self, clients: ReleaseClients) -> None:
        self._create(clients, dry_run=True)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        self._create(clients, dry_run=False)

    def _create(self, clients: ReleaseClients, *, dry_run: bool) -> None:
        metadata = {"name": self.name, "labels": {"name": self.name}}
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        request = WriteRequest("create", NAMESPACES.with_name(self.name), body)
        result = clients.cluster.write(request, dry_run=dry_run)
        result.raise_for_status(str(self), StatusReason.ALREADY_EXISTS)
