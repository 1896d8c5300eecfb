"""The JSON that Helm sends for a resource."""

import pytest

from postrender.helm.apply_strategy import to_api_object
from postrender.kubernetes.manifest.stream import ManifestStream


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("0750", 488), ("0o17", 15), ("0x1F", 31), ("089", 89), ("1_000", 1000), ("1e3", 1000)],
        *[("4.10", 4.1), ("on", True), ("N", False), ("'on'", "on"), ("22:30", "22:30")],
        *[("2031-05-06", "2031-05-06"), ("{on: 1, 2: a}", {"true": 1, "2": "a"})],
    ],
)
def test_scalars_are_resolved_as_in_helm(text, value):
    (resource,) = ManifestStream(
        f"apiVersion: v1\nkind: A\nmetadata: {{}}\na: {text}".encode()
    ).iter_resources()
    actual = to_api_object(resource, "apps")["a"].value
    assert (actual, type(actual)) == (value, type(value))
