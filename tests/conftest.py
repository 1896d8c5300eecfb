"""Hypothesis profiles and environment isolation for every test."""

import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from postrender.system.redaction import reset_registry

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=20)
settings.load_profile("seeded")

_ISOLATED_VARIABLE_PREFIXES = ("STORAGEGEN_", "HELM_", "KUBE", "ARGOCD_", "NO_COLOR")


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    """Keep tests away from the user's cluster, Helm directories and caches."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_ISOLATED_VARIABLE_PREFIXES) and name != "STORAGEGEN_CORPUS":
                patch.delenv(name)
        for name in ("HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "XDG_CACHE_HOME"):
            patch.setenv(name, str(home / name.lower()))
        patch.setenv("KUBECACHEDIR", str(home / "kube"))
        patch.setenv("KUBECONFIG", str(home / "no-kubeconfig"))
        patch.setenv("STORAGEGEN_PYTHON", sys.executable)
        patch.setenv("STORAGEGEN_LEASE_SECONDS", "2")
        yield


@pytest.fixture(autouse=True)
def _isolated_redactor():
    """Keep the Secrets of one test from being redacted in the output of the next."""
    reset_registry()
