"""Deletes an object that a failed run of Helm has created, for --cleanup-on-fail."""

from dataclasses import dataclass
from typing import override

from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.kubernetes.objects import ObjectRef
from postrender.operations.base import Operation, ReleaseClients, Stage


@dataclass(frozen=True)
class DeleteObject(Operation):
    ref: ObjectRef
    uid: str

    stage = Stage.AFTER_HELM

    @override
    def __str__(self) -> str:
        return f"delete {self.ref}, which the failed revision created"

    @override
    def validate(self, clients: ReleaseClients) -> None:
        self._delete(clients, dry_run=True)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        self._delete(clients, dry_run=False)

    def _delete(self, clients: ReleaseClients, *, dry_run: bool) -> None:
        options = {"preconditions": {"uid": self.uid}, "propagationPolicy": "Background"}
        result = clients.cluster.write(WriteRequest("delete", self.ref, options), dry_run=dry_run)
        result.raise_for_status(f"delete {self.ref}", StatusReason.NOT_FOUND, StatusReason.STALE)
