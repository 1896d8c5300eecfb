"""Keeps `managedFields`, and the fields of other managers, intact across our own writes."""

from postrender.cluster.interface import FIELD_MANAGER, Cluster, StatusReason, WriteRequest
from postrender.helm.apply_strategy import HELM_FIELD_MANAGER, ApplyStrategy
from postrender.kubernetes.kinds import CONFIG_MAPS, SECRETS
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.yaml_io.data import Data, FieldPath

_REPLICAS_PATH = ("spec", "replicas")
_COMMONLY_UNMANAGED_PATHS: list[FieldPath] = [
    ("allowVolumeExpansion",),
    ("mountOptions",),
    ("allowedTopologies",),
    _REPLICAS_PATH,
]
_BOOKKEEPING_ANNOTATIONS = (
    "deployment.kubernetes.io/revision",
    "kubectl.kubernetes.io/last-applied-configuration",
)
# A key of a Secret or a ConfigMap is in one of these. A Secret's `stringData` is stored in `data`.
_DATA_SECTIONS = ("data", "binaryData", "stringData")
_UNKNOWN_MANAGER = "unknown-before-recreation"


def patch_object(cluster: Cluster, ref: ObjectRef, patch: Data) -> None:
    """Send the JSON merge patch `patch` for `ref` to `cluster`. A missing object is no error."""
    result = cluster.write(WriteRequest("patch", ref, patch))
    result.raise_for_status(f"patch {ref}", StatusReason.NOT_FOUND)


def restore_field_managers(cluster: Cluster, predecessor: ApiObject) -> None:
    """Give the live object in `cluster` the `managedFields` of `predecessor`.

    Fields that stayed under our manager would conflict with Helm 4's server-side apply.
    """
    entries = predecessor["metadata"]["managedFields"].as_list()
    others = [entry for entry in entries if entry.get("manager") != FIELD_MANAGER]
    # The server ignores an empty list, and takes one empty entry as a reset.
    patch_object(cluster, predecessor.ref, {"metadata": {"managedFields": others or [{}]}})


def has_own_field_manager(live: ApiObject) -> bool:
    """Return whether `live` has a write of ours that `restore_field_managers` has not followed."""
    entries = live["metadata"]["managedFields"].get_items()
    return any(entry["manager"].as_str() == FIELD_MANAGER for entry in entries)


def merge_unmanaged_fields(base: ApiObject, live: ApiObject) -> ApiObject:
    """Return `base` plus the fields of `live` that Helm does not manage, as an upgrade would.

    A data key that another manager owns also replaces that key in `base`, so that an undo keeps a
    value that was rotated after the recreation. See `resolve_key_ownership`.
    """
    metadata_paths: list[FieldPath] = [
        ("metadata", section, key)
        for section in ("labels", "annotations")
        for key in live["metadata"][section].as_dict()
        if key not in _BOOKKEEPING_ANNOTATIONS
    ]
    merged = base.copy()
    for path in [*metadata_paths, *_COMMONLY_UNMANAGED_PATHS]:
        if _is_unmanaged(live, path) and merged.root.get_field(path).value is None:
            merged.root.get_field(path).set(live.root.get_field(path).value)
    for section, key in _list_data_keys(live):
        if _excludes_helm(_get_key_managers(live, key)):
            for other_section in _DATA_SECTIONS:
                merged[other_section].discard(key)
            merged[section][key].set(live[section][key].value)
    return merged


def resolve_key_ownership(
    live: ApiObject, deployed: ApiObject | None, desired: ApiObject, strategy: ApplyStrategy
) -> ApiObject:
    """Return `live` with `managedFields` that say which data keys a recreation must carry over.

    These are the keys that an update from `deployed` to `desired` with `strategy` would keep. The
    recorded managers alone can be wrong: a restore from a backup owns the chart's keys too, and
    some keys have no manager.
    """
    if not (live_keys := {key for _, key in _list_data_keys(live)}):
        return live
    desired_keys = {key for _, key in _list_data_keys(desired)}
    deployed_keys = {key for _, key in _list_data_keys(deployed)} if deployed else set()
    if strategy.replaces:
        chart_keys = live_keys
    elif strategy.server_side:  # an apply keeps a removed key that another manager owns
        chart_keys = desired_keys
    else:
        chart_keys = desired_keys | deployed_keys
    entries = [
        entry if entry.get("manager") == HELM_FIELD_MANAGER else _disown_keys(entry, chart_keys)
        for entry in live["metadata"]["managedFields"].as_list()
        if entry.get("manager") != _UNKNOWN_MANAGER
    ]
    resolved = live.copy()
    resolved["metadata"]["managedFields"].set(entries)
    unowned_fields: dict[str, dict[str, Data]] = {}
    for section, key in _list_data_keys(live):
        if key not in chart_keys | deployed_keys and not _get_key_managers(resolved, key):
            unowned_fields.setdefault(f"f:{section}", {})[f"f:{key}"] = {}
    if unowned_fields:
        entry = {"manager": _UNKNOWN_MANAGER, "operation": "Update", "apiVersion": "v1"}
        resolved["metadata"]["managedFields"].append(
            entry | {"fieldsType": "FieldsV1", "fieldsV1": unowned_fields}
        )
    return resolved


def _list_data_keys(api_object: ApiObject) -> list[tuple[str, str]]:
    """Return the section and the name of each key, if `api_object` is a Secret or a ConfigMap."""
    sections = _DATA_SECTIONS if api_object.ref.has_kind(SECRETS, CONFIG_MAPS) else ()
    return [(section, key) for section in sections for key in api_object[section].as_dict()]


def _disown_keys(entry: Data, keys: set[str]) -> Data:
    """Return the `managedFields` entry `entry` without the data `keys`."""
    fields, names = dict(entry.get("fieldsV1") or {}), {f"f:{key}" for key in keys}
    for section in fields.keys() & {f"f:{section}" for section in _DATA_SECTIONS}:
        fields[section] = {name: {} for name in fields[section] if name not in names}
    return entry | {"fieldsV1": fields}


def _get_key_managers(live: ApiObject, key: str) -> set[str]:
    return {*_get_managers(live, (section, key)) for section in _DATA_SECTIONS}


def _get_managers(live: ApiObject, path: FieldPath) -> set[str]:
    return {
        entry["manager"].as_str()
        for entry in live["metadata"]["managedFields"].get_items()
        if entry["fieldsV1"].get_field(tuple(f"f:{key}" for key in path)).value is not None
    }


def _is_unmanaged(live: ApiObject, path: FieldPath) -> bool:
    managers = _get_managers(live, path)
    if path == _REPLICAS_PATH and not managers:  # the scale subresource may record no manager
        return live.root.get_field(path).value not in (None, 1)
    return _excludes_helm(managers)


def _excludes_helm(managers: set[str]) -> bool:
    """Return whether `managers` has a manager other than ours, and does not have Helm's."""
    return bool(managers - {FIELD_MANAGER}) and HELM_FIELD_MANAGER not in managers
