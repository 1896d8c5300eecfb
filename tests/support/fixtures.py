"""Fixtures for Helm, the test cluster and a release."""

import os

import pytest

from tests.support.cluster import start_cluster
from tests.support.gateway import start_gateway
from tests.support.helm import HELM_NAMES, Helm
from tests.support.process import write_files
from tests.support.release import Release
from tests.support.simulated_node import DEFAULT_CLASS
from tests.support.tools import ROOT, require_tool


@pytest.fixture(scope="session", params=HELM_NAMES)
def helm(request, tmp_path_factory):
    """Each Helm version, with the plugin installed."""
    helm = Helm(request.param, tmp_path_factory.mktemp(request.param))
    helm("plugin", "install", ROOT, env={"STORAGEGEN_RENDERER": "1"})
    return helm


@pytest.fixture(scope="session")
def _running_cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(_running_cluster, monkeypatch):
    """The session's cluster. Its cluster-scoped objects are deleted after each test."""
    monkeypatch.setenv("KUBECONFIG", str(_running_cluster.kubeconfig))
    yield _running_cluster
    _running_cluster.delete_cluster_scoped_objects()


@pytest.fixture
def namespace(cluster):
    """The name of a new namespace."""
    return cluster.create_namespace()


@pytest.fixture
def default_class(cluster):
    """Create the default StorageClass `standard`, which allows expansion."""
    cluster.call_api("POST", "storageclasses", body=DEFAULT_CLASS)


@pytest.fixture
def gateway(cluster):
    """A proxy in front of the API server, for fault injection."""
    with start_gateway(cluster) as gateway:
        yield gateway


@pytest.fixture
def release(helm, cluster, namespace, tmp_path):
    """A release with an empty config and no chart yet."""
    release = Release(helm, cluster, namespace, tmp_path)
    release.configure("")
    return release


@pytest.fixture
def kubectl_shim(tmp_path):
    """A function that installs a shell script as kubectl, and returns the environment to use it.

    In the script, `$real` is the path of the real kubectl.
    """

    def install_shim(script):
        header = f"#!/bin/sh\nreal='{require_tool('kubectl')}'\n"
        directory = write_files(tmp_path / "shim", {"kubectl": header + script})
        (directory / "kubectl").chmod(0o755)
        return {"PATH": f"{directory}{os.pathsep}{os.environ['PATH']}"}

    return install_shim
