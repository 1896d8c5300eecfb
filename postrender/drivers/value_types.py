"""The types of a driver's parameter values. Each has a description for errors and the docs."""

import re
from collections.abc import Sequence
lazy import json

from postrender.errors import suggest_name
from postrender.yaml_io.data import FALSE_WORDS, TRUE_WORDS
lazy from postrender.system.go_compat import parse_go_bool

MAX_INT32 = 2**31 - 1


class ValueType:
    """The values that a parameter accepts. This base class accepts any text."""

    description = "text"
    choices: Sequence[str] = ()

    def normalize(self, value: str) -> str | None:
        """Return the canonical form of `value`, or None if the driver would reject it."""
        return value

    def is_enabled(self, value: str) -> bool:
        """Return whether `value` enables the feature that the parameter controls."""
        return bool(value)

    def describe_mismatch(self, value: str) -> str:
        """Return the message for the rejected `value`, with the closest choice if one is close."""
        hint = suggest_name(value, list(self.choices))
        return f"must be {self.description}" + (f"; {hint}" if hint.endswith("?") else "")


class OneOf(ValueType):
    """One of the whitespace-separated `choices`, or an empty value."""

    def __init__(self, choices: str, *, ignore_case: bool = False) -> None:
        self.choices = choices.split()
        self.description = f"one of: {', '.join(self.choices)}"
        self._ignores_case = ignore_case

    def normalize(self, value: str) -> str | None:
        if self._ignores_case:
            matches = (choice for choice in self.choices if choice.lower() == value.lower())
            value = next(matches, value)
        return value if not value or value in self.choices else None


class Integer(ValueType):
    """A decimal integer from `minimum` to `maximum`, inclusive."""

    def __init__(self, minimum: int = 0, maximum: int = MAX_INT32) -> None:
        self._range = range(minimum, maximum + 1)
        if maximum != MAX_INT32:
            self.description = f"an integer from {minimum} to {maximum}"
        elif minimum:
            self.description = f"an integer of at least {minimum}"
        else:
            self.description = "a non-negative integer"

    def normalize(self, value: str) -> str | None:
        is_decimal = value.isascii() and value.isdigit() and len(value) <= len(str(MAX_INT32))
        return value if is_decimal and int(value) in self._range else None


class Matching(ValueType):
    """Text that fully matches the regular expression `pattern`."""

    def __init__(self, pattern: str, description: str) -> None:
        self._pattern = pattern
        self.description = description

    def normalize(self, value: str) -> str | None:
        return value if re.fullmatch(self._pattern, value) else None


class Json(ValueType):
    description = "JSON"

    def normalize(self, value: str) -> str | None:
        try:
            json.loads(value or "null")
        except ValueError, RecursionError:
            return None
        return value


class Boolean(ValueType):
    """A boolean that the driver parses with Go's `strconv.ParseBool`."""

    description = "true or false"

    def normalize(self, value: str) -> str | None:
        parsed = parse_go_bool(value)
        return None if parsed is None else str(parsed).lower()

    def is_enabled(self, value: str) -> bool:
        return parse_go_bool(value) is True


class LowercaseBoolean(Boolean):
    """A boolean that the driver compares with `true`, so `True` and `yes` must be normalized."""

    def normalize(self, value: str) -> str | None:
        word = value.lower()
        return str(word in TRUE_WORDS).lower() if word in TRUE_WORDS | FALSE_WORDS else None

    def is_enabled(self, value: str) -> bool:
        return value == "true"


TEXT = ValueType()
BOOLEAN = Boolean()
INTEGER = Integer()
JSON = Json()
OCTAL = Matching(r"[0-7]{0,10}", "an octal mode, such as 0750")


def define_keys(keys: str, value_type: ValueType) -> dict[str, ValueType]:
    """Map each of the whitespace-separated `keys` to `value_type`."""
    return dict.fromkeys(keys.split(), value_type)
