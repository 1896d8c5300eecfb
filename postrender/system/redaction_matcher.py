"""Finds secret values in text, in time that is linear in the lengths of the values and the text.

A Secret may also hold a plain word or an object's name, such as the user `postgres`. Replacing
that everywhere would corrupt reports and commands, and their context would reveal the value. A
`Scope` therefore says where such a value stays.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from enum import Enum, auto
from functools import cache

from postrender.system.redaction_encodings import encode_base64, iter_encodings

_MIN_VALUE_LENGTH = 4  # A shorter value would match almost any text.
_MIN_DISTINCTIVE_LENGTH = 8  # A shorter word or number is matched only as a whole token.
_MAX_PATTERN_LENGTH = 64  # A longer value is matched in chunks, which bounds the work per offset.
_MAX_NAME_LENGTH = 253
_IGNORED_VALUES = frozenset({"true", "false"})

_WORD = r"(?:[A-Z]?[a-z]{1,13}|[A-Z]{1,13}|[0-9]{1,7})"
_SINGLE_WORD = re.compile(_WORD)
_PLAIN_WORDS = re.compile(rf"{_WORD}(?:[ ._-]{_WORD})*")
_NAME_DELIMITER = re.compile(r"[^\w.-]")
_OUTPUT_SYNTAX = re.compile(
    r"""
    \ \ remedy:\ .* | `(?:kubectl|helm)\ [^`\n]* | --(?:allow|recreate)[ =]\S+ | --[a-z][\w-]*
    | (?:(?<!\w)|(?<=\dm))[A-Z]\w+[ /][a-z0-9][\w./-]*  # a kind and a name, possibly in color
    | (?:error|warning|note|not\ checked)(?::|\ \[[a-z-]+\])
    | storagegen | \(hidden\) | ```\w+ | checks:\ \d.* | (?:pods|steps)\b
    | [:\d]\ (?:added|changed|removed|unchanged|restarting)
    | image:\ "?[a-z0-9./_-]+:[0-9v][\w.-]*
    """,
    re.VERBOSE,
)


class Scope(Enum):
    """The origin of a text, from the one in which most is hidden to the one in which least is."""

    SECRET_MESSAGE = auto()  # a server's message about a Secret: even short values are hidden
    VALUE = auto()  # the value of a field
    MESSAGE = auto()  # another program's message: object names stay
    OUTPUT = auto()  # storagegen's text: plain words also stay in its syntax and in longer words
    REMEDY = auto()  # a remedy: all plain words stay


class Matcher:
    """A growing set of secret values. `load_names` is called only after a value is found."""

    def __init__(self, load_names: Callable[[], Container[str]]) -> None:
        self._load_names = load_names
        self._values: set[str] = set()
        self._short_values: set[str] = set()
        self._patterns: set[str] = set()
        self._lengths_by_prefix: dict[str, set[int]] = {}

    def add_values(self, values: Iterable[str]) -> None:
        """Match each of `values`, its encodings and its lines from now on."""
        for value in {*(value, value.strip()) for value in values} - self._values:
            if len(value.strip()) >= _MIN_VALUE_LENGTH and value.strip() not in _IGNORED_VALUES:
                lines = map(str.strip, value.splitlines())
                long_lines = (line for line in lines if len(line) >= _MIN_DISTINCTIVE_LENGTH)
                self._add_patterns({*iter_encodings(value), *long_lines})
            elif value.strip():
                self._short_values |= {value.strip(), encode_base64(value)}
            self._values.add(value)

    def replace_matches(self, text: str, scope: Scope, replacement: str) -> str:
        """Put `replacement` for each run of overlapping values in `text` that `scope` hides."""
        spans = self._iter_hidden_spans(text, scope)
        if scope is Scope.SECRET_MESSAGE:
            spans = iter(sorted([*spans, *self._iter_short_spans(text)]))
        chunks: list[str] = []
        offset = 0
        for start, end in spans:
            if start > offset or not chunks:
                chunks += [text[offset:start], replacement]
            offset = max(offset, end)
        return "".join(chunks) + text[offset:]

    def find_incomplete_match(self, text: str) -> int:
        """Return the index of a suffix of `text` that starts a value, or else `len(text)`."""
        for start in range(max(len(text) - _MAX_PATTERN_LENGTH, 0), len(text)):
            suffix = text[start:]
            if suffix[:_MIN_VALUE_LENGTH] in self._lengths_by_prefix and any(
                pattern.startswith(suffix) and pattern != suffix for pattern in self._patterns
            ):
                return start
        return len(text)

    def _add_patterns(self, texts: Iterable[str]) -> None:
        for text in texts:
            last_start = max(len(text) - _MAX_PATTERN_LENGTH, 0)
            for start in (*range(0, last_start, _MAX_PATTERN_LENGTH), last_start):
                pattern = text[start : start + _MAX_PATTERN_LENGTH]
                if len(pattern.strip()) >= _MIN_VALUE_LENGTH:
                    self._patterns.add(pattern)
                    prefix = pattern[:_MIN_VALUE_LENGTH]
                    self._lengths_by_prefix.setdefault(prefix, set()).add(len(pattern))

    def _iter_hidden_spans(self, text: str, scope: Scope) -> Iterator[tuple[int, int]]:
        get_syntax_mask = None
        for start in range(len(text)) if self._patterns else ():
            for length in self._lengths_by_prefix.get(text[start : start + _MIN_VALUE_LENGTH], ()):
                end = start + length
                if end <= len(text) and text[start:end] in self._patterns:
                    get_syntax_mask = get_syntax_mask or cache(lambda: _build_syntax_mask(text))
                    if not self._is_kept(text, start, end, scope, get_syntax_mask):
                        yield start, end

    def _iter_short_spans(self, text: str) -> Iterator[tuple[int, int]]:
        for boundary in re.finditer(r"(?<!\w)", text):
            start = boundary.start()
            for end in range(start + 1, min(start + _MIN_DISTINCTIVE_LENGTH, len(text)) + 1):
                is_value = text[start:end] in self._short_values
                if is_value and not re.match(r"\w", text[end : end + 1]):
                    yield start, end

    def _is_kept(
        self, text: str, start: int, end: int, scope: Scope, get_syntax_mask: Callable[[], bytes]
    ) -> bool:
        """Return whether the value at `text[start:end]` is likely to be there by coincidence."""
        value = text[start:end]
        adjacent_characters = text[max(start - 1, 0) : start] + text[end : end + 1]
        if len(value) < _MIN_DISTINCTIVE_LENGTH and _SINGLE_WORD.fullmatch(value):
            token_character = r"\w" if scope is Scope.SECRET_MESSAGE else r"[\w./-]"
            if re.search(token_character, adjacent_characters):
                return True
        if scope in (Scope.SECRET_MESSAGE, Scope.VALUE):
            return False
        names = self._load_names()
        if value in names:
            return True
        if not _PLAIN_WORDS.fullmatch(value):
            return False
        if scope is Scope.REMEDY or _expand_to_name(text, start, end) in names:
            return True
        return scope is Scope.OUTPUT and (
            any(map(str.isalpha, adjacent_characters)) or all(get_syntax_mask()[start:end])
        )


def _expand_to_name(text: str, start: int, end: int) -> str:
    """Return the longest text around `text[start:end]` that could be an object's name."""
    reversed_prefix = text[max(start - _MAX_NAME_LENGTH, 0) : start][::-1]
    prefix = _NAME_DELIMITER.split(reversed_prefix, maxsplit=1)[0][::-1]
    suffix = _NAME_DELIMITER.split(text[end : end + _MAX_NAME_LENGTH], maxsplit=1)[0]
    return f"{prefix}{text[start:end]}{suffix}".strip(".")


def _build_syntax_mask(text: str) -> bytes:
    """Return one byte per character of `text`, which is 1 inside storagegen's own syntax."""
    mask = bytearray(len(text))
    for match in _OUTPUT_SYNTAX.finditer(text):
        mask[match.start() : match.end()] = b"\1" * len(match[0])
    return bytes(mask)
