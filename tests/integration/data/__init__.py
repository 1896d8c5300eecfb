"""Tests of the promise that no command loses data unless the user names it."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.assertions", f"{__name__}.faults")
