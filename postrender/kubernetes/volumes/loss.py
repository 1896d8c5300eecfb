"""`find_data_loss`: the one check of every plan, as a pure function of two volume maps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from pathlib import PurePosixPath

from postrender.kubernetes.objects import ObjectIdentity
from postrender.kubernetes.volumes.volume_map import Volume, VolumeMap, VolumeUse, get_pvc_name
from postrender.kubernetes.volumes.workload import Mount, VolumeSource, Workload


class LossKind(IntEnum):
    """What happens to a PVC, in ascending order of severity."""

    SHADOWED = auto()  # a new mount hides one of its directories, which may be empty
    MOUNT_PATH_CHANGED = auto()
    USER_REMOVED = auto()  # a workload stops mounting it, and nothing starts empty in its place
    SUB_PATH_CHANGED = auto()
    UNMOUNTED = auto()
    DELETED = auto()

    @property
    def is_error(self) -> bool:
        return self >= LossKind.SUB_PATH_CHANGED


@dataclass(frozen=True)
class Loss:
    kind: LossKind
    volume: Volume  # before the plan
    workload: Workload | None = None  # before the plan: the one that loses its mount
    mount: Mount | None = None
    successor: Workload | None = None  # after the plan: the same workload, or its replacement
    new_mount: Mount | None = None


def find_data_loss(before: VolumeMap, after: VolumeMap) -> list[Loss]:
    """Return the most severe loss of each PVC in `before` that `after` does not preserve."""
    comparison = _Comparison(after)
    losses = (_select_worst(comparison.iter_losses(volume)) for volume in before.volumes.values())
    return [loss for loss in losses if loss]


class _Comparison:
    def __init__(self, after: VolumeMap) -> None:
        self._after = after
        self._workloads = {workload.ref.identity: workload for workload in after.workloads}
        self._added = [workload for workload in after.workloads if workload.is_added]

    def iter_losses(self, volume: Volume) -> Iterator[Loss]:
        if not (remaining := self._after.volumes.get(volume.pvc.ref)):
            yield Loss(LossKind.DELETED, volume)
            return
        uses = {_get_identity(use): use for use in remaining.uses}
        for use in volume.uses:
            # A PVC that a scale-down left behind is not mounted. At zero replicas, each counts.
            if not use.is_within_replicas and use.workload.ordinals:
                continue
            if new_use := uses.get(_get_identity(use)):
                yield from self._compare_ordinals(volume, use, new_use)
                yield from self._compare_mounts(volume, use, new_use)
            else:
                yield from self._iter_dropped_use_losses(volume, use, remaining)

    def _compare_ordinals(self, volume: Volume, old: VolumeUse, new: VolumeUse) -> Iterator[Loss]:
        """A scale-down loses nothing, unless `ordinals.start` moves the pods to other PVCs."""
        old_ordinals, new_ordinals = old.workload.ordinals, new.workload.ordinals
        if old.is_within_replicas and not new.is_within_replicas and new_ordinals:
            ends = new_ordinals[0], new_ordinals[-1]
            if any(ordinal not in old_ordinals for ordinal in ends):
                yield Loss(LossKind.UNMOUNTED, volume, old.workload, old.mounts[0], new.workload)

    def _iter_dropped_use_losses(
        self, volume: Volume, use: VolumeUse, remaining: Volume
    ) -> Iterator[Loss]:
        """The workload of `use` is gone, or no longer mounts `volume`."""
        workload, mounts = use.workload, _select_significant(use.mounts)
        # A backup job that mounts the PVC does not keep a database on its data.
        other_uses = [
            each for each in remaining.uses if workload.is_batch or not each.workload.is_batch
        ]
        previous_users = set(map(_get_identity, volume.uses))
        new_uses = [each for each in other_uses if _get_identity(each) not in previous_users]
        if same := self._workloads.get(workload.ref.identity):
            successors = [same]
        else:
            users = set(map(_get_identity, remaining.uses))
            candidates = [each for each in self._added if each.ref.identity not in users]
            if not new_uses:
                successors = [each for each in candidates if _is_similar(use, each)]
            elif any(_has_same_image(use, each.workload) for each in new_uses):
                successors = []
            else:  # the new user of the PVC may be the successor of another workload
                successors = [each for each in candidates if _has_same_image(use, each)]

        is_writer = not (workload.is_batch or all(mount.is_read_only for mount in mounts))
        for successor in successors:
            for mount in mounts:
                if replacement := _find_mount_at(successor.mounts, mount):
                    yield Loss(LossKind.UNMOUNTED, volume, workload, mount, successor, replacement)
        if new_uses:  # the PVC is handed over, and the closest match counts
            outcomes = [_select_worst(self._compare_mounts(volume, use, each)) for each in new_uses]
            if all(outcomes):
                yield min(filter(None, outcomes), key=lambda loss: loss.kind)
        elif (successors and not other_uses) or (same and is_writer):
            yield Loss(LossKind.UNMOUNTED, volume, workload, mounts[0], successors[0])
        elif not (workload.is_batch and other_uses):
            yield Loss(LossKind.USER_REMOVED, volume, workload, mounts[0], same)

    def _compare_mounts(self, volume: Volume, old: VolumeUse, new: VolumeUse) -> Iterator[Loss]:
        """Both uses mount `volume`. Each directory must stay where its container finds it."""
        for mount in _select_significant(old.mounts):
            containers = _find_counterparts(mount, old, new)
            kind, new_mount = self._compare_mount(mount, containers, new)
            if not kind and (new_mount := _find_shadowing_mount(mount, containers, old, new)):
                kind = LossKind.SHADOWED
            if kind:
                yield Loss(kind, volume, old.workload, mount, new.workload, new_mount)

    def _compare_mount(
        self, mount: Mount, containers: set[str], new: VolumeUse
    ) -> tuple[LossKind | None, Mount | None]:
        usable = [each for each in new.mounts if mount.is_init or not each.is_init]
        own = [each for each in usable if each.container in containers]
        if usable and not own and (mount.is_read_only or not containers):
            return None, None  # a reader, or a removed container, no longer needs the data
        visible = [each for each in new.workload.mounts if each.container in containers]
        for container in containers:
            innermost = _find_innermost(visible, container, mount.path)
            if innermost in own and innermost and _is_same_directory(innermost, mount):
                return None, None
        occupant = _find_mount_at(visible, mount)
        if occupant in own:
            return LossKind.SUB_PATH_CHANGED, occupant
        if not own or (occupant and not self._is_bound(new, occupant)):
            return LossKind.UNMOUNTED, occupant
        if moved := next((each for each in own if each.sub_path == mount.sub_path), None):
            return LossKind.MOUNT_PATH_CHANGED, moved
        return LossKind.SUB_PATH_CHANGED, own[0]

    def _is_bound(self, use: VolumeUse, mount: Mount) -> bool:
        name = get_pvc_name(use.workload, mount, use.ordinal or 0)
        pvcs = (ref for ref in self._after.volumes if ref.namespace == use.workload.ref.namespace)
        return mount.source is not VolumeSource.OTHER and any(ref.name == name for ref in pvcs)


def _get_identity(use: VolumeUse) -> ObjectIdentity:
    return use.workload.ref.identity


def _select_worst(losses: Iterable[Loss]) -> Loss | None:
    return max(losses, key=lambda loss: loss.kind, default=None)


def _select_significant(mounts: tuple[Mount, ...]) -> list[Mount]:
    """An init container that prepares the volume comes and goes without consequence."""
    return [mount for mount in mounts if not mount.is_init] or list(mounts)


def _find_mount_at(mounts: Iterable[Mount], old: Mount) -> Mount | None:
    return next((m for m in mounts if m.path == old.path and (old.is_init or not m.is_init)), None)


def _find_counterparts(mount: Mount, old: VolumeUse, new: VolumeUse) -> set[str]:
    """Return the containers of `new` that may continue the one with `mount` in `old`."""
    old_images, new_images = old.workload.images, new.workload.images
    if mount.container in new_images:
        return {mount.container}
    if _get_identity(old) != _get_identity(new):
        return set(new_images)
    similar = {
        *(name for name, image in new_images.items() if image == old_images[mount.container]),
        *(each.container for each in new.workload.mounts if each.path == mount.path),
        *(each.container for each in new.mounts),
    }
    return similar - old_images.keys()


def _find_shadowing_mount(
    mount: Mount, containers: set[str], old: VolumeUse, new: VolumeUse
) -> Mount | None:
    """Return a mount of `new` in `containers` that hides a directory which `mount` provided."""
    for nested in new.workload.mounts:
        provider = _find_innermost(old.workload.mounts, mount.container, nested.path)
        is_unchanged = nested in new.mounts and provider and _is_same_directory(provider, nested)
        if nested.container in containers and provider == mount and not is_unchanged:
            return nested
    return None


def _find_innermost(mounts: Iterable[Mount], container: str, path: PurePosixPath) -> Mount | None:
    """Return the mount that provides `path` in `container`."""
    covering = (m for m in mounts if m.container == container and path.is_relative_to(m.path))
    return max(covering, key=lambda mount: len(mount.path.parts), default=None)


def _is_same_directory(outer: Mount, inner: Mount) -> bool:
    """Return whether both mounts of one volume provide the same directory at `inner.path`."""
    return outer.sub_path / inner.path.relative_to(outer.path) == inner.sub_path


def _is_similar(use: VolumeUse, candidate: Workload) -> bool:
    """Return whether `candidate` looks like a replacement for the removed workload of `use`."""
    old = use.workload
    if old.is_operated or candidate.is_operated:
        if old.ref.has_kind(candidate.ref):
            return True
    elif old.ref.name == candidate.ref.name:
        return True
    has_same_mount = any(
        mount.path == new.path or mount.volume_name == new.volume_name
        for mount in _select_significant(use.mounts)
        for new in candidate.mounts
    )
    return _has_same_image(use, candidate) or (
        has_same_mount and old.is_batch == candidate.is_batch
    )


def _has_same_image(use: VolumeUse, candidate: Workload) -> bool:
    return use.workload.is_batch == candidate.is_batch and any(
        use.workload.images[mount.container] in candidate.images.values()
        for mount in _select_significant(use.mounts)
    )
