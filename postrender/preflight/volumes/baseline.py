"""The volumes as they were when a command started, against which its failure plans are checked."""

from dataclasses import dataclass

from postrender.kubernetes.objects import ObjectIdentity
from postrender.kubernetes.views.pvc import PersistentVolumeClaim
from postrender.kubernetes.volumes.volume_map import Volume, VolumeMap


@dataclass(frozen=True)
class Baseline:
    volume_map: VolumeMap
    pvc_uids: dict[str, frozenset[str]]  # unbound PVCs too, by each namespace that was read
    created: frozenset[ObjectIdentity]  # objects of the command's manifest that did not exist
    adopted: frozenset[ObjectIdentity]  # those that existed outside the release

    def select_initial(self, current: VolumeMap) -> VolumeMap:
        """Return the PVCs of `current` whose data predates the command, as mounted at its start."""
        initial = self.volume_map.volumes
        volumes = {
            ref: Volume(volume.pvc, initial[ref].uses if ref in initial else ())
            for ref, volume in current.volumes.items()
            if self._has_initial_data(volume.pvc)
        }
        return VolumeMap(volumes, self.volume_map.workloads)

    def _has_initial_data(self, pvc: PersistentVolumeClaim) -> bool:
        uids = self.pvc_uids.get(pvc.namespace)
        # A provisioner names a new volume after its PVC's uid. Any other may hold earlier data.
        return uids is None or pvc.uid in uids or pvc.uid not in pvc.spec.volume_name
