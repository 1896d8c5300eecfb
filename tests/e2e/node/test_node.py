"""The test node itself: it leaves the host unchanged, and its pods and volumes are real."""

import os
import sys
from pathlib import Path

from tests.support.helm import on_one_helm
from tests.support.node.isolation import KUBELET_SYSCTLS, list_cgroups
from tests.support.node.requirements import require_node
from tests.support.node.state import StateDirectory
from tests.support.node.supervisor import list_loop_devices
from tests.support.node.workloads import make_running_stateful_set
from tests.support.process import run_in_background, wait_until
from tests.support.tools import ROOT

OWNER_SCRIPT = """
import pathlib, signal, sys
from tests.support.node.client import start_node
from tests.support.node.state import write_atomically
from tests.support.node.workloads import make_running_stateful_set
from tests.support.process import wait_until

with start_node() as node:
    namespace = node.create_namespace()
    node.create(make_running_stateful_set(), namespace=namespace)
    wait_until(lambda: node.is_pod_ready(namespace, "db-0"))
    write_atomically(pathlib.Path(sys.argv[1]), str(node.state.path))
    signal.pause()
"""
# What the kubelet, containerd and CNI create where nothing isolates them.
DEFAULT_PATHS = (
    *("/var/lib/kubelet", "/var/lib/containerd", "/var/lib/cni", "/var/log/pods"),
    *("/run/containerd", "/run/netns", "/opt/containerd", "/usr/libexec/kubernetes"),
    *("/sys/class/net/cni0", "/sys/fs/cgroup/memory/kubepods"),
)


def read_host_state():
    return {
        "sysctls": {name: Path("/proc/sys", name).read_text() for name in KUBELET_SYSCTLS},
        "mounts": Path("/proc/self/mountinfo").read_text().splitlines(),
        "paths": [path for path in DEFAULT_PATHS if os.path.exists(path)],
        "host_name": os.uname().nodename,
    }


# First, so that the shared node has not yet had an opportunity to change the host.
def test_node_leaves_nothing_on_the_host_after_its_owner_is_killed(tmp_path):
    require_node()
    initial_host_state = read_host_state()
    result_path, log_path = tmp_path / "state-directory", tmp_path / "log"
    command = (sys.executable, "-c", OWNER_SCRIPT, result_path)

    with run_in_background(*command, log=log_path, cwd=ROOT) as owner:
        wait_until(lambda: result_path.exists() or owner.poll() is not None, 300)
        assert owner.poll() is None, log_path.read_text()
        state = StateDirectory(result_path.read_text())
        cgroups = [parent / state.path.name for parent in list_cgroups().values()]
        assert all(cgroup.exists() for cgroup in cgroups)
        assert len(list_loop_devices(state)) == 1
        assert read_host_state() == initial_host_state
        owner.kill()

    # The state directory is deleted last. A cgroup can be removed only once it has no process.
    wait_until(lambda: not state.path.exists())
    assert [cgroup for cgroup in cgroups if cgroup.exists()] == []
    assert list_loop_devices(state) == []
    assert read_host_state() == initial_host_state


@on_one_helm
def test_upgrade_expands_the_file_system_of_a_running_pod(node, release):
    pod = (release.namespace, "db-0")
    release.set_objects(make_running_stateful_set(size="512Mi")).run("install", "--wait")
    node.run_in_pod(*pod, "echo content >/data/file")
    uids = release.get_uids("pods", "persistentvolumeclaims")
    assert 400 < node.get_file_system_size(*pod) <= 512

    release.set_objects(make_running_stateful_set(size="1Gi")).run("upgrade", "--wait")

    assert 900 < node.get_file_system_size(*pod) <= 1024
    assert release.get_uids("pods", "persistentvolumeclaims") == uids
    assert node.run_in_pod(*pod, "cat /data/file") == "content\n"
    pod_uid = uids["pods", "db-0"]
    assert node.read_volume_log(*pod)[0] == (pod_uid, "started")
    assert node.read_pod_logs(*pod).startswith(f"{pod_uid} started\n")
