"""The data model of parsed YAML: dicts, lists, strings, None and `PlainScalar`."""

lazy from typing import Any  # An eager import would add 10% to the time of a small render.

type Data = Any
type FieldPath = tuple[str | int, ...]

TRUE_WORDS = frozenset({"true", "yes", "y", "on"})
FALSE_WORDS = frozenset({"false", "no", "n", "off"})


class PlainScalar:
    """An unquoted number or boolean. It keeps its text, so `0750` and `4.10` are not normalized."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (PlainScalar, int)) and self.text == get_scalar_text(other)

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"PlainScalar({self.text!r})"


class PlainKey(str):
    """An unquoted key such as `on`. It must stay unquoted, because Helm parses it as `true`."""

    __slots__ = ()


class QuotedString(str):
    """A string that is emitted in double quotes even if it needs none."""

    __slots__ = ()
    quote = '"'


class SingleQuotedString(QuotedString):
    """A string that is emitted in single quotes even if it needs none."""

    __slots__ = ()
    quote = "'"


def get_scalar_text(scalar: Data) -> str:
    """Return the text of `scalar`. Null is the empty string, as in Kubernetes' string maps."""
    if isinstance(scalar, str):
        return scalar
    if isinstance(scalar, PlainScalar):
        return scalar.text
    return "" if scalar is None else str(scalar).lower()


def format_path(path: FieldPath) -> str:
    """Format `path` as in `spec.containers[0].image`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)[1:]


def drop_empty_values(mapping: dict[str, Data]) -> dict[str, Data]:
    """Return a copy of `mapping` without its null and empty top-level values."""
    return {key: value for key, value in mapping.items() if value not in (None, "", {}, [])}


def prune_empty(data: Data) -> Data:
    """Recursively remove nulls and empty collections from `data`; to Kubernetes they are unset."""
    if isinstance(data, dict):
        entries = ((key, prune_empty(value)) for key, value in data.items())
        return {key: value for key, value in entries if value is not None} or None
    return (list(map(prune_empty, data)) or None) if isinstance(data, list) else data
