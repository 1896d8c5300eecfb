"""Replaces a StatefulSet while its pods keep running, to change its immutable fields."""

from dataclasses import dataclass
from typing import Self, override

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.errors import Error
from postrender.helm.release import Release
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.operations import recreation
from postrender.operations.base import (
    JournaledOperation,
    ReleaseClients,
    Stage,
    Takeover,
    UndoEffect,
)
from postrender.operations.events import ObjectRestored
from postrender.operations.field_ownership import has_own_field_manager
from postrender.yaml_io.data import Data

REPLACED_FIELDS = (
    "volumeClaimTemplates",
    "serviceName",
    "podManagementPolicy",
    "revisionHistoryLimit",  # mutable from Kubernetes 1.31
)


def copy_replaced_fields(source: StatefulSet, destination: StatefulSet) -> StatefulSet:
    """Return `destination` with the `REPLACED_FIELDS` of `source`.

    The pod template and the replica count stay, so that no pod is affected.
    """
    updated = destination.copy()
    for key in REPLACED_FIELDS:
        updated["spec"].discard(key)
        updated["spec"][key].set(source["spec"][key].value)
    return updated


@dataclass(frozen=True)
class ReplaceStatefulSet(JournaledOperation):
    original: StatefulSet  # live, when the plan was made
    desired: StatefulSet

    stage = Stage.OBJECTS
    journal_name = "replace"

    @override
    def __str__(self) -> str:
        return f"replace {self.original}; its pods keep running, and keep their PVCs"

    @override
    def validate(self, clients: ReleaseClients) -> None:
        replacement = recreation.strip_server_fields(self._replacement)
        recreation.validate_recreation(clients, self.original, replacement)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        recreation.delete_if_unchanged(clients, self.original, orphan=True)
        recreation.create_object(clients, self._replacement, self.original)

    @override
    def undo(self, clients: ReleaseClients) -> None:
        original = self.original
        live = recreation.get_after_deletion(clients, original.ref)
        if live and self._is_foreign(clients, live):
            return
        if live and not self._is_replaced(live):
            recreation.repair_object(clients, live, original)
            return
        restored = self._select_restored(clients, live) if live else original
        if live:
            recreation.delete_if_unchanged(clients, live, orphan=True)
        predecessor = original if has_own_field_manager(restored) else restored
        recreation.create_object(clients, restored, predecessor)
        clients.emit(ObjectRestored(original.ref))

    @override
    def predict_undo(self, clients: ReleaseClients) -> UndoEffect | None:
        if not (live := recreation.get_after_deletion(clients, self.original.ref)):
            return UndoEffect(None, self.original)
        if self._is_foreign(clients, live) or not self._is_replaced(live):
            return None
        return UndoEffect(live, self._select_restored(clients, live))

    @override
    def recover_from_takeover(self, clients: ReleaseClients, takeover: Takeover) -> None:
        if self.original.ref.identity in takeover.objects and not recreation.get_after_deletion(
            clients, self.original.ref
        ):
            self.undo(clients)

    @override
    def to_json(self) -> dict[str, Data]:
        return {"old": self.original.data, "wanted": self.desired.data}

    @override
    @classmethod
    def from_json(cls, record: dict[str, Data]) -> Self:
        return cls(StatefulSet(record["old"]), StatefulSet(record["wanted"]))

    @property
    def _replacement(self) -> StatefulSet:
        return copy_replaced_fields(self.desired, self.original)

    def _is_replaced(self, live: StatefulSet) -> bool:
        return bool(copy_replaced_fields(self.original, live).data != live.data)

    def _is_foreign(self, clients: ReleaseClients, live: StatefulSet) -> bool:
        known_owners = (clients.release, Release.from_owned_object(self.original))
        return Release.from_owned_object(live) not in known_owners

    def _select_restored(self, clients: ReleaseClients, live: StatefulSet) -> StatefulSet:
        """Keep the pod template that Helm may have rolled out, if the old fields allow it."""
        original = self.original
        updated = recreation.restore_when_deleted(copy_replaced_fields(original, live), original)
        has_all_volumes = live.claim_templates.keys() <= original.claim_templates.keys()
        reader = CachedClusterReader(clients.cluster)
        for candidate in (updated, original) if has_all_volumes else (original,):
            stripped = recreation.strip_server_fields(candidate)
            if (result := recreation.check_creatable(reader, stripped, live)).ok:
                return candidate
        raise Error(f"cannot restore the previous {original}: {result.message}")
