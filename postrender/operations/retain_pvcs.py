"""Operations that stop a controller from deleting PVCs.

An undo does not restore a `Delete` policy, which could only lose data. The next deploy sets it.
"""

from dataclasses import dataclass
from typing import Self, override

from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.kubernetes.kinds import PODS, PVCS
from postrender.kubernetes.objects import ObjectRef
from postrender.kubernetes.views.stateful_set import RETENTION_POLICY_KEY, Retention, StatefulSet
from postrender.operations.base import JournaledOperation, ReleaseClients, Stage, Takeover
from postrender.operations.field_ownership import (
    has_own_field_manager,
    patch_object,
    restore_field_managers,
)
from postrender.operations.pvc_ownership import remove_owner_references, set_retain_policy
from postrender.operations.roll_pods import list_pods
from postrender.operations.waiting import wait_for_controller
from postrender.system.console import format_list
from postrender.yaml_io.data import Data


class _RetentionOperation(JournaledOperation):
    ref: ObjectRef  # the object whose controller would delete the PVCs

    stage = Stage.PVCS

    @override
    def undo(self, clients: ReleaseClients) -> None:
        """Remove our field manager, which would conflict with Helm's next server-side apply."""
        if (live := clients.cluster.get(self.ref)) and has_own_field_manager(live):
            restore_field_managers(clients.cluster, live)

    @override
    def recover_from_takeover(self, clients: ReleaseClients, takeover: Takeover) -> None:
        self.undo(clients)


@dataclass(frozen=True)
class DetachPvcs(_RetentionOperation):
    """Lets `pvcs` outlive their owner `ref`, which is about to be deleted."""

    ref: ObjectRef
    pvcs: tuple[ObjectRef, ...]

    journal_name = "detach"

    @override
    def __str__(self) -> str:
        names = format_list([pvc.name for pvc in self.pvcs])
        return f"detach PVC {names} from {self.ref}, so that the data outlives it"

    @override
    def validate(self, clients: ReleaseClients) -> None:
        _validate_patches(clients, [self.ref, *self.pvcs])

    @override
    def execute(self, clients: ReleaseClients) -> None:
        if isinstance(owner := clients.cluster.get(self.ref), StatefulSet):
            set_retain_policy(clients, owner, "whenDeleted")
            restore_field_managers(clients.cluster, owner)
        for pvc in self.pvcs:
            remove_owner_references(clients, pvc, lambda _: True)

    @override
    def to_json(self) -> dict[str, Data]:
        return {"ref": self.ref.to_json(), "pvcs": [pvc.to_json() for pvc in self.pvcs]}

    @override
    @classmethod
    def from_json(cls, record: dict[str, Data]) -> Self:
        pvcs: list[ObjectRef] = [ObjectRef.from_json(pvc) for pvc in record["pvcs"]]
        return cls(ObjectRef.from_json(record["ref"]), tuple(pvcs))


@dataclass(frozen=True)
class ScaleDownStatefulSet(_RetentionOperation):
    """Removes the pods outside `ordinals` under `whenScaled: Retain`.

    Helm may then restore `whenScaled: Delete`, which affects only the PVCs of existing pods.
    """

    ref: ObjectRef[StatefulSet]
    ordinals: range

    journal_name = "scale-down"

    @override
    def __str__(self) -> str:
        return f"scale {self.ref} to {len(self.ordinals)} replicas, and retain its PVCs"

    @override
    def validate(self, clients: ReleaseClients) -> None:
        _validate_patches(clients, [self.ref])

    @override
    def execute(self, clients: ReleaseClients) -> None:
        if not (live := clients.cluster.get(self.ref)):
            return
        set_retain_policy(clients, live, "whenScaled")
        # Only the pods that both ranges have, so that no pod starts on the abandoned template.
        start = max(live.ordinals.start, self.ordinals.start)
        replicas = len(range(start, min(live.ordinals.stop, self.ordinals.stop)))
        spec = {"replicas": replicas, RETENTION_POLICY_KEY: {"whenScaled": Retention.RETAIN.value}}
        if start != live.ordinals.start:
            spec["ordinals"] = {"start": start}
        patch_object(clients.cluster, self.ref, {"spec": spec})
        restore_field_managers(clients.cluster, live)
        remedy = "check why they do not stop, and run the command again"
        wait_for_controller(clients, lambda: self._delete_surplus_pods(clients), remedy)

    @override
    def to_json(self) -> dict[str, Data]:
        return {"ref": self.ref.to_json(), "ordinals": [self.ordinals.start, self.ordinals.stop]}

    @override
    @classmethod
    def from_json(cls, record: dict[str, Data]) -> Self:
        return cls(ObjectRef.from_json(record["ref"]), range(*record["ordinals"]))

    def _delete_surplus_pods(self, clients: ReleaseClients) -> str:
        """The controller scales down only while all other pods are ready."""
        if not (live := clients.cluster.get(self.ref)):
            return ""
        if not live.is_generation_observed:
            return f"the controller of {live}"
        pods = list_pods(live, clients.cluster)
        surplus = [pod for pod in pods if live.get_pod_ordinal(pod.name) not in live.ordinals]
        for pod in (pod for pod in surplus if not pod.is_terminating):
            for name in pod.pvc_names:
                pvc = PVCS.with_namespace(pod.namespace).with_name(name)
                if any(
                    live.get_pvc_ordinal(each, name) is not None for each in live.claim_templates
                ):
                    remove_owner_references(clients, pvc, lambda owner: owner.ref.has_kind(PODS))
            request = WriteRequest("delete", pod.ref, {"preconditions": {"uid": pod.uid}})
            clients.cluster.write(request).raise_for_status(
                f"delete {pod}", StatusReason.NOT_FOUND, StatusReason.STALE
            )
        return f"pod {format_list([pod.name for pod in surplus])} to stop" if surplus else ""


def _validate_patches(clients: ReleaseClients, refs: list[ObjectRef]) -> None:
    for ref in refs:
        result = clients.cluster.write(WriteRequest("patch", ref, {}), dry_run=True)
        result.raise_for_status(f"patch {ref}", StatusReason.NOT_FOUND)
