"""The namespaces and mounts that keep the kubelet and containerd from changing the host."""

import json
import os
import socket
from pathlib import Path

from tests.support.process import run_command

NODE_NAME = "node-1"
NODE_ADDRESS = "10.244.0.1"
POD_SUBNET = "10.244.0.0/24"
BRIDGE_NAME = "cni0"
CGROUP_ROOT = Path("/sys/fs/cgroup")
UNSHARE_COMMAND = (
    *("unshare", "--net", "--mount", "--pid", "--ipc", "--uts", "--cgroup"),
    *("--fork", "--kill-child", "--mount-proc", "--propagation=private"),
)
# The kubelet writes these host-wide sysctls unless it reads these values.
KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}


def list_cgroups():
    """Return this process's cgroup directory in each v1 hierarchy, by its controllers."""
    directories = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers:
            directories[controllers] = _get_mount_point(controllers) / path.removeprefix("/")
    return directories


def isolate_node(state):
    """Set up the namespaces of `UNSHARE_COMMAND`, with the node's files under `state`."""
    if os.getppid() != 1 or json.loads(run_command("ip", "-json", "route").stdout):
        raise RuntimeError("the node requires new PID and network namespaces; use start_node")
    # First, and with --no-mtab: otherwise mount(8) creates /run/mount on the host.
    run_command("mount", "--no-mtab", "-t", "tmpfs", "tmpfs", "/run")
    _mount_cgroups()
    # These hold the default paths of containerd, CNI and the kubelet.
    for path in ("var/lib", "var/log"):
        (state.path / path).mkdir(parents=True)
        run_command("mount", "--bind", state.path / path, f"/{path}")
    _mask_sysctls()
    run_command("mount", "--bind", "/dev/null", "/dev/kmsg")
    # The tree is private, so this creates new peer groups, which exclude the host's mounts.
    run_command("mount", "--make-rshared", "/")
    _configure_network()


def _get_mount_point(controllers):
    return CGROUP_ROOT / controllers.removeprefix("name=")


def _mount_cgroups():
    """Mount each hierarchy again. In a cgroup namespace, its root is the node's own cgroup."""
    run_command("mount", "-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    run_command("mount", "-t", "tmpfs", "tmpfs", CGROUP_ROOT)
    for controllers in list_cgroups():
        mount_point = _get_mount_point(controllers)
        mount_point.mkdir()
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        run_command("mount", "-t", "cgroup", "-o", options, "cgroup", mount_point)


def _mask_sysctls():
    """Make the host-wide sysctls read-only, and show the kubelet the values that it expects."""
    for path in ("/proc/sys/vm", "/proc/sys/kernel", "/proc/sys/fs"):
        run_command("mount", "--bind", "-o", "ro", path, path)
    for name, value in KUBELET_SYSCTLS.items():
        source = Path("/run", name.replace("/", "."))
        source.write_text(f"{value}\n")
        run_command("mount", "--bind", "-o", "ro", source, f"/proc/sys/{name}")


def _configure_network():
    """Create the pods' bridge. There is no default route, so no packet leaves the namespace."""
    socket.sethostname(NODE_NAME)
    run_command("ip", "link", "set", "lo", "up")
    run_command("ip", "link", "add", BRIDGE_NAME, "type", "bridge")
    run_command("ip", "address", "add", f"{NODE_ADDRESS}/24", "dev", BRIDGE_NAME)
    run_command("ip", "link", "set", BRIDGE_NAME, "up")
