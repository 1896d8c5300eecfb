"""Simulates what the test cluster lacks: the kubelet, a CSI driver, Jobs and two operators.

They react to watch events, so they run during a command and use no CPU between commands.
"""

import json
import queue
import socket
import ssl
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException, HTTPSConnection

from tests.support.cluster import TOKENS
from tests.support.simulated_node import DRIVER
from tests.tools.data_safety.charts import (
    CUSTOM_KINDS,
    Component,
    Volume,
    make_pod_spec,
    make_pvc_spec,
    make_workload_spec,
)
from tests.tools.data_safety.state import build_url, can_start_pod, send_json

_WATCHED_KINDS = ("PersistentVolumeClaim", "Pod", "Job", *CUSTOM_KINDS)
_WATCH_TIMEOUT_SECONDS = 7 * 24 * 3600


class SimulatedControllers:
    """Reconciles the objects of `cluster`.

    A write that fails is not retried: the object has changed, so another event follows.
    """

    def __init__(self, cluster):
        self._cluster = cluster
        self._objects = {}
        self._event_times = {}
        self._reconciled_generations = {}

    def get_last_event_time(self, namespaces):
        """Return the monotonic time of the last event in `namespaces`."""
        return max(self._event_times.get(namespace, 0) for namespace in namespaces)

    def has_reconciled(self, resource):
        """Return whether the operator has acted on this generation of the custom `resource`."""
        metadata = resource["metadata"]
        return self._reconciled_generations.get(metadata["uid"]) == metadata["generation"]

    def handle_event(self, event):
        """Reconcile the object of the watch event `event`."""
        assert event["type"] != "ERROR", event
        item = event["object"]
        kind, metadata = item["kind"], item["metadata"]
        key = (kind, metadata["namespace"], metadata["name"])
        self._event_times[metadata["namespace"]] = time.monotonic()
        if event["type"] == "DELETED" or "deletionTimestamp" in metadata:
            self._objects.pop(key, None)
            return
        self._objects[key] = item
        if kind == "PersistentVolumeClaim":
            self._provision_volume(item)
        elif kind == "Job":
            self._fail_job(item)
        elif kind in CUSTOM_KINDS and not self.has_reconciled(item):
            self._reconcile_custom_resource(item)
            self._reconciled_generations[metadata["uid"]] = metadata["generation"]
        self._start_pods()

    def _patch_object(self, item, patch, subresource=""):
        metadata = item["metadata"]
        url = build_url(item["kind"], metadata["namespace"], metadata["name"]) + subresource
        # The uid keeps the patch from applying to a newer object of the same name.
        send_json(self._cluster, "PATCH", url, patch | {"metadata": {"uid": metadata["uid"]}})

    def _provision_volume(self, pvc):
        metadata, spec = pvc["metadata"], pvc["spec"]
        capacity, name = spec["resources"]["requests"], f"pvc-{metadata['uid']}"
        if not spec.get("volumeName"):
            pv_spec = {
                "capacity": capacity,
                "accessModes": spec["accessModes"],
                "storageClassName": spec.get("storageClassName"),
                "persistentVolumeReclaimPolicy": "Delete",
                "csi": {"driver": DRIVER, "volumeHandle": name},
                "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
            }
            pv = {"metadata": {"name": name}, "spec": pv_spec}
            send_json(self._cluster, "POST", build_url("PersistentVolume"), pv)
            status_url = build_url("PersistentVolume", name=f"{name}/status")
            send_json(self._cluster, "PATCH", status_url, {"status": {"phase": "Bound"}})
            self._patch_object(pvc, {"spec": {"volumeName": name}})
        elif pvc["status"].get("capacity") != capacity:
            self._patch_object(pvc, {"status": {"phase": "Bound", "capacity": capacity}}, "/status")

    def _start_pods(self):
        for (kind, _, _), pod in self._objects.items():
            is_pending = kind == "Pod" and pod["status"]["phase"] == "Pending"
            if is_pending and can_start_pod(pod, self._objects):
                conditions = [{"type": "Ready", "status": "True"}]
                pod["status"] = {"phase": "Running", "conditions": conditions}
                self._patch_object(pod, {"status": pod["status"]}, "/status")

    def _fail_job(self, job):
        if not job["status"].get("conditions"):
            conditions = [
                {"type": condition_type, "status": "True", "reason": "BackoffLimitExceeded"}
                for condition_type in ("FailureTarget", "Failed")
            ]
            status = {"startTime": job["metadata"]["creationTimestamp"], "conditions": conditions}
            self._patch_object(job, {"status": status}, "/status")

    def _reconcile_custom_resource(self, resource):
        namespace, name, uid = (resource["metadata"][key] for key in ("namespace", "name", "uid"))
        owner = {"apiVersion": resource["apiVersion"], "kind": resource["kind"], "name": name}
        owners = [owner | {"uid": uid, "controller": True}]
        spec = resource["spec"]

        def create_dependent(kind, name, spec):
            body = {"metadata": {"name": name, "ownerReferences": owners}, "spec": spec}
            return send_json(self._cluster, "POST", build_url(kind, namespace), body)

        def recreate_dependent(kind, name, volume, make_spec):
            send_json(self._cluster, "DELETE", build_url(kind, namespace, name))
            create_dependent(kind, name, make_spec(Component(spec["role"], kind, name, (volume,))))

        if resource["kind"] == "Database":
            name = f"{name}-1"
            if not create_dependent("PersistentVolumeClaim", name, make_pvc_spec()):
                url = build_url("PersistentVolumeClaim", namespace, name)
                send_json(self._cluster, "PATCH", url, {"metadata": {"ownerReferences": owners}})
            recreate_dependent("Pod", name, Volume("existing", name, "/data"), make_pod_spec)
            return
        volume = Volume("emptyDir", "data", "/data")
        if storage := spec.get("storage"):
            volume = Volume("template", storage["volumeClaimTemplate"]["metadata"]["name"], "/data")
        recreate_dependent("StatefulSet", name, volume, make_workload_spec)


@contextmanager
def start_controllers(cluster):
    """Run `SimulatedControllers` for `cluster` in background threads, and yield them."""
    controllers, events = SimulatedControllers(cluster), queue.SimpleQueue()
    tls_context = ssl.create_default_context(cafile=cluster.authority)

    def read_events(connection):
        with closing(connection), suppress(OSError, HTTPException, ValueError):
            for line in connection.getresponse():
                events.put(json.loads(line))

    def handle_events():
        for event in iter(events.get, None):
            controllers.handle_event(event)

    threads, sockets = [threading.Thread(target=handle_events, daemon=True)], []
    for kind in _WATCHED_KINDS:
        connection = HTTPSConnection("127.0.0.1", cluster.port, context=tls_context)
        # Without a resourceVersion, the watch waits for a progress event that etcd 3.4 lacks.
        query = f"watch=true&resourceVersion=0&timeoutSeconds={_WATCH_TIMEOUT_SECONDS}"
        url = f"{build_url(kind)}?{query}"
        connection.request("GET", url, headers={"Authorization": f"Bearer {TOKENS['admin']}"})
        sockets.append(connection.sock)
        threads.append(threading.Thread(target=read_events, args=(connection,), daemon=True))
    for thread in threads:
        thread.start()
    try:
        yield controllers
    finally:
        events.put(None)
        for watch_socket in sockets:
            with suppress(OSError):
                socket.socket.shutdown(watch_socket, socket.SHUT_RDWR)
        for thread in threads:
            thread.join()
