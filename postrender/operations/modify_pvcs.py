"""Expands live PVCs, and changes their VolumeAttributesClass."""

from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import override

from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.helm.apply_strategy import HELM_FIELD_MANAGER
from postrender.kubernetes.claims import ATTRIBUTES_CLASS_PATH, SIZE_PATH
from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.views.pvc import ClaimSpec, PersistentVolumeClaim
from postrender.operations.base import Operation, ReleaseClients, Stage
from postrender.operations.waiting import wait_until_done
from postrender.system.concurrency import map_concurrently
from postrender.system.console import format_list
from postrender.yaml_io.fields import Field, Tree

# Admission reads StorageClasses from a cache, which may lag behind `allowVolumeExpansion`.
_ADMISSION_CACHE_SECONDS = 10


@dataclass(frozen=True)
class PvcChange:
    """A new size, a new VolumeAttributesClass, or both. An empty string leaves a field as it is."""

    pvc: PersistentVolumeClaim
    size: str = ""
    attributes_class: str = ""

    @property
    def request(self) -> WriteRequest:
        return WriteRequest("patch", self.pvc.ref, self._patch.value)

    @property
    def added_bytes(self) -> Decimal:
        return ClaimSpec(self._patch).size_bytes - self.pvc.spec.size_bytes

    @property
    def _patch(self) -> Field:
        patch = Field(Tree({}, str(self.pvc)))
        patch.get_field(SIZE_PATH).set(self.size or None)
        patch.get_field(ATTRIBUTES_CLASS_PATH).set(self.attributes_class or None)
        return patch


@dataclass(frozen=True)
class ModifyPvcs(Operation):
    """The check that plans this operation has already dry-run each patch."""

    changes: tuple[PvcChange, ...]
    # Created first, so that each volume is modified only once.
    new_attributes_classes: tuple[ApiObject, ...] = ()

    stage = Stage.PVCS

    @override
    def __str__(self) -> str:
        by_size: dict[str, list[str]] = {}
        by_class: dict[str, list[str]] = {}
        for change in self.changes:
            by_size.setdefault(change.size, []).append(change.pvc.name)
            by_class.setdefault(change.attributes_class, []).append(change.pvc.name)
        expansions = (
            f"expand PVC {format_list(names)} to {size}, which cannot be undone"
            for size, names in by_size.items()
            if size
        )
        modifications = (
            f"set VolumeAttributesClass {class_name} on PVC {format_list(names)}"
            for class_name, names in by_class.items()
            if class_name
        )
        return "; ".join([*expansions, *modifications])

    @override
    def execute(self, clients: ReleaseClients) -> None:
        for desired in self.new_attributes_classes:
            request = WriteRequest("apply", desired.ref, desired.data, HELM_FIELD_MANAGER)
            clients.cluster.write(request).raise_for_status(f"create {desired}")
        map_concurrently(partial(_apply_change, clients), self.changes)


def _apply_change(clients: ReleaseClients, change: PvcChange) -> None:
    def try_patch() -> str:
        result = clients.cluster.write(change.request)
        result.raise_for_status(
            f"patch {change.pvc}", StatusReason.NOT_FOUND, StatusReason.REJECTED
        )
        if result.reason is StatusReason.REJECTED:
            return f"the server to admit the change to {change.pvc}: {result.message}"
        return ""

    wait_until_done(try_patch, _ADMISSION_CACHE_SECONDS, "run the command again", clients.emit)
