"""Finds the ConfigMaps and Secrets that a pod spec references, and the keys that it uses."""

from collections.abc import Container, Iterator

from postrender.kubernetes.workloads import iter_containers
from postrender.yaml_io.data import FieldPath
from postrender.yaml_io.fields import Field

type Keys = frozenset[str] | None  # None means all keys
type References = dict[tuple[str, str], Keys]  # by kind and name
type _Reference = tuple[str, str, Keys]  # kind, name and keys
type _PathSegments = tuple[str, ...]

PROVIDER_CLASS = "SecretProviderClass"

# Each table maps a selector field to the kind that it references and the key of the name.
_ENV = {"configMapKeyRef": ("ConfigMap", "name"), "secretKeyRef": ("Secret", "name")}
_ENV_FROM = {"configMapRef": ("ConfigMap", "name"), "secretRef": ("Secret", "name")}
_MOUNTED = {"configMap": ("ConfigMap", "name"), "secret": ("Secret", "secretName")}
_PROJECTED = {"configMap": ("ConfigMap", "name"), "secret": ("Secret", "name")}
# The path of the Secret name in each volume source that takes credentials.
_DRIVER_SECRETS = {
    "csi": ("nodePublishSecretRef", "name"),
    "azureFile": ("secretName",),
    **dict.fromkeys(
        ("cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"),
        ("secretRef", "name"),
    ),
}


def find_references(pod: Field, ignoring: Container[FieldPath] = ()) -> References:
    """Return the references of the pod spec `pod`, except through the mounts at `ignoring`.

    Image pull secrets are excluded, because a running pod does not use them.
    """
    used_keys: dict[tuple[str, str], set[str] | None] = {}
    containers = list(iter_containers(pod))
    for kind, name, keys in (
        *_iter_environment_references(containers),
        *_iter_driver_references(pod),
        *_iter_mounted_references(pod, containers, ignoring),
    ):
        known_keys = used_keys.setdefault((kind, name), set())
        if keys is None:
            used_keys[kind, name] = None
        elif known_keys is not None:
            known_keys.update(keys)
    return {
        (kind, name): None if keys is None else frozenset(keys)
        for (kind, name), keys in used_keys.items()
        if name
    }


def _iter_selectors(
    parent: Field, table: dict[str, tuple[str, str]]
) -> Iterator[tuple[str, str, Field]]:
    """Yield the referenced kind and name, and the field, of each `table` selector in `parent`."""
    for key in parent.as_dict().keys() & table.keys():
        kind, name_key = table[key]
        yield kind, parent[key][name_key].as_str(), parent[key]


def _iter_environment_references(containers: list[Field]) -> Iterator[_Reference]:
    for container in containers:
        for variable in container["env"].get_items_with("valueFrom"):
            for kind, name, selector in _iter_selectors(variable["valueFrom"], _ENV):
                yield kind, name, frozenset([selector["key"].as_str()])
        for source in container["envFrom"].get_items():
            for kind, name, _ in _iter_selectors(source, _ENV_FROM):
                yield kind, name, None


def _iter_driver_references(pod: Field) -> Iterator[_Reference]:
    for volume in pod["volumes"].get_items_with(*_DRIVER_SECRETS):
        for driver in volume.as_dict().keys() & _DRIVER_SECRETS.keys():
            yield "Secret", volume[driver].get_field(_DRIVER_SECRETS[driver]).as_str(), None
        provider_class = volume["csi"]["volumeAttributes"]["secretProviderClass"].as_str()
        yield PROVIDER_CLASS, provider_class, None


def _iter_mounted_references(
    pod: Field, containers: list[Field], ignoring: Container[FieldPath]
) -> Iterator[_Reference]:
    volumes = pod["volumes"].get_items_with("projected", *_MOUNTED)
    mounts_by_volume = _group_mounts_by_volume(containers) if volumes else {}
    for volume in volumes:
        selectors = list(_iter_selectors(volume, _MOUNTED))
        for source in volume["projected"]["sources"].get_items():
            selectors += _iter_selectors(source, _PROJECTED)
        # If no container mounts the volume, an injected sidecar may mount all of it.
        sub_paths: set[_PathSegments] = {()}
        if mounts := mounts_by_volume.get(volume["name"].as_str()):
            sub_paths = {_get_sub_path(mount) for mount in mounts if mount.path not in ignoring}
        if sub_paths:
            for kind, name, selector in selectors:
                yield kind, name, _get_mounted_keys(selector, sub_paths)


def _group_mounts_by_volume(containers: list[Field]) -> dict[str, list[Field]]:
    mounts: dict[str, list[Field]] = {}
    for container in containers:
        for mount in container["volumeMounts"].get_items():
            mounts.setdefault(mount["name"].as_str(), []).append(mount)
    return mounts


def _get_sub_path(mount: Field) -> _PathSegments:
    """Return the `subPath` of `mount`, which is empty for the whole volume."""
    segments = _split_path(mount["subPath"])
    # The kubelet links `..data` to the whole volume.
    return () if segments and segments[0].startswith("..") else segments


def _split_path(path: Field) -> _PathSegments:
    return tuple(segment for segment in path.as_str().split("/") if segment not in ("", "."))


def _get_mounted_keys(selector: Field, sub_paths: set[_PathSegments]) -> Keys:
    if items := selector["items"].get_items():
        return frozenset(
            item["key"].as_str()
            for item in items
            if _is_under_any(_split_path(item["path"]), sub_paths)
        )
    return None if () in sub_paths else frozenset(segments[0] for segments in sub_paths)


def _is_under_any(path: _PathSegments, directories: set[_PathSegments]) -> bool:
    return any(path[:length] in directories for length in range(len(path) + 1))
