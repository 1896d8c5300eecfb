"""Constraints between a driver's parameters. Each has a text for errors and the docs.

An argument named `keys` or `values` is a whitespace-separated list.
"""

from collections.abc import Callable

type Parameters = dict[str, str]

CSI_PREFIX = "csi.storage.k8s.io/"
FILE_SYSTEM_KEY = f"{CSI_PREFIX}fstype"


class Rule:
    """A constraint on normalized parameters that have been merged over the driver's defaults."""

    def __init__(
        self,
        text: str,
        keys: str,
        is_violated: Callable[[Parameters], object],
        *,
        is_warning: bool = False,
        reported_key: str = "",
    ) -> None:
        """Define the rule `text` on the parameters `keys`.

        `is_warning` means that the driver would ignore or cap the value, and not reject it.
        The value of `reported_key` is appended to the message.
        """
        self.text = text
        self.keys = keys.split()
        self.is_violated = is_violated
        self.is_warning = is_warning
        self._reported_key = reported_key

    def format_message(self, parameters: Parameters) -> str:
        """Return the message for `parameters`, which violate this rule."""
        actual = parameters.get(self._reported_key)
        return f"{self.text}, not for {actual}" if actual else self.text


def get_integer(parameters: Parameters, key: str, default: int = 0) -> int:
    """Return `parameters[key]` as an integer, or `default` if it is unset."""
    return int(parameters.get(key, default))


def require_any(keys: str) -> Rule:
    """Return a rule that at least one of `keys` is set."""
    text = f"requires {_join_alternatives(keys)}"
    return Rule(text, keys, lambda params: params.keys().isdisjoint(keys.split()))


def allow_at_most_one(keys: str) -> Rule:
    """Return a rule that `keys` are mutually exclusive."""
    text = f"set {_join_alternatives(keys)}, not {'both' if len(keys.split()) == 2 else 'several'}"
    return Rule(text, keys, lambda params: sum(_is_active(params, key) for key in keys.split()) > 1)


def require_together(first_key: str, second_key: str) -> Rule:
    """Return a rule that `first_key` and `second_key` are both set or both unset."""
    return Rule(
        f"set both {first_key} and {second_key}, or neither",
        f"{first_key} {second_key}",
        lambda params: (first_key in params) != (second_key in params),
    )


def require_dependency(key: str, required_key: str) -> Rule:
    """Return a rule that `key` may be set only if `required_key` is."""
    return Rule(
        f"{key} requires {required_key}",
        f"{key} {required_key}",
        lambda params: _is_active(params, key) and not _is_active(params, required_key),
    )


def allow_only_for(key: str, selector_key: str, values: str, *, is_warning: bool = False) -> Rule:
    """Return a rule that `key` may be set only if `selector_key` has one of `values`."""
    return Rule(
        f"{key} is only for {_join_alternatives(values)}",
        f"{key} {selector_key}",
        lambda params: _is_active(params, key) and params.get(selector_key) not in values.split(),
        is_warning=is_warning,
        reported_key=selector_key,
    )


def _is_active(parameters: Parameters, key: str) -> bool:
    """Return whether `key` is set to a value other than `false`."""
    return parameters.get(key, "false") != "false"


def _join_alternatives(words: str) -> str:
    *leading, last = words.split()
    return f"{', '.join(leading)} or {last}" if leading else last
