"""Formats the structural diff of two objects as redacted lines.

The context lines are keys only, so no unchanged value is printed.
"""

from collections.abc import Iterator

from postrender.kubernetes.redaction import mask_secrets, redact_data, redact_key
from postrender.system.redaction import redact_value
from postrender.yaml_io.data import Data
from postrender.yaml_io.emitter import emit_block
from postrender.yaml_io.structural_diff import (
    Difference,
    DiffPath,
    ListDifference,
    ListItem,
    align_sequences,
    iter_differences,
)

_INDENT = "  "


def format_diff(before: Data, after: Data) -> list[str]:
    """Return the diff from `before` to `after`, either of which is None for no object.

    Each line starts with `+`, `-` or a space.
    """
    if before == after:
        return []
    lines: list[str] = []
    previous_parent: DiffPath = ()
    for difference in iter_differences(mask_secrets(before or {}), mask_secrets(after or {})):
        is_list = isinstance(difference, ListDifference)
        parent = difference.path if is_list else difference.path[:-1]
        lines += _format_headings(parent, previous_parent)
        lines += _format_difference(difference, _INDENT * len(parent))
        previous_parent = parent
    return lines


def _format_headings(path: DiffPath, previous_path: DiffPath) -> Iterator[str]:
    """Yield a context line for each segment of `path` that `previous_path` does not share."""
    for depth, segment in enumerate(path):
        if path[: depth + 1] == previous_path[: depth + 1]:
            continue
        if isinstance(segment, ListItem):
            heading = f"- # {redact_value(segment.name) or segment.index}"
        else:
            heading = f"{redact_key(segment)}:"
        yield f"  {_INDENT * depth}{heading}"


def _format_difference(difference: Difference, indent: str) -> Iterator[str]:
    if isinstance(difference, ListDifference):
        for sign, items in ("-", difference.removed_items), ("+", difference.added_items):
            if items:
                yield from _format_block(sign, items, indent)
        return
    key = difference.path[-1]
    if _is_multiline_text(difference.old) and _is_multiline_text(difference.new):
        yield f"  {indent}{redact_key(str(key))}: |"
        yield from _format_text_diff(difference.old, difference.new, indent + _INDENT)
        return
    for sign, value in ("-", difference.old), ("+", difference.new):
        if value is not None:
            yield from _format_block(sign, {key: value}, indent)


def _format_text_diff(before: str, after: str, indent: str) -> Iterator[str]:
    old_lines, new_lines = (text.removesuffix("\n").split("\n") for text in (before, after))
    for old_range, new_range in align_sequences(old_lines, new_lines):
        removed_lines = old_lines[old_range.start : old_range.stop]
        added_lines = new_lines[new_range.start : new_range.stop]
        if removed_lines != added_lines:
            yield f"  {indent}# line {new_range.start + 1}"
            yield from (f"- {indent}{redact_value(line)}" for line in removed_lines)
            yield from (f"+ {indent}{redact_value(line)}" for line in added_lines)
    if before.endswith("\n") != after.endswith("\n"):
        sign = "+" if after.endswith("\n") else "-"
        yield f"{sign} {indent}(a line break at the end)"


def _format_block(sign: str, data: Data, indent: str) -> Iterator[str]:
    text = emit_block(redact_data(data))
    return (f"{sign} {indent}{line}" for line in text.splitlines())


def _is_multiline_text(value: Data) -> bool:
    return isinstance(value, str) and "\n" in value.strip()
