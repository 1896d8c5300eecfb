"""Waits until volumes have the size and the attributes that their PVCs request."""

import time
from dataclasses import dataclass
from typing import override

from postrender.cluster.interface import ForbiddenError, WriteRequest
from postrender.errors import Error
from postrender.kubernetes.kinds import PODS, PVCS
from postrender.kubernetes.views.pod import Pod
from postrender.kubernetes.views.pvc import PersistentVolumeClaim
from postrender.operations.base import Operation, ReleaseClients, Stage
from postrender.operations.events import FileSystemResizePending, ResizeNeedsRestart
from postrender.operations.modify_pvcs import PvcChange
from postrender.operations.waiting import wait_until_done
from postrender.system.console import format_list

_MAX_KUBELET_SECONDS = 150  # a kubelet syncs each pod's volumes every minute or two
_SYNC_ANNOTATION = "storagegen/sync-volumes"


@dataclass(frozen=True)
class WaitForVolumes(Operation):
    changes: tuple[PvcChange, ...]

    stage = Stage.AFTER_HELM

    @override
    def __str__(self) -> str:
        names = [change.pvc.name for change in self.changes]
        return f"wait for the volumes of PVC {format_list(names)}"

    @override
    def execute(self, clients: ReleaseClients) -> None:
        poller = _VolumePoller(clients, self.changes)
        command = self.changes[0].pvc.ref.format_kubectl_command("describe")
        remedy = f"the change continues in the background; see the events, as with `{command}`"
        wait_until_done(poller.poll_volumes, clients.timeout, remedy, clients.emit)
        for pvc in poller.unresized_pvcs:
            if pvc.needs_remount and (pods := poller.find_pods(pvc)):
                clients.emit(ResizeNeedsRestart(pvc.ref, tuple(pods)))
            else:
                clients.emit(FileSystemResizePending(pvc.ref))


class _VolumePoller:
    """The state of one wait for `changes`, which are all in one namespace."""

    def __init__(self, clients: ReleaseClients, changes: tuple[PvcChange, ...]) -> None:
        self._cluster = clients.cluster
        self._changes = {change.pvc.name: change for change in changes}
        self._namespace = changes[0].pvc.namespace
        # Without permission to list pods, an unmounted volume must not cause a timeout.
        self._kubelet_deadline = time.monotonic() + min(_MAX_KUBELET_SECONDS, clients.timeout * 0.8)
        self._pods: list[Pod] | None = None
        self._synced_pvc_names: set[str] = set()
        self.unresized_pvcs: list[PersistentVolumeClaim] = []  # only their file systems remain

    def poll_volumes(self) -> str:
        """Return what is still awaited, or an empty string. Raise an `Error` for a failure."""
        pvcs = self._cluster.list_objects(PVCS.with_namespace(self._namespace))
        pending: list[PersistentVolumeClaim] = []
        self.unresized_pvcs = []
        for pvc in (pvc for pvc in pvcs if pvc.name in self._changes):
            change = self._changes[pvc.name]
            is_modified = change.attributes_class in ("", pvc.current_attributes_class_name)
            if is_modified and not (change.size and pvc.is_expanding):
                continue
            if failure := pvc.failure_message:
                command = pvc.ref.format_kubectl_command("describe")
                raise Error(f"the CSI driver failed to change {pvc}: {failure}; see `{command}`")
            is_left_to_kubelet = is_modified and "FileSystemResizePending" in pvc.conditions
            (self.unresized_pvcs if is_left_to_kubelet else pending).append(pvc)
        if self.unresized_pvcs:
            self._pods = self._list_active_pods()
            resizing = list(filter(self._can_kubelet_resize, self.unresized_pvcs))
            for pvc in resizing:
                self._trigger_pod_sync(pvc)
            pending += resizing
        return self._describe_pending(pending) if pending else ""

    def find_pods(self, pvc: PersistentVolumeClaim) -> list[Pod]:
        """Return the pods that mounted `pvc` at the last poll."""
        return [pod for pod in self._pods or () if pvc.name in pod.pvc_names]

    def _list_active_pods(self) -> list[Pod] | None:
        try:
            pods = self._cluster.list_objects(PODS.with_namespace(self._namespace))
        except ForbiddenError:
            return None
        return [pod for pod in pods if pod.is_active]

    def _can_kubelet_resize(self, pvc: PersistentVolumeClaim) -> bool:
        if pvc.needs_remount:
            return False
        if self._pods is None:
            return time.monotonic() < self._kubelet_deadline
        return bool(self.find_pods(pvc))

    def _trigger_pod_sync(self, pvc: PersistentVolumeClaim) -> None:
        """Any update of a pod makes its kubelet sync it at once. A refusal only costs time."""
        if pvc.name in self._synced_pvc_names:
            return
        self._synced_pvc_names.add(pvc.name)
        for pod in self.find_pods(pvc):
            for value in (pvc.name, None):
                patch = {"metadata": {"annotations": {_SYNC_ANNOTATION: value}}}
                self._cluster.write(WriteRequest("patch", pod.ref, patch))

    def _describe_pending(self, pvcs: list[PersistentVolumeClaim]) -> str:
        names = format_list([pvc.name for pvc in pvcs])
        error = next(filter(None, (pvc.last_error_message for pvc in pvcs)), "")
        suffix = f" (last error: {error})" if error else ""
        return f"{len(pvcs)} of {len(self._changes)} volumes: {names}{suffix}"
