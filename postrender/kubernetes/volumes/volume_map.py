"""The volume map: for each bound PVC, the workloads that mount it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from postrender.kubernetes.objects import ObjectRef
from postrender.kubernetes.views.pvc import PersistentVolumeClaim
from postrender.kubernetes.volumes.workload import Mount, VolumeSource, Workload

_TEMPLATE_PVC_NAME = re.compile(
    r"(?P<prefix>.+?)(?P<suffix>-shard-(?P<shard>\d+))?-(?P<ordinal>0|[1-9]\d*)"
)

type PvcRef = ObjectRef[PersistentVolumeClaim]


@dataclass(frozen=True)
class VolumeUse:
    """The mounts of one PVC in one workload."""

    workload: Workload
    mounts: tuple[Mount, ...]
    ordinal: int | None = None  # of the pod, if the PVC is from a claim template
    shard: int = 0

    @property
    def is_within_replicas(self) -> bool:
        """Whether the workload's replica count includes the pod that mounts the PVC."""
        return self.ordinal is None or self.ordinal in self.workload.ordinals


@dataclass(frozen=True)
class Volume:
    pvc: PersistentVolumeClaim  # its owner references name the objects that own it
    uses: tuple[VolumeUse, ...]


@dataclass(frozen=True)
class VolumeMap:
    volumes: dict[PvcRef, Volume]
    workloads: tuple[Workload, ...]  # also those that mount no bound PVC


def build_volume_map(
    pvcs: Iterable[PersistentVolumeClaim], workloads: Iterable[Workload]
) -> VolumeMap:
    """Return the map of `pvcs`, which must be bound, as `workloads` mount them."""
    workloads = tuple(workloads)
    claims: dict[tuple[str, VolumeSource, str], list[tuple[Workload, tuple[Mount, ...]]]] = {}
    for workload in workloads:
        for key, mounts in _group_mounts(workload).items():
            claims.setdefault((workload.ref.namespace, *key), []).append((workload, tuple(mounts)))

    def iter_uses(pvc: PersistentVolumeClaim) -> Iterator[VolumeUse]:
        for workload, mounts in claims.get((pvc.namespace, VolumeSource.PVC, pvc.name), ()):
            yield VolumeUse(workload, mounts)
        if not (match := _TEMPLATE_PVC_NAME.fullmatch(pvc.name)):
            return
        exact_prefix = match["prefix"] + (match["suffix"] or "")
        for prefix in dict.fromkeys([exact_prefix, match["prefix"]]):
            key = pvc.namespace, VolumeSource.CLAIM_TEMPLATE, prefix
            for workload, mounts in claims.get(key, ()):
                if prefix == exact_prefix:
                    yield VolumeUse(workload, mounts, int(match["ordinal"]))
                elif workload.shard_count:
                    yield VolumeUse(workload, mounts, int(match["ordinal"]), int(match["shard"]))

    return VolumeMap({pvc.ref: Volume(pvc, tuple(iter_uses(pvc))) for pvc in pvcs}, workloads)


def get_pvc_name(workload: Workload, mount: Mount, ordinal: int) -> str:
    """Return the PVC behind `mount` in the pod `ordinal` of `workload`, or an empty string."""
    if mount.source is VolumeSource.CLAIM_TEMPLATE:
        return f"{mount.claim_name}-{workload.stateful_set_name}-{ordinal}"
    return mount.claim_name


def _group_mounts(workload: Workload) -> dict[tuple[VolumeSource, str], list[Mount]]:
    """Group by PVC name, or for a claim template by the PVC name without its ordinal."""
    groups: dict[tuple[VolumeSource, str], list[Mount]] = {}
    for mount in workload.mounts:
        if mount.source is VolumeSource.CLAIM_TEMPLATE:
            prefix = f"{mount.claim_name}-{workload.stateful_set_name}"
            groups.setdefault((mount.source, prefix), []).append(mount)
        elif mount.source is VolumeSource.PVC:
            groups.setdefault((mount.source, mount.claim_name), []).append(mount)
    return groups
