"""The forms in which a template, Helm or the API server may print a secret value."""

import json
import re
from base64 import b32encode, b64encode
from collections.abc import Iterator

# A longer value is a file, which charts copy only as text or in base64.
_MAX_CREDENTIAL_BYTES = 1024
_MAX_QUOTE_DEPTH = 3  # Helm's log quotes an error, which quotes a patch, which is JSON.
_URL_SAFE_ALPHABET = str.maketrans("+/", "-_")
_GO_ESCAPES = {"\a": r"\a", "\b": r"\b", "\f": r"\f", "\v": r"\v", '"': r"\"", "\\": r"\\"}


def iter_encodings(value: str) -> Iterator[str]:
    """Yield `value`, and its encodings that Helm's template functions and Go's errors produce."""
    raw = value.encode(errors="replace")
    encoded = encode_base64(value)
    yield from (value.strip(), encoded, *_iter_base64_fragments(raw))
    percent_text = re.sub(rb"[^\w.~-]", lambda match: b"%%%02X" % match[0][0], raw).decode()
    yield from (percent_text, percent_text.replace("%20", "+"))
    yield from (_escape_json(value), _escape_go_json(value))
    if len(raw) > _MAX_CREDENTIAL_BYTES:
        return
    yield from _collect_quoted_forms(value)
    yield from (text.translate(_URL_SAFE_ALPHABET) for text in _iter_base64_fragments(raw))
    yield from (encode_base64(encoded), b32encode(raw).decode(), raw.hex(), raw.hex().upper())
    yield from (" ".join(map(str, raw)), ", ".join(map(hex, raw)))  # a []byte under %v and %#v


def encode_base64(value: str) -> str:
    """Return `value` as the template function b64enc encodes it."""
    return b64encode(value.encode(errors="replace")).decode()


def _collect_quoted_forms(value: str) -> set[str]:
    """Return `value` as a chart may quote it, and as up to `_MAX_QUOTE_DEPTH` programs then do."""
    forms = {value, json.dumps(value)[1:-1], value.replace("'", "''")}
    new_forms = forms
    for _ in range(_MAX_QUOTE_DEPTH):
        escapers = (_escape_json, _escape_go_json, _escape_go_string)
        new_forms = {escape(text) for text in new_forms for escape in escapers} - forms
        forms = forms | new_forms
    return forms


def _escape_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _escape_go_json(text: str) -> str:
    return re.sub("[&<>]", lambda match: f"\\u{ord(match[0]):04x}", _escape_json(text))


def _escape_go_string(text: str) -> str:
    """Escape `text` as Go's %q does."""
    return "".join(
        _GO_ESCAPES.get(each) or (each if each.isprintable() else ascii(each)[1:-1])
        for each in text
    )


def _iter_base64_fragments(raw: bytes) -> Iterator[str]:
    """Yield, for each byte alignment, the base64 characters that depend only on `raw`.

    They match where `raw` is encoded as part of a longer text, as in `user:password | b64enc`.
    """
    for offset, start in enumerate((0, 2, 3)):
        yield b64encode(bytes(offset) + raw).decode()[start : (offset + len(raw)) * 8 // 6]
