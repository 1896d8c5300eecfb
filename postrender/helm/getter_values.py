"""Reads the files that getter plugins supply (`-f secrets://...`), and treats them as secret."""

import os
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from tempfile import TemporaryFile

from postrender.errors import Error
from postrender.helm.environment import HelmEnvironment
from postrender.helm.stderr_relay import start_process
from postrender.kubernetes.redaction import iter_scalars
from postrender.system import redaction
from postrender.yaml_io.data import Data
from postrender.yaml_io.parser import load_data

_READ_FILE_CHART = os.path.join(os.path.dirname(__file__), "charts", "read-file")
_PLUGIN_URL = re.compile(r"(?i)(?!(?:https?|oci):)[a-z][a-z0-9+.-]*://")
_CONTENT = re.compile(rb'(?m)^content: "(.*)"$')

_values_files: list[bytes] = []  # process-wide, as the redactor is


def is_plugin_url(path: str) -> bool:
    """Return whether `path` is a URL that Helm can read only through a getter plugin."""
    return bool(_PLUGIN_URL.match(path))


def fetch_file(url: str, helm: HelmEnvironment, *, is_values_file: bool) -> bytes:
    """Return the content of `url` from one run of `helm`, and register it for redaction.

    With `is_values_file`, each value in it is secret. Otherwise, the content is one value.
    """
    # A path from --set-file has the user's escapes, and one from --values has none.
    escaped_url = url.replace("\\", "\\\\") if is_values_file else url
    argv = [helm.executable, "template", _READ_FILE_CHART, f"--set-file=content={escaped_url}"]
    with TemporaryFile() as stdout, start_process(argv, helm.environment, stdout, None) as process:
        try:
            exit_code = process.wait()
        finally:
            process.kill()
        stdout.seek(0)
        match = _CONTENT.search(stdout.read())
    if exit_code or not match:
        raise Error(f"Helm cannot read {url}; `helm plugin list` shows the installed getters")
    content = b64decode(match[1])
    if is_values_file:
        _values_files.append(content)
        redaction.register_values(lambda: iter_scalars(_parse_documents(content)))
    else:
        redaction.register_values(lambda: [content.decode(errors="replace")])
    return content


def register_stored_values(values: Data) -> None:
    """Register those of a revision's `values` whose keys a fetched values file sets.

    They are the previous contents of that file, which a diff would show as the old side.
    """

    def iter_values() -> Iterator[str]:
        for document in (*_parse_documents(content) for content in _values_files):
            yield from _iter_counterparts(document, values)

    redaction.register_values(iter_values)


def _iter_counterparts(fetched: Data, stored: Data) -> Iterator[str]:
    if isinstance(fetched, dict) and isinstance(stored, dict):
        for key in fetched:
            yield from _iter_counterparts(fetched[key], stored.get(key))
    else:
        yield from iter_scalars(stored)


@cache
def _parse_documents(content: bytes) -> list[Data]:
    """Parse the documents in `content`. Omit an invalid one, which Helm reports."""
    documents = []
    for text in re.split(rb"(?m)^(?=---(?!\S))", content):
        with suppress(Error):
            documents.append(load_data(text))
    return [document for document in documents if isinstance(document, dict)]
