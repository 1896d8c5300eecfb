"""Fixtures that several integration test modules share."""

import pytest

from tests.support.simulated_node import start_pods


@pytest.fixture
def deploy(release, default_class):
    """A function that installs or upgrades objects, starts their pods, and returns stderr."""

    def deploy_objects(*items, flags=()):
        result = release.set_objects(*items).run("upgrade", "--install", *flags)
        start_pods(release.cluster, release.namespace)
        return result.stderr

    return deploy_objects
