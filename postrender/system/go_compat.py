"""Text formats of Go's standard library that Helm, Argo CD and CSI drivers accept."""

import re
from collections.abc import Mapping

_BOOLEANS = {
    **dict.fromkeys(("true", "True", "TRUE", "t", "T", "1"), True),
    **dict.fromkeys(("false", "False", "FALSE", "f", "F", "0"), False),
}
# `${NAME}`, a `${` that is never closed, a special parameter such as `$1`, and `$NAME`.
_VARIABLE = r"(?a)\$(?:\{([^}]*)\}|\{|([-*#$@!?\d]|\w+))"
_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_DURATION_TERM = r"(\d+\.?\d*|\.\d+)(h|ms|m|s|us|µs|ns)"


def parse_go_bool(text: str) -> bool | None:
    """Parse `text` as `strconv.ParseBool` does. Return None if it is not a boolean."""
    return _BOOLEANS.get(text)


def parse_go_duration(text: str) -> float | None:
    """Parse `text` into seconds as `time.ParseDuration` does, but without a sign.

    Return None if it is not a duration.
    """
    if text != "0" and not re.fullmatch(f"(?:{_DURATION_TERM})+", text):
        return None
    terms = re.findall(_DURATION_TERM, text)
    return sum(float(number) * _SECONDS_PER_UNIT[unit] for number, unit in terms)


def expand_variables(text: str, variables: Mapping[str, str]) -> str:
    """Substitute `variables` into `text` as `os.Expand` does. An unknown variable is empty."""
    return re.sub(_VARIABLE, lambda match: variables.get(match[1] or match[2], ""), text)
