"""Determines a document's kind without parsing it, where the result is unambiguous.

That requires a block mapping whose keys are unquoted identifiers in the first column. A quoted
scalar or a flow collection can contain a line that resembles such a key, but cannot hide a real
one. So a single `kind` line is either the real kind or a false match in a document without a kind.
"""

import re

_TOP_LEVEL_LINE = re.compile(rb"\n(?=[^ \r\n#])(?!-\s)([A-Za-z]\w*(?=:\s))?")
_COMMENTS = rb"(?:\s+#[^\n]*(?![^\n]))*\s*"
_PREAMBLE = re.compile(rb"(?:---)?" + _COMMENTS)
_KIND_ENTRY = re.compile(rb"\nkind: +([\"']?)([A-Z]\w*)\1" + _COMMENTS)
_CORE_API_VERSION_ENTRY = re.compile(rb"\napiVersion: v1\r?\n\w")
_HEADER_KEYS = (b"apiVersion", b"kind", b"metadata")
_UNICODE_LINE_BREAKS = ("\x85".encode(), "\u2028".encode(), "\u2029".encode())


def scan_header(raw: bytes) -> tuple[str, bool, int] | None:
    """Scan the document `raw`. Return None if it needs a parse.

    Otherwise return its kind ("" for none), whether its API version is certainly `v1`, and the
    size of the prefix that contains `apiVersion`, `kind` and `metadata`.
    """
    if _has_unusual_line_breaks(raw):
        return None
    text = raw if raw.startswith(b"---") else b"\n" + raw
    keys, offsets = [], []
    for line in _TOP_LEVEL_LINE.finditer(text):
        if line[1] is None or line[1] == b"items":
            return None
        keys.append(line[1])
        offsets.append(line.start())
    offsets.append(len(text))
    if not _PREAMBLE.fullmatch(text, 0, offsets[0]):
        return None
    if b"kind" not in keys:
        return "", False, 0
    kind_index = keys.index(b"kind")
    kind_match = _KIND_ENTRY.fullmatch(text, offsets[kind_index], offsets[kind_index + 1])
    if not kind_match or keys.count(b"kind") > 1:
        return None
    is_core = keys.count(b"apiVersion") == 1 and bool(
        _CORE_API_VERSION_ENTRY.match(text, offsets[keys.index(b"apiVersion")])
    )
    last_header_index = max(index for index, key in enumerate(keys) if key in _HEADER_KEYS)
    header_size = offsets[last_header_index + 1] + 1 - (len(text) - len(raw))
    return kind_match[2].decode(), is_core, header_size


def _has_unusual_line_breaks(raw: bytes) -> bool:
    if b"\r" in raw and raw.count(b"\r") != raw.count(b"\r\n"):
        return True
    # Searching for one byte is many times faster than searching for a sequence.
    return any(line_break[-1:] in raw and line_break in raw for line_break in _UNICODE_LINE_BREAKS)
