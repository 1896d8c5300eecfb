"""Restores the scalars that Helm 4 alters before it passes them to any post-renderer.

Helm 4 parses and re-serializes the chart's output, with these effects:

- Text at the end of a document loses its last line break.
- Folded text gains a blank line ahead of each more-indented line, or has lines joined.
- Text with the `keep` chomping indicator can gain trailing blank lines.
- A null in a flow mapping becomes ''.

The relayed stream does not show which of these the chart intended, so the original values come
from a reference render, which has no post-renderer. They are written in scalar styles that Helm's
second serialization, after the post-renderer, does not alter.

A release that is already deployed with altered text keeps it, since a correction would restart pods
or change a password. An annotation records for the next upgrade that the difference is deliberate.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import zip_longest
from operator import getitem
from typing import NamedTuple

from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.source_text import FILENAME_ANNOTATION
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.yaml_io.data import Data, FieldPath
from postrender.yaml_io.fields import Field

_PRESERVED_ANNOTATION = "storagegen/kept-line-breaks"

# A folded scalar with an indentation or `keep` indicator, or a line indented beyond its first.
_UNSTABLE_FOLDED = re.compile(rb" >(?:[+\d]|-?(?: #.*)?\n( +)\S.*\n(?:\1\S.*\n|\n)*\1[ \t])")
_KEEP_LITERAL_HEADER = re.compile(rb" \|\d?\+")
_STRIP_HEADER = re.compile(rb" [|>]\d?-(?: #.*)?$")
_EMPTY_STRING_IN_FLOW = re.compile(rb": ''[,}]")
_CLOSING_QUOTE = re.compile(rb'"(?: #.*)?$')
_ESCAPE_SEQUENCE = re.compile(rb'\\[^"\\]')  # Helm quotes a block that has tabs or trailing spaces
_SINGLE_TOKEN = re.compile(r"[\w+/=.:-]+", re.ASCII)


class PreviousRevision(NamedTuple):
    """The revision that an upgrade replaces."""

    manifest: bytes = b""
    has_values: bool = False  # user-supplied values, which Helm may reuse
    # Whether storagegen deployed it. If not, another post-renderer may have left its text altered.
    is_managed: bool = False


class AffectedResources:
    """The resources in `source`, a post-renderer's input, whose scalars Helm 4 may have altered."""

    def __init__(self, source: bytes) -> None:
        self._stream = ManifestStream(source)
        self._resources = [
            resource
            for resource in self._stream.iter_resources()
            if _is_affected(resource.document.raw)
        ]
        self.newly_preserved: list[str] = []  # the resources that `restore` was first to annotate

    def __bool__(self) -> bool:
        return bool(self._resources)

    def are_covered_by(self, reference: ManifestStream) -> bool:
        """Return whether `reference` has every resource, with equal text apart from whitespace."""
        pairs = list(self._match_resources(reference))
        return len(pairs) == len(self._resources) and all(
            relayed.split() == original.split()
            for resource, counterpart in pairs
            for _, relayed, original in _iter_altered_strings(resource, counterpart)
        )

    def list_missing(self, reference: ManifestStream) -> list[str]:
        """List the resources that `reference` lacks, except hooks, whose names are often random."""
        matched = {resource for resource, _ in self._match_resources(reference)}
        return [
            str(resource)
            for resource in self._resources
            if not (resource in matched or resource.is_hook)
        ]

    def restore(self, reference: ManifestStream, previous: PreviousRevision) -> bytes:
        """Return the whole stream with the scalars of `reference`.

        Preserve altered text with which the revision `previous` is already deployed.
        """
        deployed_resources = dict(self._match_resources(ManifestStream(previous.manifest)))
        for resource, counterpart in self._match_resources(reference):
            deployed = deployed_resources.get(resource)
            was_annotated = bool(deployed and _get_annotation(deployed).as_str())
            may_be_altered = was_annotated or not previous.is_managed
            _restore_strings(resource, counterpart, deployed if may_be_altered else None)
            _restore_nulls(resource, counterpart)
            if _get_annotation(resource).as_str() and not was_annotated:
                self.newly_preserved.append(str(resource))
        return b"".join(self._stream.serialize())

    def _match_resources(self, stream: ManifestStream) -> Iterator[tuple[Resource, Resource]]:
        """Pair each affected resource with the same-name resource in `stream`, if there is one."""
        kinds = {resource.kind for resource in self._resources}
        counterparts = {
            (str(resource), resource.is_hook): resource for resource in stream.iter_resources(kinds)
        }
        for resource in self._resources:
            if counterpart := counterparts.get((str(resource), resource.is_hook)):
                yield resource, counterpart


def _restore_strings(resource: Resource, reference: Resource, deployed: Resource | None) -> None:
    """Copy the strings of `reference` to `resource`, except those that `deployed` has altered."""
    for path, relayed, original in _iter_altered_strings(resource, reference):
        text = _restore_line_breaks(relayed, original)
        if deployed and text != relayed:
            deployed_text = _get_string(deployed.data, path)
            if deployed_text != text and deployed_text in (relayed, _simulate_refolding(relayed)):
                text = deployed_text
                _get_annotation(resource).set("true")
        Field(resource, path).set(text)


def _restore_nulls(resource: Resource, reference: Resource) -> None:
    if _EMPTY_STRING_IN_FLOW.search(resource.document.raw):
        for path, relayed, original in _diff_strings(resource.original, reference.data, ()):
            if relayed == "" and original is None:
                Field(resource, path).set(None)


def _restore_line_breaks(relayed: str, original: str) -> str:
    """Return the text of `relayed` with the line breaks of `original`."""
    if not original:
        return relayed
    if relayed.split() == original.split():
        return original
    # Part of the text is nondeterministic, so only the line breaks can be copied.
    body, original_body = relayed.rstrip("\n"), original.rstrip("\n")
    parts, original_parts = (re.split(r"(\n+)(?=[ \t])", text) for text in (body, original_body))
    if len(parts) == len(original_parts):
        parts[1::2] = [
            original_breaks if breaks == original_breaks + "\n" else breaks
            for breaks, original_breaks in zip(parts[1::2], original_parts[1::2], strict=True)
        ]
    return "".join(parts) + original[len(original_body) :]


def _simulate_refolding(text: str) -> str:
    """Return the folded scalar `text` as Helm's second serialization leaves it."""
    return re.sub(r"(?m)^\S.*\n(?=\n*[ \t])", r"\g<0>\n", text)


def _get_annotation(resource: Resource) -> Field:
    return resource["metadata"]["annotations"][_PRESERVED_ANNOTATION]


def _get_string(data: Data, path: FieldPath) -> str:
    """Return the string at `path` in `data`, or "" if there is none."""
    with suppress(LookupError, TypeError):
        if isinstance(text := reduce(getitem, path, data), str):
            return text
    return ""


def _iter_altered_strings(
    resource: Resource, reference: Resource
) -> Iterator[tuple[FieldPath, str, str]]:
    """Yield the path, relayed text and original text of each string that Helm may have altered.

    A single token, such as a random password, can be altered only at the end of the document.
    """
    last_line = _split_chart_lines(resource.document.raw)[-1]
    for path, relayed, original in _diff_strings(resource.original, reference.data, ()):
        is_null = original is None and not relayed
        if not is_null and (not _SINGLE_TOKEN.fullmatch(relayed) or relayed.encode() in last_line):
            yield path, relayed, original if isinstance(original, str) else ""


def _diff_strings(
    relayed: Data, original: Data, path: FieldPath
) -> Iterator[tuple[FieldPath, str, Data]]:
    """Yield each string in `relayed` that differs from `original`, where a missing value is ""."""
    if isinstance(relayed, dict):
        mapping = original if isinstance(original, dict) else {}
        for key in relayed.keys() - {FILENAME_ANNOTATION}:
            yield from _diff_strings(relayed[key], mapping.get(key, ""), (*path, key))
    elif isinstance(relayed, list):
        items = original[: len(relayed)] if isinstance(original, list) else []
        for index, (item, original_item) in enumerate(zip_longest(relayed, items, fillvalue="")):
            yield from _diff_strings(item, original_item, (*path, index))
    elif isinstance(relayed, str) and relayed != original:
        yield path, relayed, original


def _is_affected(document: bytes) -> bool:
    patterns = (_UNSTABLE_FOLDED, _KEEP_LITERAL_HEADER, _EMPTY_STRING_IN_FLOW)
    return any(pattern.search(document) for pattern in patterns) or _has_stripped_ending(document)


def _has_stripped_ending(document: bytes) -> bool:
    """Return whether `document` ends in a scalar that may have lost its last line break."""
    lines = _split_chart_lines(document)
    if _CLOSING_QUOTE.search(lines[-1]) and _ESCAPE_SEQUENCE.search(lines[-1]):
        return True
    min_indent = len(document)
    for line in filter(None, reversed(lines)):
        if (indent := len(line) - len(line.lstrip(b" "))) < min_indent:
            if _STRIP_HEADER.search(line):
                return True
            min_indent = indent
    return False


def _split_chart_lines(document: bytes) -> list[bytes]:
    """Return the lines of `document`, without the filename annotation that Helm appends."""
    lines = document.rstrip().split(b"\n")
    if lines[-1].lstrip().startswith(FILENAME_ANNOTATION.encode()):
        del lines[-2 if lines[-2].strip() == b"annotations:" else -1 :]
    return lines
