"""The source text of one YAML document, which is parsed on demand."""

import re
from collections.abc import Callable
from functools import cached_property

from postrender.errors import Error
from postrender.yaml_io.data import Data
from postrender.yaml_io.nodes import YamlError
from postrender.yaml_io.offset_index import OffsetIndex
from postrender.yaml_io.parser import (
    UNKNOWN_ANCHOR_MESSAGE,
    UnknownAnchorError,
    load_data,
    load_with_offset_index,
)

FILENAME_ANNOTATION = "postrenderer.helm.sh/postrender-filename"
_HELM_3_SOURCE = rb"\n# Source: ([^\r\n]*)"
_HELM_4_SOURCE = FILENAME_ANNOTATION.encode() + rb"""["']?: +["']?([^\r\n"',}]*)"""
_SPLIT_LIST_MESSAGE = (
    f"{UNKNOWN_ANCHOR_MESSAGE}. Helm 4 splits a List into documents before it runs a "
    "post-renderer, so the items cannot share an anchor; repeat the value in each item"
)
_MAX_EAGER_BODY_BYTES = 2000  # A body this small is cheaper to parse together with its header.


class SourceText:
    """The bytes, the parsed data and the location of a document."""

    is_core = False  # true if the header scan proves that the object is in the core API group
    _offset_index: OffsetIndex | None = None

    def __init__(self, raw: bytes, format_line: Callable[[int], str]) -> None:
        """Wrap `raw`. `format_line` formats a line number of `raw` as a location in the stream."""
        self.raw = raw
        self._format_line = format_line
        self._header_size = len(raw)

    @cached_property
    def data(self) -> Data:
        try:
            data, self._offset_index = load_with_offset_index(self._decode_text())
        except YamlError as error:
            # Helm 4 parses the chart's output first, so the anchor existed before it split it.
            is_split = type(error) is UnknownAnchorError and re.search(_HELM_4_SOURCE, self.raw)
            message = _SPLIT_LIST_MESSAGE if is_split else error
            raise Error(f"{self.format_location(error.line)}: {message}") from None
        return data

    @cached_property
    def source(self) -> str:
        """The path of the chart template, or "" if Helm does not provide it."""
        match = re.search(_HELM_3_SOURCE, self.raw) or re.search(_HELM_4_SOURCE, self.raw)
        return match[1].decode(errors="replace").strip() if match else ""

    def parse_header(self) -> Data:
        """Return at least `apiVersion`, `kind` and `metadata`, skipping a large body."""
        has_large_body = len(self.raw) - self._header_size > _MAX_EAGER_BODY_BYTES
        # The body of a workload is almost always needed later.
        if has_large_body and b" containers:\n" not in self.raw:
            try:
                return load_data(self.raw[: self._header_size])
            except YamlError:
                pass  # The header ends inside a quoted scalar or a flow collection.
        return self.data

    def format_location(self, line: int = 1) -> str:
        """Format the stream location of `line` of this document, with the chart template."""
        origin = f", from {self.source}" if self.source else ""
        return self._format_line(line) + origin

    def serialize(self) -> bytes:
        """Return the document's bytes. A subclass that tracks edits applies them."""
        return self.raw

    def _decode_text(self) -> str:
        try:
            text = self.raw.decode()
        except UnicodeDecodeError as error:
            location = self.format_location(self.raw.count(b"\n", 0, error.start) + 1)
            raise Error(f"{location}: not UTF-8 text; convert the input to UTF-8") from None
        # Kubernetes adds a missing final newline, which becomes part of a `|` scalar.
        return text if text.endswith("\n") else text + "\n"
