"""Helpers for the tests that render against a deployed release."""

from postrender.kubernetes.manifest.stream import ManifestStream

SALTED_CONFIG = "configHash: {salt: sixteen-characters}"


def make_stream(items):
    (stream := ManifestStream(b"")).insert(items)
    return stream
