"""Shifts the time that a chart's templates observe, since Helm has no option to set it.

In a custom time zone, the current time has a large offset and every other time has none. Calls of
`now` are rewritten to return that local time.
"""

import os
import re
import struct
import time

from postrender.system import limits

# It changes every field of a date and time. It is negative, so that no licence appears expired.
_SHIFT_SECONDS = -(400 * 86400 + 3661)
_SHIFT_DURATION_SECONDS = 90  # Argo CD's timeout for a render

# It contains no quote or comma, because it may be inserted into a quoted value or a --set flag.
_LOCAL_NOW = b"(now | date (print 20060102150405) | toDate (print 20060102150405))"

# Go's strings and comments. An unterminated one extends to the end, which keeps the scan linear.
_LITERAL = rb""" "(?:\\.|[^"\\])*"? | '(?:\\.|[^'\\])*'? | `[^`]*`? | /\*.*?(?:\*/|\Z) """
_ACTION = rb"(?sx) \{\{ (?: %s | [^}] | \}(?!\}) )*" % _LITERAL
_LITERAL_OR_NOW_CALL = rb"(?sx) (%s) | (?<![\w.$]) now \b" % _LITERAL
_NOW_WORD = re.compile(rb"now(?<!\wnow)\b")


def contains_now(content: bytes) -> bool:
    """Return whether `content` has the word `now`, without which it needs no rewriting."""
    return bool(_NOW_WORD.search(content))


def rewrite_now_calls(template: bytes) -> bytes:
    """Replace each call of `now` in `template` with one that returns the shifted time."""

    def rewrite_action(action: re.Match[bytes]) -> bytes:
        return re.sub(_LITERAL_OR_NOW_CALL, lambda match: match[1] or _LOCAL_NOW, action[0])

    return re.sub(_ACTION, rewrite_action, template) if contains_now(template) else template


def build_shifted_zone() -> bytes:
    """Return a time zone file (RFC 8536) in which the shift starts at the current time."""
    start = int(time.time())
    header = struct.Struct(">5s27x3I")  # the counts of transitions, types and abbreviation bytes
    transitions = struct.pack(">2q2B", start, start + _SHIFT_DURATION_SECONDS, 1, 0)
    types = struct.pack(">i2xi2x4s", 0, _SHIFT_SECONDS, b"UTC")
    return header.pack(b"TZif2", 0, 0, 0) + header.pack(b"TZif2", 2, 2, 4) + transitions + types


def is_utc(zone_path: str = "/etc/localtime") -> bool:
    """Return whether the time zone file `zone_path` is UTC, or is missing, which means UTC."""
    if not os.path.exists(zone_path):
        return True
    return limits.read_file(zone_path, limits.MAX_FILE_BYTES).endswith(b"\nUTC0\n")
