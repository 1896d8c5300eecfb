"""The fixture that all tests of checks use."""

import pytest

from tests.support.preflight import Scenario


@pytest.fixture
def scenario():
    return Scenario()
