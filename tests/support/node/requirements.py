"""What a machine must provide to run the node."""

import os
import shutil
import sys

import pytest

from tests.support.node.isolation import UNSHARE_COMMAND, list_cgroups
from tests.support.node.packages import InstallationError, install_packages
from tests.support.node.supervisor import LOOP_CONTROL
from tests.support.process import run_command

# Every Debian installation has these, so `packages` does not download them.
_HOST_PROGRAMS = ("apt-get", "dpkg", "findmnt", "losetup", "mount", "umount", "unshare")


def find_unmet_requirement():
    """Return why this machine cannot run the node, or None if it can."""
    if sys.platform != "linux":
        return f"it requires Linux, and the platform is {sys.platform}"
    if os.geteuid() != 0:
        return f"it requires root, and the uid is {os.geteuid()}"
    cgroups = list_cgroups()
    if "memory" not in cgroups:
        return "it requires cgroup v1, and /proc/self/cgroup lists no v1 memory controller"
    for directory in cgroups.values():
        if not os.access(directory, os.W_OK):
            return f"it creates cgroups, and {directory} is not writable"
    if not LOOP_CONTROL.exists():
        return f"it requires loop devices, and {LOOP_CONTROL} does not exist"
    if missing_programs := [name for name in _HOST_PROGRAMS if not shutil.which(name)]:
        return f"it requires Debian's base programs, and PATH lacks {', '.join(missing_programs)}"
    if (result := run_command(*UNSHARE_COMMAND, "true", code=None)).returncode:
        return f"it creates namespaces, which failed: {result.stderr.strip()}"
    return None


def require_node():
    """Install the node's programs. If the node cannot run, skip the test, or fail it under CI."""
    if not (reason := find_unmet_requirement()):
        try:
            install_packages()
        except InstallationError as error:
            reason = str(error)
    if reason:
        end_test = pytest.fail if os.environ.get("CI") else pytest.skip
        end_test(f"the test node cannot run on this machine: {reason}")
