"""The process-wide redactor, through which `console` passes all output except manifests.

Code that reads a Secret registers a source of its values. A source is evaluated only when there is
text to redact, so a run that prints no message parses and encodes nothing.
"""

from _thread import RLock  # `render` does not always load `threading`
from collections import deque
from collections.abc import Callable, Iterable

lazy from postrender.system.redaction_matcher import Matcher, Scope

type Source = Callable[[], Iterable[str]]

REDACTED = "(hidden)"

# The values of these keys in a JSON report are enum values.
_ENUM_KEYS = frozenset({"change", "check", "checks", "kind", "severity", "status"})


class _Registry:
    """The sources that have not been evaluated, and a matcher for those that have."""

    def __init__(self) -> None:
        self.value_sources: deque[Source] = deque()
        self.name_sources: deque[Source] = deque()
        self.lock = RLock()
        self._matcher: Matcher | None = None
        self._names: set[str] = set()

    def load_matcher(self) -> Matcher:
        """Return a matcher for every registered value. The caller must hold `lock`."""
        self._matcher = self._matcher or Matcher(self._load_names)
        _evaluate_sources(self.value_sources, self._matcher.add_values)
        return self._matcher

    def redact(self, text: str, scope_name: str) -> str:
        """Replace the values in `text` that the `Scope` named `scope_name` hides."""
        if not (text and (self.value_sources or self._matcher)):
            return text
        with self.lock:
            return self.load_matcher().replace_matches(text, Scope[scope_name], REDACTED)

    def _load_names(self) -> set[str]:
        _evaluate_sources(self.name_sources, self._names.update)
        return self._names


_registry = _Registry()


def register_values(source: Source) -> None:
    """Hide the values that `source` returns. It must not wait for a thread that prints."""
    _registry.value_sources.append(source)


def register_names(source: Source) -> None:
    """Keep the object names that `source` returns in messages, even if a Secret holds one."""
    _registry.name_sources.append(source)


def reset_registry() -> None:
    """Discard all registered values and names, for a process that runs several commands."""
    global _registry
    _registry = _Registry()


def redact_value(text: str) -> str:
    """Redact `text`, which is the value of an object's field."""
    return _registry.redact(text, "VALUE")


def redact_message(text: str, *, is_about_secret: bool = False) -> str:
    """Redact `text`, which another program wrote, and keep the names of objects in it.

    With `is_about_secret`, any value is likely to be quoted, so even one character is hidden.
    """
    return _registry.redact(text, "SECRET_MESSAGE" if is_about_secret else "MESSAGE")


def redact_output(text: str) -> str:
    """Redact `text`, which storagegen composed, and keep its names, keywords and commands."""
    return text if _is_check_summary(text) else _registry.redact(text, "OUTPUT")


def redact_json(data: object, key: str = "") -> object:
    """Return a copy of the JSON report `data`, the value of `key`, with its free text redacted."""
    if key in _ENUM_KEYS:
        return data
    if isinstance(data, dict):
        return {name: redact_json(value, name) for name, value in data.items()}
    if isinstance(data, list):
        return [redact_json(item, key) for item in data]
    if isinstance(data, str):
        return _registry.redact(data, "REMEDY" if key == "remedy" else "OUTPUT")
    return data


def truncate_text(
    text: str,
    max_length: int,
    *,
    tail_length: int = 0,
    redact: Callable[[str], str] = redact_message,
) -> str:
    """Apply `redact` to `text`, and then shorten it to `max_length` characters.

    The order matters, because part of a value would not be recognized. With `tail_length`, that
    many of the characters come from the end, and no word is split.
    """
    text = redact(text).strip()
    if len(text) <= max_length:
        return text
    if not tail_length:
        return f"{text[:max_length]}…"
    # A whole word can still be redacted on output, if another thread registers it later.
    head = text[: max_length - tail_length + 1].rpartition(" ")[0]
    return f"{head} … {text[-tail_length - 1 :].partition(' ')[2]}".strip()


def find_incomplete_value(text: str) -> int:
    """Return the index at which `text` ends in the start of a value, or else its length."""
    with _registry.lock:
        return _registry.load_matcher().find_incomplete_match(text)


def _evaluate_sources(sources: deque[Source], consume: Callable[[Iterable[str]], None]) -> None:
    while sources:
        consume(sources[0]())
        sources.popleft()  # only now, so that a source is evaluated again after Ctrl-C


def _is_check_summary(text: str) -> bool:
    """Recognize the only output of a deploy without findings, which must evaluate no source."""
    return text.removeprefix("checks: ").removesuffix(" passed\n").isdigit() and ":" in text
