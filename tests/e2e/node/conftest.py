"""Fixtures for tests with running pods.

`cluster` is the node here, so `namespace`, `release` and `gateway` use the node too.
"""

import pytest

from tests.support.node.client import start_node
from tests.support.node.requirements import require_node


@pytest.fixture(scope="session")
def _running_node():
    require_node()
    with start_node() as node:
        yield node


@pytest.fixture
def node(_running_node, monkeypatch):
    """The test process's one node, which is reset after each test."""
    monkeypatch.setenv("KUBECONFIG", str(_running_node.kubeconfig))
    driver_log = _running_node.state.logs / "csi.log"
    log_offset = len(driver_log.read_text())
    yield _running_node
    # pytest shows this output if the test has failed.
    print(*_running_node.list_events(), driver_log.read_text()[log_offset:], sep="\n")
    _running_node.reset()


@pytest.fixture
def cluster(node):
    return node
