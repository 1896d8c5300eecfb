"""Removes the two ways in which a controller ties a PVC's lifetime to another object's."""

from collections.abc import Callable
from typing import Literal

from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.kubernetes.objects import ObjectRef, OwnerReference
from postrender.kubernetes.views.stateful_set import RETENTION_POLICY_KEY, Retention, StatefulSet
from postrender.operations.base import ReleaseClients
from postrender.operations.field_ownership import patch_object
from postrender.operations.waiting import wait_for_controller


def set_retain_policy(
    clients: ReleaseClients, live: StatefulSet, key: Literal["whenDeleted", "whenScaled"]
) -> StatefulSet:
    """Set the retention policy `key` of `live` to Retain through `clients`, and return the result.

    Wait until the controller has observed it, since it would otherwise add owner references again.
    """
    retaining = live.copy()
    policy = retaining["spec"][RETENTION_POLICY_KEY][key]
    if policy.as_str() != Retention.DELETE:
        return live
    policy.set(Retention.RETAIN.value)
    patch_object(clients.cluster, live.ref, {"spec": {RETENTION_POLICY_KEY: {key: policy.value}}})

    def get_pending() -> str:
        current = clients.cluster.get(live.ref)
        is_pending = current and not current.is_generation_observed
        return f"the controller to observe `{key}: Retain` on {live}" if is_pending else ""

    wait_for_controller(clients, get_pending, "check that kube-controller-manager is running")
    return retaining


def remove_owner_references(
    clients: ReleaseClients, ref: ObjectRef, is_removed: Callable[[OwnerReference], bool]
) -> None:
    """Remove through `clients` each owner reference of `ref` that `is_removed` selects."""

    def try_patch() -> str:
        live = clients.cluster.get(ref)
        if not (live and any(map(is_removed, live.owner_references))):
            return ""
        entries = zip(
            live["metadata"]["ownerReferences"].as_list(), live.owner_references, strict=True
        )
        remaining = [entry for entry, owner in entries if not is_removed(owner)]
        metadata = {"resourceVersion": live.resource_version, "ownerReferences": remaining or None}
        result = clients.cluster.write(WriteRequest("patch", ref, {"metadata": metadata}))
        result.raise_for_status(f"patch {ref}", StatusReason.NOT_FOUND, StatusReason.STALE)
        return f"{ref} to stop changing" if result.reason is StatusReason.STALE else ""

    wait_for_controller(clients, try_patch, "run the command again")
