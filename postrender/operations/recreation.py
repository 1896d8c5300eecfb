"""Deleting an object and creating it again, for the operations that do so."""

from functools import partial

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import ApiResult, StatusReason, WriteRequest
from postrender.errors import Error
from postrender.kubernetes.kinds import JOBS, PODS, PVCS, SERVICES
from postrender.kubernetes.merge_patch import create_merge_patch
from postrender.kubernetes.objects import ApiObject, ObjectRef, OwnerReference
from postrender.kubernetes.views.pvc import PersistentVolumeClaim
from postrender.kubernetes.views.stateful_set import RETENTION_POLICY_KEY, StatefulSet
from postrender.operations.base import ReleaseClients
from postrender.operations.field_ownership import (
    has_own_field_manager,
    patch_object,
    restore_field_managers,
)
from postrender.operations.pvc_ownership import remove_owner_references, set_retain_policy
from postrender.operations.waiting import wait_for_controller

_CLIENT_METADATA_KEYS = ("name", "namespace", "labels", "annotations", "ownerReferences")
_GENERATED_JOB_LABELS = [
    prefix + name
    for prefix in ("", "batch.kubernetes.io/")
    for name in ("controller-uid", "job-name")
]
_POD_OWNER_KINDS = (
    *(("apps", kind) for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")),
    (JOBS.group, JOBS.kind),
)
_DEFAULT_GRACE_SECONDS = 30
_MAX_DELETE_ATTEMPTS = 10


def strip_server_fields[View: ApiObject](live: View) -> View:
    """Return `live` without the fields that the server added, so that it can be created again."""
    stripped = live.copy()
    metadata = live["metadata"].as_dict()
    stripped["metadata"].set({k: v for k, v in metadata.items() if k in _CLIENT_METADATA_KEYS})
    stripped.root.discard("status")
    if live.ref.has_kind(JOBS) and not live["spec"]["manualSelector"].as_bool():
        stripped["spec"].discard("selector")
        for label in _GENERATED_JOB_LABELS:
            stripped["metadata"]["labels"].discard(label)
            stripped["spec"]["template"]["metadata"]["labels"].discard(label)
    return stripped


def check_creatable(
    reader: CachedClusterReader, desired: ApiObject, live: ApiObject | None
) -> ApiResult:
    """Dry-run through `reader` the creation of `desired`, as if `live` were already deleted."""
    if live and desired.ref.has_kind(SERVICES):
        desired = _drop_allocated_addresses(desired, live)
    result = reader.submit_dry_run(WriteRequest("create", desired.ref, desired.data))
    # The server reports a name collision only after validation and admission have passed. The
    # quota is the last admission plugin, and the deletion frees it.
    is_admitted = result.reason is StatusReason.ALREADY_EXISTS or (live and result.is_over_quota)
    return ApiResult(StatusReason.OK) if is_admitted else result


def validate_recreation(clients: ReleaseClients, live: ApiObject, desired: ApiObject) -> None:
    """Dry-run through `clients` each write that replaces `live` with `desired`."""
    reader = CachedClusterReader(clients.cluster)
    reader.submit_dry_run(WriteRequest("delete", live.ref, {})).raise_for_status(f"delete {live}")
    check_creatable(reader, desired, live).raise_for_status(f"create {desired}")
    # Only the permission matters here: a policy may reject the old object, which is about to go.
    result = reader.submit_dry_run(WriteRequest("patch", live.ref, {}))
    result.raise_for_status(f"patch {live}", StatusReason.REJECTED)


def delete_if_unchanged(clients: ReleaseClients, expected: ApiObject, *, orphan: bool) -> None:
    """Delete the live object through `clients`, with its dependents unless `orphan` is set.

    Return once the pods among those dependents have ended. Raise an `Error` if the object differs
    from `expected`, since an undo would lose that difference. A StatefulSet's PVCs always stay.
    """
    if isinstance(expected, StatefulSet):
        expected = set_retain_policy(clients, expected, "whenDeleted")
        if not orphan:
            expected = _release_pvcs(clients, expected)
    # In the foreground, the garbage collector removes an owner only after its pods.
    cascade = "Foreground" if _is_pod_owner(expected) else "Background"
    for _ in range(_MAX_DELETE_ATTEMPTS):
        live = clients.cluster.get(expected.ref)
        if not live or (live.uid == expected.uid and live.is_terminating):
            break
        is_same = strip_server_fields(live).data == strip_server_fields(expected).data
        if live.uid != expected.uid or not is_same:
            raise Error(f"{expected} has changed since the plan was made; run the command again")
        options = {
            "preconditions": {"uid": live.uid, "resourceVersion": live.resource_version},
            "propagationPolicy": "Orphan" if orphan else cascade,
        }
        result = clients.cluster.write(WriteRequest("delete", live.ref, options))
        result.raise_for_status(f"delete {live}", StatusReason.NOT_FOUND, StatusReason.STALE)
    if get_after_deletion(clients, expected.ref):
        raise Error(f"{expected} keeps changing, or was created again; run the command again")


def get_after_deletion[View: ApiObject](
    clients: ReleaseClients, ref: ObjectRef[View]
) -> View | None:
    """Read `ref` through `clients`, once any deletion that is in progress has completed."""

    def get_pending() -> str:
        live = clients.cluster.get(ref)
        if not (live and live.is_terminating):
            return ""
        is_foreground = "foregroundDeletion" in live.finalizers
        return f"the pods of {ref} to stop" if is_foreground else f"{ref} to be deleted"

    live = clients.cluster.get(ref)
    if not (live and live.is_terminating):
        return live
    finalizers = "its finalizers and its pods" if _is_pod_owner(live) else "its finalizers"
    remedy = f"check {finalizers}, and run the command again"
    wait_for_controller(clients, get_pending, remedy, _get_grace_seconds(live))
    return clients.cluster.get(ref)


def create_object(clients: ReleaseClients, desired: ApiObject, predecessor: ApiObject) -> None:
    """Create `desired` through `clients`, with the field managers of `predecessor`."""

    def try_create() -> str:
        request = WriteRequest("create", desired.ref, strip_server_fields(desired).data)
        result = clients.cluster.write(request)
        if result.is_over_quota:  # the quota controller has not yet seen the deletion
            return f"quota for {desired}: {result.message}"
        # The object exists if the request was retried after its response was lost.
        result.raise_for_status(f"create {desired}", StatusReason.ALREADY_EXISTS)
        return ""

    wait_for_controller(clients, try_create, "raise the quota, and run the command again")
    restore_field_managers(clients.cluster, predecessor)


def repair_object(clients: ReleaseClients, live: ApiObject, original: ApiObject) -> None:
    """Undo through `clients` what an interrupted recreation of `original` has left on `live`."""
    restored = restore_when_deleted(live, original)
    if restored.data != live.data:
        patch_object(clients.cluster, live.ref, create_merge_patch(live.data, restored.data))
    elif not has_own_field_manager(live):
        return
    restore_field_managers(clients.cluster, original)


def restore_when_deleted[View: ApiObject](live: View, original: ApiObject) -> View:
    """Return `live` with the `whenDeleted` policy of `original`, if it is a StatefulSet.

    `whenScaled` is left: its old value could delete the PVC of a pod that Helm has since removed.
    """
    restored = live.copy()
    if isinstance(live, StatefulSet):
        path = ("spec", RETENTION_POLICY_KEY, "whenDeleted")
        restored.root.get_field(path).set(original.root.get_field(path).value)
    return restored


def list_owned_pvcs(clients: ReleaseClients, owner: ApiObject) -> list[PersistentVolumeClaim]:
    """List through `clients` the PVCs with an owner reference to `owner`.

    The StatefulSet controller releases only the PVCs whose pods exist.
    """
    pvcs = clients.cluster.list_objects(PVCS.with_namespace(owner.namespace), metadata_only=True)
    return [pvc for pvc in pvcs if pvc.is_owned_by(owner.uid)]


def _release_pvcs(clients: ReleaseClients, stateful_set: StatefulSet) -> StatefulSet:
    """Remove from each PVC the owner references to `stateful_set` and to its pods.

    A pod owns its PVCs during a scale-down under `whenScaled: Delete`. A foreground deletion would
    delete them, and would never end, as the pod and the PVCs would wait for each other.
    """

    def is_released(pvc: PersistentVolumeClaim, owner: OwnerReference) -> bool:
        name = owner.ref.name
        if not owner.ref.has_kind(PODS) or stateful_set.get_pod_ordinal(name) is None:
            return owner.uid == stateful_set.uid
        # A pod also owns the PVCs of its ephemeral volumes, which must go with it.
        return any(pvc.name == f"{template}-{name}" for template in stateful_set.claim_templates)

    if stateful_set["status"]["replicas"].as_int() > len(stateful_set.ordinals):
        stateful_set = set_retain_policy(clients, stateful_set, "whenScaled")
    collection = PVCS.with_namespace(stateful_set.namespace)
    for pvc in clients.cluster.list_objects(collection, metadata_only=True):
        if any(is_released(pvc, owner) for owner in pvc.owner_references):
            remove_owner_references(clients, pvc.ref, partial(is_released, pvc))
    return stateful_set


def _is_pod_owner(live: ApiObject) -> bool:
    return (live.ref.group, live.ref.kind) in _POD_OWNER_KINDS


def _get_grace_seconds(live: ApiObject) -> int:
    """Return how long the pods of `live` may take to stop."""
    if not (_is_pod_owner(live) or live.ref.has_kind(PODS)):
        return 0
    pod = live["spec"]["template"] if _is_pod_owner(live) else live.root
    return pod["spec"]["terminationGracePeriodSeconds"].as_int(_DEFAULT_GRACE_SECONDS)


def _drop_allocated_addresses(service: ApiObject, live: ApiObject) -> ApiObject:
    """The server reports these IPs and ports as allocated until `live` is deleted."""
    service, live_spec = service.copy(), live["spec"]
    for key in ("clusterIP", "clusterIPs", "healthCheckNodePort"):
        if service["spec"][key].value == live_spec[key].value not in ("None", ["None"]):
            service["spec"].discard(key)
    allocated_ports = [port["nodePort"].value for port in live_spec["ports"].get_items()]
    for port in service["spec"]["ports"].get_items():
        if port["nodePort"].value in allocated_ports:
            port.discard("nodePort")
    return service
