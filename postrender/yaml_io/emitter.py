"""Serializes data as text that all YAML parsers interpret in the same way."""

import re
from collections.abc import Iterator
lazy import json

import yaml

from postrender.yaml_io.data import (
    FALSE_WORDS,
    TRUE_WORDS,
    Data,
    PlainKey,
    QuotedString,
    get_scalar_text,
)

# Parsers disagree about numbers, dates and `=`, so only identifier-like strings are unquoted.
_SAFE_UNQUOTED = re.compile(r"(?:--)?[A-Za-z/][\w./=-]*", re.ASCII)
_RESERVED_WORDS = TRUE_WORDS | FALSE_WORDS | {"null"}


def emit_block(data: Data, *, literals: bool = True) -> str:
    """Serialize `data` in block style. With `literals`, multiline strings become `|` scalars."""
    return _emit_document(_iter_events(data, flow=False, literals=literals))


def emit_flow(data: Data) -> str:
    """Serialize `data` on one line. Every string is quoted, so a JSON document remains JSON."""
    return _emit_document(_iter_events([data], flow=True, literals=False)).rstrip()[1:-1]


def emit_json(data: Data) -> str:
    """Serialize `data`, which must contain no `PlainScalar`, as indented JSON."""
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def _emit_document(events: Iterator[yaml.Event]) -> str:
    start_events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent()]
    end_events = [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    document = [*start_events, *events, *end_events]
    return str(yaml.emit(document, Dumper=yaml.CBaseDumper, width=-1, allow_unicode=True))


def _iter_events(data: Data, *, flow: bool, literals: bool) -> Iterator[yaml.Event]:
    if isinstance(data, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=flow)
        for key, value in data.items():
            yield from _iter_events(key, flow=flow, literals=False)
            yield from _iter_events(value, flow=flow, literals=literals)
        yield yaml.MappingEndEvent()
    elif isinstance(data, list):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=flow)
        for item in data:
            yield from _iter_events(item, flow=flow, literals=literals)
        yield yaml.SequenceEndEvent()
    elif isinstance(data, str) and not isinstance(data, PlainKey):
        style = '"' if flow else _choose_style(data, literals)
        yield yaml.ScalarEvent(None, None, (True, True), str(data), style=style)
    else:
        yield yaml.ScalarEvent(None, None, (True, True), str(get_scalar_text(data) or "null"))


def _choose_style(text: str, literals: bool) -> str | None:
    if isinstance(text, QuotedString):
        return text.quote if text.isprintable() else '"'
    if _SAFE_UNQUOTED.fullmatch(text) and text.lower() not in _RESERVED_WORDS:
        return None
    return "|" if literals and _can_use_literal_style(text) else '"'


def _can_use_literal_style(text: str) -> bool:
    # Leading or trailing whitespace needs indicators whose meaning depends on the adjacent lines.
    return "\n" in text and text == text.strip() + "\n" and text.replace("\n", "").isprintable()
