"""Reads the objects of a sequence's namespaces, once the controllers have settled."""

import json
import time

from tests.tools.data_safety.charts import GROUP, UNREADY_IMAGE

_RESOURCES = {
    "Namespace": ("/api/v1", "namespaces"),
    "PersistentVolume": ("/api/v1", "persistentvolumes"),
    "PersistentVolumeClaim": ("/api/v1", "persistentvolumeclaims"),
    "Pod": ("/api/v1", "pods"),
    "ConfigMap": ("/api/v1", "configmaps"),
    "Secret": ("/api/v1", "secrets"),
    "Deployment": ("/apis/apps/v1", "deployments"),
    "ReplicaSet": ("/apis/apps/v1", "replicasets"),
    "StatefulSet": ("/apis/apps/v1", "statefulsets"),
    "CronJob": ("/apis/batch/v1", "cronjobs"),
    "Job": ("/apis/batch/v1", "jobs"),
    "Database": (f"/apis/{GROUP}/v1", "databases"),
    "Monitor": (f"/apis/{GROUP}/v1", "monitors"),
}
_NAMESPACED_KINDS = [kind for kind in _RESOURCES if kind not in ("Namespace", "PersistentVolume")]
_IDLE_SECONDS = 0.15
# A rollout can be blocked for good, for example by an orphaned pod that has a replica's name.
_BLOCKED_SECONDS = 4
_SETTLE_TIMEOUT_SECONDS = 90


def build_url(kind, namespace="", name=""):
    """Return the URL of the object `name` of `kind` in `namespace`, or of the collection."""
    prefix, plural = _RESOURCES[kind]
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{prefix}{scope}/{plural}/{name}".rstrip("/")


def send_json(cluster, method, url, body=None):
    """Send `body` to `url` with `method`. Return the parsed response, or None if it is an error."""
    content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
    status, _, content = cluster.send_request(
        method, url, body and json.dumps(body), {"Content-Type": content_type}
    )
    return json.loads(content) if status < 300 else None


def read_state(cluster, namespaces):
    """Return `namespaces` and the objects in them, by `(kind, namespace, name)`."""
    state = {}
    for namespace in namespaces:
        if item := send_json(cluster, "GET", build_url("Namespace", name=namespace)):
            state["Namespace", "", namespace] = item
            for kind in _NAMESPACED_KINDS:
                items = send_json(cluster, "GET", build_url(kind, namespace))["items"]
                state |= {(kind, namespace, item["metadata"]["name"]): item for item in items}
    return state


def wait_until_settled(cluster, controllers, namespaces):
    """Return the state of `namespaces` once the real and the simulated `controllers` are idle."""
    start_time = time.monotonic()
    while time.monotonic() < start_time + _SETTLE_TIMEOUT_SECONDS:
        time.sleep(_IDLE_SECONDS)
        event_time = controllers.get_last_event_time(namespaces)
        idle_seconds = time.monotonic() - max(event_time, start_time)
        if idle_seconds < _IDLE_SECONDS:
            continue
        state = read_state(cluster, namespaces)
        if controllers.get_last_event_time(namespaces) != event_time:
            continue
        if _has_pending_deletion(state):
            time.sleep(2 * _IDLE_SECONDS)
        elif idle_seconds > _BLOCKED_SECONDS or _is_reconciled(state, controllers):
            return state
    raise TimeoutError(f"{namespaces} did not settle in {_SETTLE_TIMEOUT_SECONDS}s")


def can_start_pod(pod, objects):
    """Return whether `pod` can become ready, given the PVCs in the state `objects`."""
    namespace, spec = pod["metadata"]["namespace"], pod["spec"]
    return not spec["containers"][0]["image"].startswith(UNREADY_IMAGE) and all(
        ("PersistentVolumeClaim", namespace, source["claimName"]) in objects
        for volume in spec.get("volumes", [])
        if (source := volume.get("persistentVolumeClaim"))
    )


def _list_owner_uids(item):
    return [owner["uid"] for owner in item["metadata"].get("ownerReferences", [])]


def _has_pending_deletion(state):
    uids = {item["metadata"]["uid"] for item in state.values()}
    return any(
        "deletionTimestamp" in item["metadata"]
        or ((owner_uids := _list_owner_uids(item)) and uids.isdisjoint(owner_uids))
        for item in state.values()
    )


def _is_reconciled(state, controllers):
    def is_object_reconciled(kind, item):
        status = item.get("status", {})
        match kind:
            case "PersistentVolumeClaim":
                return status["phase"] == "Bound"
            case "Pod":
                return status["phase"] == "Running" or not can_start_pod(item, state)
            case "Database" | "Monitor":
                return controllers.has_reconciled(item)
            case "Deployment" | "StatefulSet":
                is_observed = status.get("observedGeneration") == item["metadata"]["generation"]
                return is_observed and (_is_rolled_out(item) or _has_blocked_pod(item, state))
        return True

    return all(is_object_reconciled(kind, item) for (kind, _, _), item in state.items())


def _is_rolled_out(workload):
    keys = ("replicas", "readyReplicas", "updatedReplicas")
    return {workload["status"].get(key, 0) for key in keys} == {workload["spec"]["replicas"]}


def _has_blocked_pod(workload, state):
    labels = workload["spec"]["selector"]["matchLabels"].items()
    return any(
        labels <= item["metadata"].get("labels", {}).items() and not can_start_pod(item, state)
        for (kind, _, _), item in state.items()
        if kind == "Pod"
    )
