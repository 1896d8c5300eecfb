"""The process that starts the node in private namespaces, and removes every trace of it.

It cleans up at EOF on stdin, which the kernel also delivers when the test process is killed.
Arguments: the state directory, and the file descriptor of the API server's listening socket.
"""

import fcntl
import os
import select
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.node.isolation import UNSHARE_COMMAND, list_cgroups
from tests.support.node.state import StateDirectory, read_if_exists
from tests.support.process import wait_until

LOOP_CONTROL = Path("/dev/loop-control")
_LOOP_CTL_REMOVE = 0x4C81


def supervise_node(state, listener_descriptor):
    """Run the node until EOF on stdin, SIGTERM or its own exit, then clean up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, state.path)
        stack.callback(_remove_loop_devices, state)
        cgroups = [
            stack.enter_context(_create_cgroup(parent / state.path.name))
            for parent in list_cgroups().values()
        ]

        def join_cgroups():
            for cgroup in cgroups:
                (cgroup / "cgroup.procs").write_text("0")

        # tini is PID 1, and reaps containerd's shims.
        command = (*UNSHARE_COMMAND, "tini-static", "--", sys.executable, "-m")
        process = subprocess.Popen(
            [*command, "tests.support.node.main", state.path, str(listener_descriptor)],
            stdin=subprocess.DEVNULL,
            pass_fds=[listener_descriptor],
            preexec_fn=join_cgroups,
        )
        os.close(listener_descriptor)
        stack.callback(process.wait)
        # The exit of PID 1 kills every process of the namespace, which releases its mounts.
        stack.callback(process.kill)
        while not select.select([sys.stdin], [], [], 0.5)[0]:
            if process.poll() is not None:
                sys.exit(f"the node exited with {process.returncode}\n{state.read_log_tails()}")


def list_loop_devices(state):
    """Return the names of the loop devices that are attached to a volume under `state`."""
    names = []
    for path in Path("/sys/block").glob("loop*/loop/backing_file"):
        with suppress(OSError):  # The device was detached after the listing.
            if f"/{state.path.name}/" in path.read_text():
                names.append(path.parents[1].name)
    return names


@contextmanager
def _create_cgroup(directory):
    """Create a child of the caller's cgroup, so that the caller's limits apply to the node."""

    def try_removal():
        with suppress(OSError):  # EBUSY, until the last process has exited.
            for path, _, _ in directory.walk(top_down=False):
                path.rmdir()
        return not directory.exists()

    directory.mkdir()
    try:
        for name in ("cpuset.cpus", "cpuset.mems"):
            if (directory / name).exists():
                (directory / name).write_text((directory.parent / name).read_text())
        yield directory
    finally:
        wait_until(try_removal)


def _remove_loop_devices(state):
    """Wait for the volumes to detach, and remove the devices that mounting them created."""
    wait_until(lambda: not list_loop_devices(state))
    with LOOP_CONTROL.open("rb") as control_file:
        for name in read_if_exists(state.allocated_loop_devices).split():
            with suppress(OSError):  # EBUSY: loop devices are host-wide, and another has taken it.
                fcntl.ioctl(control_file, _LOOP_CTL_REMOVE, int(name.removeprefix("loop")))


if __name__ == "__main__":
    supervise_node(StateDirectory(sys.argv[1]), int(sys.argv[2]))
