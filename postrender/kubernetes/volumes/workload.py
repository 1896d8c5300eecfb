"""A workload as far as storage is concerned: its containers, and what they mount."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePosixPath

from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.kubernetes.stateful_set import get_claim_templates, get_ordinals
from postrender.yaml_io.fields import Field

_CONFIG_VOLUME_KEYS = frozenset({"configMap", "secret", "projected", "downwardAPI"})
_BATCH_KINDS = ("Job", "CronJob", "BroadcastJob", "AdvancedCronJob")


class VolumeSource(Enum):
    PVC = auto()
    CLAIM_TEMPLATE = auto()
    OTHER = auto()  # an emptyDir, a hostPath, an ephemeral volume and so on


@dataclass(frozen=True)
class Mount:
    """A data volume in one container. A raw block device counts as mounted at its path."""

    container: str
    path: PurePosixPath
    sub_path: PurePosixPath
    volume_name: str
    source: VolumeSource
    claim_name: str = ""  # of the PVC, or of the claim template
    is_init: bool = False  # in an init container that is not a sidecar
    is_read_only: bool = False


@dataclass(frozen=True)
class Workload:
    ref: ObjectRef
    images: dict[str, str]  # the repository of each container, by its name
    mounts: tuple[Mount, ...]
    # A claim template's PVCs are named TEMPLATE-STATEFUL_SET_NAME-ORDINAL.
    stateful_set_name: str = ""
    ordinals: range = range(1)
    shard_count: int | None = None  # if set, `-shard-N` may follow `stateful_set_name`
    is_operated: bool = False  # `ref` is an operator's resource
    is_added: bool = False  # the deployed manifest does not have it

    @property
    def is_batch(self) -> bool:
        return self.ref.kind in _BATCH_KINDS


def parse_workload(workload: ApiObject, pod_specs: Iterable[Field]) -> Workload:
    """Return the storage of `workload`, whose pod templates have `pod_specs`."""
    is_stateful_set = workload.ref.kind == "StatefulSet"
    template_names = set(get_claim_templates(workload)) if is_stateful_set else set()
    images: dict[str, str] = {}
    mounts: list[Mount] = []
    for pod_spec in pod_specs:
        sources = _index_sources(pod_spec, template_names)
        for key in ("containers", "initContainers"):
            for container in pod_spec[key].get_items():
                images[container["name"].as_str()] = _parse_repository(container["image"].as_str())
                is_sidecar = container["restartPolicy"].as_str() == "Always"
                is_init = key == "initContainers" and not is_sidecar
                mounts += _iter_mounts(container, sources, is_init=is_init)
    if not is_stateful_set:
        return Workload(workload.ref, images, tuple(mounts))
    return Workload(workload.ref, images, tuple(mounts), workload.name, get_ordinals(workload))


def _index_sources(
    pod_spec: Field, template_names: set[str]
) -> dict[str, tuple[VolumeSource, str]]:
    sources = {}
    for volume in pod_spec["volumes"].get_items():
        if claim_name := volume["persistentVolumeClaim"]["claimName"].as_str():
            sources[volume["name"].as_str()] = VolumeSource.PVC, claim_name
        elif not any(volume[key].value for key in _CONFIG_VOLUME_KEYS):
            sources[volume["name"].as_str()] = VolumeSource.OTHER, ""
    # A claim template overrides a volume of the same name.
    return sources | {name: (VolumeSource.CLAIM_TEMPLATE, name) for name in template_names}


def _iter_mounts(
    container: Field, sources: dict[str, tuple[VolumeSource, str]], *, is_init: bool
) -> Iterator[Mount]:
    for key, path_key in (("volumeMounts", "mountPath"), ("volumeDevices", "devicePath")):
        for entry in container[key].get_items():
            if (volume_name := entry["name"].as_str()) in sources:
                yield Mount(
                    container["name"].as_str(),
                    PurePosixPath("/", entry[path_key].as_str().lstrip("/")),
                    PurePosixPath(entry["subPath"].as_str() or entry["subPathExpr"].as_str()),
                    volume_name,
                    *sources[volume_name],
                    is_init=is_init,
                    is_read_only=entry["readOnly"].as_bool(),
                )


def _parse_repository(image: str) -> str:
    """The last path element, since a chart often moves its image to another registry."""
    return image.partition("@")[0].rpartition("/")[2].partition(":")[0]
