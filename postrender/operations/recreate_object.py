"""Deletes an object whose immutable fields change, so that it can be created again."""

from dataclasses import dataclass, replace
from typing import Self, override

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.errors import Error
from postrender.helm.release import Release
from postrender.kubernetes.kinds import (
    CRDS,
    JOBS,
    NAMESPACES,
    PVCS,
    PVS,
    SECRETS,
    STORAGE_CLASSES,
    parse_object,
)
from postrender.kubernetes.merge_patch import create_merge_patch
from postrender.kubernetes.objects import ApiObject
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
from postrender.operations.field_ownership import merge_unmanaged_fields
from postrender.yaml_io.data import Data

NEVER_RECREATED = (PVCS, PVS, NAMESPACES, CRDS)

# If we created these, their pods would start before the chart's hooks, and with the old config.
_KINDS_CREATED_BY_HELM = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod")
# Any other kind orphans its dependents, which may be PVCs.
_CASCADING_KINDS = (*_KINDS_CREATED_BY_HELM, "Service", "StorageClass")
_CASCADING_GROUPS = ("", "apps", "batch", STORAGE_CLASSES.group)
# The manager of the fields that are carried over, so that the next recreation carries them too.
_CARRY_OVER_MANAGER = "before-recreation"


@dataclass(frozen=True)
class RecreateObject(JournaledOperation):
    original: ApiObject  # live, when the plan was made
    desired: ApiObject
    created_uid: str = ""  # of the workload that Helm has created in its place

    stage = Stage.OBJECTS
    journal_name = "recreate"

    @override
    def __str__(self) -> str:
        original = self.original
        if original.ref.has_kind(STORAGE_CLASSES):
            return f"delete and recreate {original}; its volumes are untouched"
        if isinstance(original, StatefulSet):
            return f"delete {original} and its pods, for Helm to recreate; its PVCs stay"
        if self._is_created_by_helm:
            return f"delete {original} and its pods, for Helm to recreate"
        return f"delete and recreate {original}"

    @property
    def deletes_dependents(self) -> bool:
        ref = self.original.ref
        return ref.kind in _CASCADING_KINDS and ref.group in _CASCADING_GROUPS

    @property
    def can_delete_pvcs(self) -> bool:
        """Whether PVCs that the object owns are deleted with it. A StatefulSet's never are."""
        return self.deletes_dependents and not isinstance(self.original, StatefulSet)

    @override
    @property
    def has_secret_data(self) -> bool:
        return self.original.ref.has_kind(SECRETS)

    @override
    def validate(self, clients: ReleaseClients) -> None:
        recreation.validate_recreation(clients, self.original, self.replacement)
        if isinstance(self.original, StatefulSet):
            for pvc in recreation.list_owned_pvcs(clients, self.original):
                result = clients.cluster.write(WriteRequest("patch", pvc.ref, {}), dry_run=True)
                result.raise_for_status(f"remove the owner reference of {pvc}")

    @override
    def execute(self, clients: ReleaseClients) -> None:
        self._delete(clients, self.original)
        if not self._is_created_by_helm:  # a hook may need the object before Helm reaches it
            recreation.create_object(clients, self.replacement, self.original)

    @override
    def finish(self, clients: ReleaseClients) -> None:
        if not (self._is_created_by_helm and (live := clients.cluster.get(self.original.ref))):
            return
        # What other managers have set on the new object overrides what they had set on the old.
        current = merge_unmanaged_fields(self.desired, live)
        complete = merge_unmanaged_fields(current, self.original)
        if patch := create_merge_patch(current.data, complete.data):
            request = WriteRequest("patch", live.ref, patch, _CARRY_OVER_MANAGER)
            clients.cluster.write(request).raise_for_status(
                f"copy the fields of other managers to {live}", StatusReason.NOT_FOUND
            )

    @override
    def undo(self, clients: ReleaseClients) -> None:
        original = self.original
        live = recreation.get_after_deletion(clients, original.ref)
        restored = _prepare_for_restore(original)
        if live:
            known_owners = (clients.release, Release.from_owned_object(original))
            if Release.from_owned_object(live) not in known_owners:
                return  # another client has created it since
            restored = merge_unmanaged_fields(restored, live)
            is_restored = recreation.strip_server_fields(live).data == restored.data
            if live.uid == original.uid or is_restored:
                recreation.repair_object(clients, live, original)
                return
            if self._is_created_by_helm and live.uid != self.created_uid:
                self.finish(clients)  # its pods may not be from this run, so they are left running
                return
        result = recreation.check_creatable(CachedClusterReader(clients.cluster), restored, live)
        if not result.ok:
            if not live and not self._is_created_by_helm:
                recreation.create_object(clients, self.replacement, original)
            raise Error(f"cannot restore the previous {original}: {result.message}")
        if live:
            self._delete(clients, live)
        recreation.create_object(clients, restored, original)
        is_suspended = restored["spec"]["suspend"].value != original["spec"]["suspend"].value
        clients.emit(ObjectRestored(original.ref, is_suspended))

    @override
    def predict_undo(self, clients: ReleaseClients) -> UndoEffect | None:
        live = clients.cluster.get(self.original.ref)
        is_replaced = live and live.uid == self.created_uid
        return UndoEffect(live, self.original, self.can_delete_pvcs) if is_replaced else None

    @override
    def record_progress(self, clients: ReleaseClients) -> Self:
        if self.created_uid or not self._is_created_by_helm:
            return self
        live = clients.cluster.get(self.original.ref)
        is_created = live and live.uid != self.original.uid
        return replace(self, created_uid=live.uid) if live and is_created else self

    @override
    def recover_from_takeover(self, clients: ReleaseClients, takeover: Takeover) -> None:
        if self.original.ref.identity in takeover.objects and not recreation.get_after_deletion(
            clients, self.original.ref
        ):
            self.undo(clients)

    @override
    def to_json(self) -> dict[str, Data]:
        return {"old": self.original.data, "wanted": self.desired.data, "created": self.created_uid}

    @override
    @classmethod
    def from_json(cls, record: dict[str, Data]) -> Self:
        return cls(
            parse_object(record["old"]), parse_object(record["wanted"]), record.get("created", "")
        )

    @property
    def _is_created_by_helm(self) -> bool:
        return self.original.ref.kind in _KINDS_CREATED_BY_HELM

    @property
    def replacement(self) -> ApiObject:
        return merge_unmanaged_fields(self.desired, self.original)

    def _delete(self, clients: ReleaseClients, live: ApiObject) -> None:
        recreation.delete_if_unchanged(clients, live, orphan=not self.deletes_dependents)


def _prepare_for_restore(original: ApiObject) -> ApiObject:
    """A Job that had finished is restored suspended, so that it does not run again."""
    restored = recreation.strip_server_fields(original)
    if original.ref.has_kind(JOBS) and any(map(original.has_condition, ("Complete", "Failed"))):
        restored["spec"]["suspend"].set(True)
    return restored
