"""Merge patches, and the result of the patch that Helm computes on the client."""

from postrender.yaml_io.data import Data

# Helm has Go types for these groups, so it uses a three-way strategic merge patch, which merges
# lists by key and reverts drift.
_BUILT_IN_GROUPS = frozenset(
    ["", "apps", "autoscaling", "batch", "extensions", "policy"]
    + [
        f"{name}.k8s.io"
        for name in """admissionregistration apiextensions certificates coordination discovery
        flowcontrol.apiserver networking node rbac.authorization resource scheduling storage
        """.split()  # noqa: SIM905
    ]
)
# The candidate merge keys of each list field. The first one that an item has is used.
_MERGE_KEYS = {
    **dict.fromkeys(
        ("containers", "initContainers", "env", "volumes", "imagePullSecrets", "secrets"), ("name",)
    ),
    **dict.fromkeys(("webhooks", "resourceClaims", "schedulingGates"), ("name",)),
    "hostAliases": ("ip",),
    "ownerReferences": ("uid",),
    "ports": ("containerPort", "port"),
    "volumeDevices": ("devicePath",),
    "volumeMounts": ("mountPath",),
}
# Unions with the `retainKeys` strategy: the patch clears the keys that the chart does not set.
_UNION_FIELDS = ("strategy", "volumes", "resourceClaims")


def apply_client_side_patch(group: str, deployed: Data, desired: Data, live: Data) -> Data:
    """Return `live`, an object in `group`, after Helm patches it from `deployed` to `desired`."""
    if group in _BUILT_IN_GROUPS:
        return _merge_three_way(deployed, desired, live, "")
    return _apply_merge_patch(live, create_merge_patch(deployed, desired))


def create_merge_patch(before: dict[str, Data], after: dict[str, Data]) -> dict[str, Data]:
    """Return the JSON merge patch (RFC 7386) that transforms `before` into `after`."""
    patch: dict[str, Data] = dict.fromkeys(before.keys() - after.keys())
    for key, new in after.items():
        old: Data = before.get(key)
        if key not in before or old != new:
            are_mappings = isinstance(old, dict) and isinstance(new, dict)
            patch[key] = create_merge_patch(old, new) if are_mappings else new
    return patch


def _apply_merge_patch(data: Data, patch: Data) -> Data:
    if not isinstance(patch, dict):
        return patch
    base = data if isinstance(data, dict) else {}
    changed = {key: _apply_merge_patch(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in (base | changed).items() if value is not None}


def _merge_three_way(deployed: Data, desired: Data, live: Data, field_name: str) -> Data:
    if isinstance(desired, list) and isinstance(live, list) and field_name in _MERGE_KEYS:
        deployed = deployed if isinstance(deployed, list) else []
        return _merge_lists(deployed, desired, live, field_name)
    if not isinstance(desired, dict):
        return desired
    deployed, live = (data if isinstance(data, dict) else {} for data in (deployed, live))
    is_union = field_name in _UNION_FIELDS and desired
    merged = {key: value for key, value in live.items() if not (is_union or key in deployed)}
    for key, value in desired.items():
        merged[key] = _merge_three_way(deployed.get(key), value, live.get(key), key)
    return {key: value for key, value in merged.items() if value is not None}


def _merge_lists(
    deployed: list[Data], desired: list[Data], live: list[Data], field_name: str
) -> list[Data]:
    deployed_items, desired_items, live_items = (
        {_get_merge_key(item, field_name): item for item in items}
        for items in (deployed, desired, live)
    )
    if len(desired_items) < len(desired) or len(live_items) < len(live) or "" in desired_items:
        return desired  # A duplicate key, such as one port for TCP and UDP, prevents matching.
    merged = {
        key: _merge_three_way(deployed_items.get(key), item, live_items.get(key), field_name)
        for key, item in desired_items.items()
    }
    for key, item in live_items.items():
        if key not in desired_items and key not in deployed_items:
            merged[key] = item
    # Preserve the live order if it is unchanged, because the lists of a Job or Pod are immutable.
    if [key for key in live_items if key in desired_items] == list(desired_items):
        return [merged[key] for key in live_items if key in merged]
    return list(merged.values())


def _get_merge_key(item: Data, field_name: str) -> str:
    """Return the merge key value of `item` in the list `field_name`, or "" if it has none."""
    keys = _MERGE_KEYS[field_name] if isinstance(item, dict) else ()
    return next((str(item[key]) for key in keys if key in item), "")
