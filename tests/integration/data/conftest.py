"""Fixtures for a release with a default StorageClass, and for an operator's CRD."""

import pytest

from tests.integration.data.manifests import OPERATOR_GROUP, OPERATOR_KIND
from tests.support.objects import make_crd


@pytest.fixture
def release(release, default_class):
    """A release with an empty config, in a cluster that has a default StorageClass."""
    return release


@pytest.fixture
def operator_crd(cluster):
    """Create the CRD of `make_custom_resource`, which serves `v1` and `v1beta1`."""
    crd = make_crd(OPERATOR_KIND, OPERATOR_GROUP)
    versions = crd["spec"]["versions"]
    versions.append(versions[0] | {"name": "v1beta1", "storage": False})
    cluster.create(crd)
    cluster.wait_for_crds()
