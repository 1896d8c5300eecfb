"""Determining Helm's version."""

import pytest

from postrender.helm.version import HelmVersion


@pytest.mark.parametrize(
    ("text", "is_helm_3", "is_supported"),
    [
        ("v3.9.4+gdbc6d8e", True, False),
        ("v3.13.0+g825e86f", True, True),
        ("v4.0.0-rc.1", False, True),
        ("unknown", False, False),
    ],
)
def test_version_text_is_parsed(text, is_helm_3, is_supported):
    version = HelmVersion.parse(text)
    assert (version.is_helm_3, version.is_supported) == (is_helm_3, is_supported)
    assert str(version) == text


def test_major_version_is_inferred_from_settings():
    assert HelmVersion.from_settings({"HELM_PLUGINS": "/plugins"}).is_helm_3
    assert not HelmVersion.from_settings({"HELM_CONTENT_CACHE": "/cache"}).is_helm_3
