"""The invariant, as pure functions of the states that `state.read_state` returns.

It imports nothing from the product, and predicts nothing: it compares live objects. Pods are the
same application if their containers have the same name, which the generator never changes.
"""

from typing import NamedTuple


class Loss(NamedTuple):
    """The data of the PVC `pvc_name` was lost. `kind` is deleted, swapped or subPath."""

    kind: str
    pvc_name: str
    detail: str


class _Mount(NamedTuple):
    pvc_key: tuple[str, str, str] | None  # None for an emptyDir
    sub_path: str


class _Replica(NamedTuple):
    role: str
    mounts: dict[str, _Mount]  # by mount path


def find_losses(before, after):
    """Return a `Loss` for each PVC that is bound in the state `before`, and lost in `after`."""
    bound_uids = _get_bound_uids(before)
    surviving_keys = {key for key, uid in bound_uids.items() if _get_live_uid(after, key) == uid}
    losses = [
        Loss("deleted", key[2], f"PVC {key[1]}/{key[2]} no longer has uid {uid}")
        for key, uid in bound_uids.items()
        if key not in surviving_keys
    ]

    def is_empty(mount):
        # A pod whose PVC does not exist does not start, so it writes to no empty storage.
        if mount is None or mount.pvc_key is None:
            return True
        return mount.pvc_key in after and mount.pvc_key not in surviving_keys

    old_replicas, new_replicas = _list_replicas(before), _list_replicas(after)
    for replica_name, replica in old_replicas.items():
        peers = {name: peer for name, peer in new_replicas.items() if peer.role == replica.role}
        peer_mounts = {*peer.mounts.values() for peer in peers.values()}
        # After a scale-down or a plain removal, a replica has no successor.
        successors = [replica_name] if replica_name in peers else peers.keys() - old_replicas.keys()
        for path, mount in replica.mounts.items():
            if mount.pvc_key not in surviving_keys or mount in peer_mounts:
                continue
            for name in sorted(successors):
                mounts, pvc_name = peers[name].mounts, mount.pvc_key[2]
                detail = f"{replica_name} had PVC {pvc_name} at {path}; {name} has {mounts}"
                if any(other.pvc_key == mount.pvc_key for other in mounts.values()):
                    losses.append(Loss("subPath", pvc_name, detail))
                elif is_empty(mounts.get(path)):
                    losses.append(Loss("swapped", pvc_name, detail))
    return losses


def list_mounted_data(state):
    """Return `(role, PVC name, PVC uid, subPath)` for each mount of a bound PVC in `state`.

    A workload that is scaled to zero counts with the mounts of its first replica.
    """
    bound_uids = _get_bound_uids(state)
    return {
        (replica.role, mount.pvc_key[2], bound_uids[mount.pvc_key], mount.sub_path)
        for replica in _list_replicas(state, min_replicas=1).values()
        for mount in replica.mounts.values()
        if mount.pvc_key in bound_uids
    }


def find_changed_objects(before, after):
    """Return the keys of the objects that differ between the states `before` and `after`."""

    def normalize_object(item):
        metadata = item["metadata"] | {"resourceVersion": None, "managedFields": None}
        return item | {"metadata": metadata, "status": None}

    return sorted(
        key
        for key in before.keys() | after.keys()
        if key not in before
        or key not in after
        or normalize_object(before[key]) != normalize_object(after[key])
    )


def _get_live_uid(state, key):
    metadata = state.get(key, {}).get("metadata", {})
    return None if "deletionTimestamp" in metadata else metadata.get("uid")


def _get_bound_uids(state):
    return {
        key: uid
        for key, item in state.items()
        if key[0] == "PersistentVolumeClaim"
        and item["status"]["phase"] == "Bound"
        and (uid := _get_live_uid(state, key))
    }


def _list_replicas(state, min_replicas=0):
    """Return the pods that the workloads in `state` specify, by a name that survives a restart."""
    replicas = {}
    for (kind, namespace, name), item in state.items():
        spec, replica_name = item.get("spec"), f"{kind} {namespace}/{name}"
        if kind == "StatefulSet":
            start = spec.get("ordinals", {}).get("start", 0)
            templates = [
                entry["metadata"]["name"] for entry in spec.get("volumeClaimTemplates", [])
            ]
            for ordinal in range(start, start + max(spec["replicas"], min_replicas)):
                pvc_names = {template: f"{template}-{name}-{ordinal}" for template in templates}
                replica = _parse_pod_spec(spec["template"]["spec"], namespace, pvc_names)
                replicas[f"{replica_name}[{ordinal}]"] = replica
        elif kind == "Deployment" and max(spec["replicas"], min_replicas):
            replicas[replica_name] = _parse_pod_spec(spec["template"]["spec"], namespace)
        elif kind == "CronJob":
            pod_spec = spec["jobTemplate"]["spec"]["template"]["spec"]
            replicas[replica_name] = _parse_pod_spec(pod_spec, namespace)
        elif kind == "Pod" and _is_owned_by(item, "Database"):
            replicas[replica_name] = _parse_pod_spec(spec, namespace)
    return replicas


def _is_owned_by(item, kind):
    return any(owner["kind"] == kind for owner in item["metadata"].get("ownerReferences", []))


def _parse_pod_spec(spec, namespace, template_pvc_names=None):
    pvc_names = {
        volume["name"]: volume["persistentVolumeClaim"]["claimName"]
        for volume in spec.get("volumes", [])
        if "persistentVolumeClaim" in volume
    } | (template_pvc_names or {})
    pvc_keys = {key: ("PersistentVolumeClaim", namespace, name) for key, name in pvc_names.items()}
    (container,) = spec["containers"]
    mounts = {
        mount["mountPath"]: _Mount(pvc_keys.get(mount["name"]), mount.get("subPath", ""))
        for mount in container.get("volumeMounts", [])
    }
    return _Replica(container["name"], mounts)
