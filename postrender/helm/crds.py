"""Reads the files in a chart's crds/ directory, which Helm does not pass to a post-renderer."""

import re

from postrender.helm.client import HelmClient
from postrender.helm.command import CHART_SOURCE_FLAGS, HelmCommand
from postrender.kubernetes.manifest.stream import ManifestStream

# At the start of a line: a top-level key, a document separator, or a JSON document.
_TOP_LEVEL_TOKEN = rb"(?m)^(?:\w+:|---|\{)"


def read_crds(helm: HelmClient, command: HelmCommand) -> ManifestStream:
    """Return the CRDs of the chart that `command` deploys, by running `helm show crds`."""
    flags = command.select_flags(*CHART_SOURCE_FLAGS).to_argv()
    output = helm.query("show", "crds", *flags, "--", command.operands[-1])
    return ManifestStream(_insert_separators(output), "the chart's CRDs,")


def _insert_separators(output: bytes) -> bytes:
    """Insert `---` between the files in `output`, which Helm 3 concatenates without one.

    A file starts at a repeated top-level key, or at an opening brace.
    """
    seen_keys: set[bytes] = set()

    def replace_token(match: re.Match[bytes]) -> bytes:
        token = match[0]
        if token == b"---":
            seen_keys.clear()
            return token
        if starts_file := token in seen_keys or token == b"{":
            seen_keys.clear()
        seen_keys.add(token)
        return b"---\n" + token if starts_file else token

    return re.sub(_TOP_LEVEL_TOKEN, replace_token, output)
