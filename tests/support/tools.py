"""Real programs from conda-forge, fetched once into .tools/, and the corpus of real charts."""

import fcntl
import gzip
import os
import subprocess
import sys
from pathlib import Path
lazy import asyncio

lazy import pytest
lazy import rattler

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"

# By the name that tests use: the package, and the program in it.
PROGRAMS = {
    "helm3": ("kubernetes-helm=3.19", "helm"),
    "helm4": ("kubernetes-helm=4.2", "helm"),
    "helm4.1.0": ("kubernetes-helm=4.1.0", "helm"),
    "kubectl": ("kubernetes-client=1.34", "kubectl"),
    "kube-apiserver": ("kubernetes-server=1.34", "kube-apiserver"),
    "kube-controller-manager": ("kubernetes-server=1.34", "kube-controller-manager"),
    "etcd": ("etcd=3.4", "etcd"),
    "openssl": ("openssl=3", "openssl"),
    "argocd": ("argocd-cli=3.4", "argocd"),
    "redis-server": ("redis-server=8", "redis-server"),
    "kustomize": ("kustomize=5.8", "kustomize"),
    "yq": ("go-yq=4.53", "yq"),
    "helmfile": ("helmfile=1.5", "helmfile"),
    "python3.13": ("python=3.13", "python3.13"),
}


def fetch_tool(name):
    """Install the program `name` into .tools/ unless it is there, and return its path."""
    package, program = PROGRAMS[name]
    prefix = TOOLS / package.replace("=", "-")
    TOOLS.mkdir(exist_ok=True)
    with open(TOOLS / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "fetched").exists():
            # Use a subprocess, because rattler's threads make the tests' forks unsafe.
            subprocess.run([sys.executable, __file__, package, prefix], check=True)
            (prefix / "fetched").touch()
    return prefix / "bin" / program


def require_tool(name):
    """Return the path of the program `name`. If it cannot be fetched, skip, or fail under CI."""
    try:
        return fetch_tool(name)
    except subprocess.CalledProcessError:
        _skip_unless_ci(f"{name} could not be fetched from conda-forge")


def require_corpus():
    """Return the corpus directory. If there is none, skip, or fail under CI."""
    if not (directory := os.environ.get("STORAGEGEN_CORPUS")):
        _skip_unless_ci("STORAGEGEN_CORPUS is not set")
    return Path(directory)


def list_stream_names():
    """Return the names of the corpus's streams. If there are none, fail under CI.

    pytest skips a test that is parametrized over an empty list, which CI would count as a success.
    """
    directory = os.environ.get("STORAGEGEN_CORPUS")
    paths = sorted(Path(directory).glob("streams/*.yaml.gz")) if directory else []
    if not paths and os.environ.get("CI"):
        pytest.fail(f"STORAGEGEN_CORPUS ({directory or 'not set'}) has no streams", pytrace=False)
    return [path.name.removesuffix(".yaml.gz") for path in paths]


def read_real_stream(name):
    """Return the corpus stream `name` as bytes."""
    return gzip.decompress((require_corpus() / "streams" / f"{name}.yaml.gz").read_bytes())


def _skip_unless_ci(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI allows no skip", pytrace=False)
    pytest.skip(reason)


async def _install_package(package, prefix):
    gateway = rattler.Gateway(cache_dir=TOOLS / "cache" / "index")
    virtual_packages = rattler.VirtualPackage.detect()
    records = await rattler.solve(
        ["conda-forge"], [package], gateway, virtual_packages=virtual_packages
    )
    await rattler.install(records, prefix, cache_dir=TOOLS / "cache", show_progress=False)


if __name__ == "__main__":
    asyncio.run(_install_package(*sys.argv[1:]))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
