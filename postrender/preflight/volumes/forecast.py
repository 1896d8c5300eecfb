"""The volume map of the live cluster, and the one that a plan will leave."""

import itertools
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import ForbiddenError
from postrender.kubernetes.kinds import CRDS, NAMESPACES, PODS, PVCS
from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.views.pv import PersistentVolume
from postrender.kubernetes.views.pvc import PersistentVolumeClaim
from postrender.kubernetes.views.stateful_set import Retention, StatefulSet
from postrender.kubernetes.volumes.volume_map import (
    PvcRef,
    Volume,
    VolumeMap,
    build_volume_map,
    get_pvc_name,
)
from postrender.kubernetes.volumes.workload import Workload
from postrender.kubernetes.workloads import WorkloadCatalog
from postrender.preflight.volumes.changes import Deletion, DeletionReason, PlannedChanges
from postrender.preflight.volumes.garbage_collection import GarbageCollector
from postrender.preflight.volumes.workloads import list_live_workloads, list_predicted_workloads
from postrender.system.concurrency import map_concurrently

_PVC_FINALIZER = re.compile(r"delete-(\w+-)?pvc")  # such as percona.com/delete-pxc-pvc


class Mechanism(Enum):
    """How a plan reaches a PVC."""

    DIRECT = auto()  # the PVC, its Namespace or its PersistentVolume is deleted
    OWNER = auto()  # its owners are deleted
    NAMESPACE_OWNER = auto()  # the owners of its Namespace are deleted
    FINALIZER = auto()  # a deleted resource has a finalizer that tells its operator to delete it
    WHEN_DELETED = auto()
    WHEN_SCALED = auto()
    SHARD_REMOVED = auto()  # an operator deletes a StatefulSet that has `whenDeleted: Delete`
    MISSING_OWNER = auto()  # the plan gives it an owner that does not exist


@dataclass(frozen=True)
class Cause:
    """One reason for which a PVC is deleted."""

    mechanism: Mechanism
    source: ApiObject  # the deleted object, or else the predicted one
    deletion: Deletion | None = None

    @property
    def is_detachable(self) -> bool:
        """Whether the PVC can stay although `source` is deleted or scaled down."""
        is_direct = self.mechanism in (Mechanism.DIRECT, Mechanism.NAMESPACE_OWNER)
        return not (is_direct or self.source.ref.has_kind(NAMESPACES, CRDS))


@dataclass(frozen=True)
class VolumeForecast:
    before: VolumeMap
    mounted: VolumeMap  # after the plan, if no PVC were deleted
    causes: dict[PvcRef, list[Cause]]  # for each PVC that is deleted
    pvc_uids: dict[str, frozenset[str]]  # unbound PVCs too, by each namespace that was read
    denials: dict[str, ForbiddenError]  # by each namespace whose PVCs cannot be listed

    def predict_map(self, retained: Container[PvcRef] = ()) -> VolumeMap:
        """Return the map after the plan, if measures are taken that keep the PVCs `retained`."""
        volumes = {
            ref: volume
            for ref, volume in self.mounted.volumes.items()
            if ref not in self.causes or ref in retained
        }
        return VolumeMap(volumes, self.mounted.workloads)


def forecast_volumes(
    changes: PlannedChanges, catalog: WorkloadCatalog, reader: CachedClusterReader
) -> VolumeForecast:
    """Read the PVCs that `changes` can affect through `reader`, and predict their fate.

    `catalog` describes the kinds of workloads.
    """
    live_workloads = list_live_workloads(changes, catalog, reader)
    pvcs: list[PersistentVolumeClaim] = []
    pvc_uids: dict[str, frozenset[str]] = {}
    denials: dict[str, ForbiddenError] = {}

    def read_namespace(namespace: str) -> list[PersistentVolumeClaim]:
        try:
            listed = reader.list_objects(PVCS.with_namespace(namespace))
        except ForbiddenError as error:
            denials[namespace] = error
            refs = _iter_named_pvcs(changes, live_workloads)
            named = dict.fromkeys(ref for ref in refs if ref.namespace == namespace)
            return [pvc for ref in named if (pvc := _get_or_assume_bound(ref, reader))]
        pvc_uids[namespace] = frozenset(pvc.uid for pvc in listed)
        return listed

    for listed in map_concurrently(read_namespace, sorted(_list_namespaces(changes))):
        pvcs += (pvc for pvc in listed if pvc.is_bound and not pvc.is_terminating)
    before = build_volume_map(pvcs, live_workloads)
    predicted = build_volume_map(pvcs, list_predicted_workloads(changes, catalog))
    finder = _CauseFinder(changes, reader)
    causes = {
        ref: causes
        for ref, volume in before.volumes.items()
        if (causes := list(finder.iter_causes(volume, predicted.volumes[ref])))
    }
    return VolumeForecast(before, predicted, causes, pvc_uids, denials)


class _CauseFinder:
    def __init__(self, changes: PlannedChanges, reader: CachedClusterReader) -> None:
        self._reader = reader
        self._collector = GarbageCollector(changes, reader)
        self._live = {live.ref.identity: live for live in changes.live_objects}
        self._predicted = {each.predicted.ref.identity: each.predicted for each in changes.updates}
        self._pv_deletions = {
            each.live.name: each
            for each in changes.deletions
            if isinstance(each.live, PersistentVolume)
        }

    def iter_causes(self, volume: Volume, predicted: Volume) -> Iterator[Cause]:
        pvc = volume.pvc
        direct = self._collector.find_own_deletions(pvc)
        if pv_deletion := self._pv_deletions.get(pvc.spec.volume_name):
            direct.append(pv_deletion)
        yield from (Cause(Mechanism.DIRECT, deletion.live, deletion) for deletion in direct)
        for deletion in self._collector.find_namespace_owner_deletions(pvc):
            yield Cause(Mechanism.NAMESPACE_OWNER, deletion.live, deletion)
        yield from self._iter_finalizers(volume)
        by_policy = list(self._iter_when_deleted(volume))
        yield from by_policy
        for deletion in self._collector.find_owner_deletions(pvc):
            if all(deletion is not cause.deletion for cause in by_policy):
                yield Cause(Mechanism.OWNER, deletion.live, deletion)
        yield from self._iter_when_scaled(predicted)
        yield from self._iter_removed_shards(volume, predicted)
        if self._collector.has_only_missing_owners(pvc):
            yield Cause(Mechanism.MISSING_OWNER, pvc)

    def _iter_finalizers(self, volume: Volume) -> Iterator[Cause]:
        for use in volume.uses:
            live = self._live.get(use.workload.ref.identity)
            if live and any(map(_PVC_FINALIZER.search, live.finalizers)):
                deletions = self._collector.find_own_deletions(live)
                yield from (Cause(Mechanism.FINALIZER, each.live, each) for each in deletions)

    def _iter_when_deleted(self, volume: Volume) -> Iterator[Cause]:
        """The policy counts even before the controller has set the owner reference."""
        for use in volume.uses:
            live = self._live.get(use.workload.ref.identity)
            if use.ordinal is None or not isinstance(live, StatefulSet):
                continue
            if live.when_deleted is Retention.DELETE:
                for deletion in self._collector.find_own_deletions(live):
                    if deletion.live is live and deletion.reason is not DeletionReason.RECREATED:
                        yield Cause(Mechanism.WHEN_DELETED, live, deletion)

    def _iter_when_scaled(self, predicted: Volume) -> Iterator[Cause]:
        for use in predicted.uses:
            updated = self._predicted[use.workload.ref.identity]
            if use.ordinal is None or use.is_within_replicas or not _deletes_when_scaled(updated):
                continue
            # The controller deletes only the PVC of a pod that it removes.
            live = self._live.get(updated.ref.identity)
            has_pod = isinstance(live, StatefulSet) and use.ordinal in live.ordinals
            if has_pod or self._can_have_pod(predicted.pvc):
                yield Cause(Mechanism.WHEN_SCALED, updated)

    def _iter_removed_shards(self, volume: Volume, predicted: Volume) -> Iterator[Cause]:
        for old, new in itertools.product(volume.uses, predicted.uses):
            old_count, new_count = old.workload.shard_count, new.workload.shard_count
            if old_count and new_count and new_count <= old.shard < old_count:
                live = self._live[old.workload.ref.identity]
                if StatefulSet(live.data).when_deleted is Retention.DELETE:
                    yield Cause(Mechanism.SHARD_REMOVED, live)

    def _can_have_pod(self, pvc: PersistentVolumeClaim) -> bool:
        try:
            pods = self._reader.list_objects(PODS.with_namespace(pvc.namespace))
        except ForbiddenError:
            return True
        return any(pvc.name in pod.pvc_names for pod in pods)


def _deletes_when_scaled(workload: ApiObject) -> bool:
    """An operator passes the same field on to its StatefulSet."""
    return StatefulSet(workload.data).when_scaled is Retention.DELETE


def _list_namespaces(changes: PlannedChanges) -> set[str]:
    """Return the namespaces whose PVCs `changes` can affect. An empty name stands for all."""
    deleted = [deletion.live for deletion in changes.deletions]
    objects = [*deleted, *changes.abandoned, *(update.predicted for update in changes.updates)]
    names = {
        *(each.namespace for each in objects),
        *(each.name for each in deleted if each.ref.has_kind(NAMESPACES)),
        *(
            each.claim_ref.namespace
            for each in deleted
            if isinstance(each, PersistentVolume) and each.claim_ref
        ),
    }
    return names | {""} if changes.reaches_all_namespaces else names - {""}


def _iter_named_pvcs(changes: PlannedChanges, workloads: list[Workload]) -> Iterator[PvcRef]:
    objects = [*changes.live_objects, *(deletion.live for deletion in changes.deletions)]
    yield from (each.ref for each in objects if isinstance(each, PersistentVolumeClaim))
    for workload in workloads:
        collection = PVCS.with_namespace(workload.ref.namespace)
        for mount in workload.mounts:
            for ordinal in workload.ordinals or range(1):
                if name := get_pvc_name(workload, mount, ordinal):
                    yield collection.with_name(name)


def _get_or_assume_bound(ref: PvcRef, reader: CachedClusterReader) -> PersistentVolumeClaim | None:
    """What cannot be read is not assumed empty."""
    try:
        return reader.get(ref)
    except ForbiddenError:
        metadata = {"namespace": ref.namespace, "name": ref.name}
        identity = {"apiVersion": ref.api_version, "kind": ref.kind, "metadata": metadata}
        return PersistentVolumeClaim(identity | {"status": {"phase": "Bound"}})
