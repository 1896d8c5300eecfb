"""Starting a node, and the client through which tests use it."""

import json
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from typing import override

import grpc

from tests.support.cluster import Cluster
from tests.support.node.isolation import NODE_NAME
from tests.support.node.packages import build_search_paths
from tests.support.node.state import StateDirectory, read_if_exists, write_atomically
from tests.support.node.storage_classes import DRIVER_NAME, STORAGE_CLASSES
from tests.support.process import wait_until
from tests.support.tools import ROOT

# Lazy, as it imports the product, which the node process must not depend on.
lazy from tests.support.node.workloads import LOG_PATH, READY_PATH

# The kubelet expands a file system at its next pod sync. Its own default is 1m.
DEFAULT_SYNC_FREQUENCY = "3s"
_STARTUP_TIMEOUT_SECONDS = 180
_SUPERVISOR_MODULE = "tests.support.node.supervisor"
_SYSTEM_NAMESPACES = {"default", "kube-node-lease", "kube-public", "kube-system"}
_ADMISSION_PLURALS = (
    "validatingadmissionpolicybindings",
    "validatingadmissionpolicies",
    "validatingwebhookconfigurations",
)


class Node(Cluster):
    """A `Cluster` that has a kubelet, with its files under `state` and its API on `port`."""

    def __init__(self, state, port):
        super().__init__(state.path, port)
        self.state = state
        # Not the constant in TOKENS: with it, any local user could run a pod as root.
        self.admin_token = state.admin_token.read_text()
        self.kubeconfig = self.write_kubeconfig("kubeconfig", {"token": self.admin_token})

    @override
    def send_request(self, method, url, body=None, headers=None):
        credentials = {"Authorization": f"Bearer {self.admin_token}"}
        return super().send_request(method, url, body, credentials | (headers or {}))

    @override
    def create_namespace(self):
        namespace = super().create_namespace()
        # Admission rejects a pod until its ServiceAccount exists.
        wait_until(lambda: self.call_api("GET", "serviceaccounts", "default", namespace))
        return namespace

    def create_driver_objects(self):
        """Create the StorageClasses, and the CSIDriver unless it exists."""
        if not self.call_api("GET", "csidrivers", DRIVER_NAME):
            csi_driver = {"metadata": {"name": DRIVER_NAME}, "spec": {"attachRequired": False}}
            self.call_api("POST", "csidrivers", body=csi_driver)
        for storage_class in STORAGE_CLASSES:
            self.call_api("POST", "storageclasses", body=storage_class)

    # Pods

    def is_pod_ready(self, namespace, pod_name):
        """Return whether the pod exists, is Ready and is not terminating."""
        pod = self.call_api("GET", "pods", pod_name, namespace)
        if not pod or "deletionTimestamp" in pod["metadata"]:
            return False
        conditions = pod["status"].get("conditions", [])
        return any((item["type"], item["status"]) == ("Ready", "True") for item in conditions)

    def set_pod_ready(self, namespace, pod_name, is_ready):
        """Set the probe result of a running pod built with `ready`, and wait for its condition."""
        self.run_in_pod(namespace, pod_name, f"{'touch' if is_ready else 'rm -f'} {READY_PATH}")
        wait_until(lambda: self.is_pod_ready(namespace, pod_name) == is_ready)

    def run_in_pod(self, namespace, pod_name, script):
        """Run the shell `script` in the pod, assert that it succeeds, and return its stdout."""
        return self.run_kubectl("exec", "-n", namespace, pod_name, "--", "sh", "-ec", script).stdout

    def read_pod_logs(self, namespace, pod_name):
        """Return the output of the pod's container."""
        return self.run_kubectl("logs", "-n", namespace, pod_name).stdout

    def read_volume_log(self, namespace, pod_name):
        """Return the (pod uid, event) of each write to the pod's volume, oldest first."""
        lines = self.run_in_pod(namespace, pod_name, f"cat {LOG_PATH}").splitlines()
        return [tuple(line.split()) for line in lines]

    def get_file_system_size(self, namespace, pod_name, path="/data"):
        """Return the size in MiB that `df` reports for `path` in the pod."""
        return int(self.run_in_pod(namespace, pod_name, f"df -Pm {path}").split()[-5])

    # Settings, which `reset` restores

    def set_sync_frequency(self, duration):
        """Restart the kubelet with `duration`, such as "1m", unless it is its syncFrequency.

        Call it before creating pods: for a few seconds, a restarted kubelet does not know them.
        """
        write_atomically(self.state.desired_sync_frequency, duration)
        wait_until(lambda: read_if_exists(self.state.current_sync_frequency) == duration)

    def fail_node_expansion(self, code, message):
        """Make NodeExpandVolume fail with `message` and the gRPC `code`, such as "INTERNAL"."""
        failure = [grpc.StatusCode[code].name, message]
        write_atomically(self.state.expansion_failure, json.dumps(failure))

    def allow_node_expansion(self):
        """Undo `fail_node_expansion`."""
        self.state.expansion_failure.unlink(missing_ok=True)

    # After a test

    def list_events(self):
        """Return one line for each Event in the namespaces of the current test."""
        namespaces = self._list_test_namespaces()
        events = json.loads(self.send_request("GET", "/api/v1/events")[2])["items"]
        return [
            "{kind}/{name}: ".format_map(event["involvedObject"]) + event.get("message", "")
            for event in sorted(events, key=lambda event: event["metadata"]["creationTimestamp"])
            if event["metadata"]["namespace"] in namespaces
        ]

    def reset(self):
        """Delete the namespaces, pods, volumes and cluster-scoped objects of a finished test."""
        self.allow_node_expansion()
        self._delete_admission_policies()  # First, as they may deny the deletions below.
        # A terminating namespace admits no new pod. Its controller waits five seconds before it
        # deletes anything, so the pods and PVCs are deleted here.
        for namespace in self._list_test_namespaces():
            self.call_api("DELETE", "namespaces", namespace)
        self._delete_all("pods", clear_finalizers=True)
        self._delete_all("persistentvolumeclaims", clear_finalizers=True)
        self.delete_cluster_scoped_objects()
        for image_path in self.state.volumes.iterdir():
            image_path.unlink(missing_ok=True)
        self.set_sync_frequency(DEFAULT_SYNC_FREQUENCY)

    @override
    def delete_cluster_scoped_objects(self):
        """Keep the node's own Node and CSIDriver, and restore its StorageClasses."""
        self._delete_admission_policies()
        self._delete_all("persistentvolumes", clear_finalizers=True)
        for plural in ("customresourcedefinitions", "volumeattributesclasses", "storageclasses"):
            self._delete_all(plural)
        for plural, own_name in (("csidrivers", DRIVER_NAME), ("nodes", NODE_NAME)):
            for name in self.list_objects(plural).keys() - {own_name}:
                self.call_api("DELETE", plural, name)
        self.create_driver_objects()

    def _delete_admission_policies(self):
        for plural in _ADMISSION_PLURALS:
            self.call_api("DELETE", plural)
        wait_until(lambda: not any(is_enforced() for is_enforced in self.admission_probes))
        self.admission_probes.clear()

    def _list_test_namespaces(self):
        return [
            name
            for name, namespace in self.list_objects("namespaces").items()
            if name not in _SYSTEM_NAMESPACES and namespace["status"]["phase"] == "Active"
        ]

    def _delete_all(self, plural, clear_finalizers=False):
        """Delete the objects of `plural` in every namespace, and wait until none exists."""

        def try_deletion():
            items = self.call_api("GET", plural)["items"]
            for metadata in (item["metadata"] for item in items):
                reference = (plural, metadata["name"], metadata.get("namespace", ""))
                # Not 0, which would remove a pod's object before its containers have stopped.
                self.call_api("DELETE", *reference, body={"gracePeriodSeconds": 1})
                if clear_finalizers:
                    self.call_api("PATCH", *reference, body={"metadata": {"finalizers": None}})
            return not items

        wait_until(try_deletion)


@contextmanager
def start_node(sync_frequency=DEFAULT_SYNC_FREQUENCY):
    """Yield a ready `Node` whose kubelet has `sync_frequency`. Call `require_node` first.

    Its processes, mounts, cgroups, loop devices and files are removed at the end of the block,
    or when this process is killed.
    """
    environment = build_search_paths() | {"PYTHONPATH": str(ROOT)}
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryFile("w+") as output:
        state = _create_state_directory(sync_frequency)
        node = Node(state, listener.getsockname()[1])
        supervisor = subprocess.Popen(
            [sys.executable, "-m", _SUPERVISOR_MODULE, state.path, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=state.path,
            env=environment | {"HOME": str(state.path)},
            pass_fds=[listener.fileno()],
            # A signal to the test's process group must not interrupt the cleanup.
            start_new_session=True,
        )

        def is_ready():
            assert supervisor.poll() is None, "the supervisor exited during startup"
            return state.current_sync_frequency.exists()

        try:
            listener.close()  # Connections are then refused if the node exits.
            wait_until(is_ready, _STARTUP_TIMEOUT_SECONDS)
            yield node
        finally:
            supervisor.stdin.close()
            if supervisor.wait():
                output.seek(0)
                raise RuntimeError(f"the node's supervisor failed:\n{output.read()}")


def _create_state_directory(sync_frequency):
    state = StateDirectory(tempfile.mkdtemp(prefix="storagegen-node-"))
    state.logs.mkdir()
    state.volumes.mkdir()
    state.admin_token.write_text(secrets.token_hex(16))
    state.desired_sync_frequency.write_text(sync_frequency)
    return state
