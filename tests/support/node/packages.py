"""The node's programs, fetched into .tools/ on first use. Nothing is installed on the host."""

import fcntl
import hashlib
import os
import tempfile
from pathlib import Path

from tests.support.process import run_command
from tests.support.tools import TOOLS, require_tool

# Debian 12's names. Each line is a program with the libraries that a minimal host lacks.
_DEBIAN_PACKAGES = (
    *("containerd", "containernetworking-plugins", "tini", "busybox-static"),
    *("runc", "libseccomp2"),
    *("iproute2", "libbpf1", "libbsd0", "libcap2", "libelf1", "libmd0", "libmnl0"),
    *("xfsprogs", "libinih1", "liburcu8"),
    *("e2fsprogs", "libcom-err2", "libext2fs2"),
)
# The package of kube-apiserver also has the other Kubernetes servers, including the kubelet.
_CONDA_PROGRAMS = ("kube-apiserver", "etcd", "openssl")

# Named after the list of packages, so that a change to the list causes a new download.
_PACKAGES_DIGEST = hashlib.sha256(" ".join(_DEBIAN_PACKAGES).encode()).hexdigest()[:8]
DEBIAN_ROOT = TOOLS / f"debian-{_PACKAGES_DIGEST}"


class InstallationError(Exception):
    """The Debian packages could not be downloaded or extracted."""


def install_packages():
    """Download and extract the Debian packages into `DEBIAN_ROOT`, unless it exists."""
    TOOLS.mkdir(exist_ok=True)
    with open(TOOLS / "debian.lock", "w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        if not DEBIAN_ROOT.exists():
            with tempfile.TemporaryDirectory(dir=TOOLS) as download_directory:
                _extract_packages(Path(download_directory)).rename(DEBIAN_ROOT)


def _extract_packages(download_directory):
    def run_step(*command):
        result = run_command(*command, cwd=download_directory, code=None)
        if result.returncode:
            raise InstallationError(f"{command[0]} failed: {result.stderr.strip()}")

    # Private package lists: the host's may be absent or stale, and must not change.
    (download_directory / "lists/partial").mkdir(parents=True)
    apt_get = (
        "apt-get",
        f"--option=Dir::State::lists={download_directory}/lists",
        f"--option=Dir::Cache={download_directory}",
    )
    run_step(*apt_get, "update")
    run_step(*apt_get, "download", *_DEBIAN_PACKAGES)
    for archive in download_directory.glob("*.deb"):
        run_step("dpkg", "-x", archive, "root")
    return download_directory / "root"


def build_search_paths():
    """Return the PATH and LD_LIBRARY_PATH variables that locate the node's programs."""
    program_directories = [
        *(require_tool(name).parent for name in _CONDA_PROGRAMS),
        # bin precedes sbin, where `ip` is an absolute symbolic link to the host's /bin/ip.
        *(DEBIAN_ROOT / path for path in ("usr/bin", "bin", "usr/sbin", "sbin")),
        *("/usr/sbin", "/usr/bin", "/sbin", "/bin"),
    ]
    library_directories = [
        *DEBIAN_ROOT.glob("lib/*-linux-gnu"),
        *DEBIAN_ROOT.glob("usr/lib/*-linux-gnu"),
    ]
    return {
        "PATH": os.pathsep.join(map(str, program_directories)),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, library_directories)),
    }
