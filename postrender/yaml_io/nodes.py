"""Syntax tree nodes, with their data and text offsets. Scalars are typed as in go-yaml."""

import re
from binascii import a2b_base64
from collections.abc import Iterator

from postrender.errors import Error
from postrender.yaml_io.data import (
    FALSE_WORDS,
    TRUE_WORDS,
    Data,
    PlainKey,
    PlainScalar,
    get_scalar_text,
)

_TAG_PREFIX = "tag:yaml.org,2002:"
_NON_STRING_TAGS = {_TAG_PREFIX + name for name in ("null", "bool", "int", "float")}
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {*(word, word.title(), word.upper()) for word in TRUE_WORDS | FALSE_WORDS}
_NUMBER = re.compile(
    r"[-+]?(?:0[xX][\da-fA-F_]+|0[oObB][\d_]+|\.(?:inf|Inf|INF|nan|NaN|NAN)"
    r"|(?:\d[\d_]*(?:\.[\d_]*)?|\.\d[\d_]*)(?:[eE][-+]?\d+)?)",
    re.ASCII,
)


class YamlError(Error):
    """A parse error at `line`. The caller adds the file name."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class Node:
    """A node of the syntax tree. `start` and `end` are character offsets; `line` is 1-based."""

    __slots__ = ("data", "end", "line", "start")

    def __init__(self, event: Data, data: Data) -> None:
        self.data = data
        self.start: int = event.start_mark.index
        self.end: int = event.end_mark.index
        self.line: int = event.start_mark.line + 1

    def walk(self) -> Iterator[Node]:
        """Yield this node and its descendants."""
        yield self


class Scalar(Node):
    """A scalar. `style` is a quote character, `|`, `>`, or empty for a plain scalar."""

    __slots__ = ("style",)

    def __init__(self, event: Data) -> None:
        super().__init__(event, None)
        self.style: str = event.style
        if event.tag:
            self.data = _resolve_tagged_scalar(event.value, event.tag, self.line)
        else:
            self.data = event.value if self.style else PLAIN_SCALARS[event.value]


class Alias(Node):
    """An alias of the anchored node `target`."""

    __slots__ = ("target",)
    target: Node


class Collection(Node):
    """A sequence or a mapping.

    `content_start` and `column` are the offset and the column after its anchor, tag and bracket.
    """

    __slots__ = ("column", "content_start", "flow", "values")

    def __init__(self, event: Data, data: Data) -> None:
        super().__init__(event, data)
        self.flow: bool = event.flow_style
        self.content_start = self.end
        self.column: int = event.end_mark.column
        self.values: list[Node] = []

    def walk(self) -> Iterator[Node]:
        """Yield this node and its descendants."""
        yield self
        for value in self.values:
            yield from value.walk()


class Sequence(Collection):
    """A sequence, whose items are in `values`."""

    __slots__ = ()


class Mapping(Collection):
    """A mapping. `owners` maps each key (unless merged) to the index of its effective entry."""

    __slots__ = ("keys", "owners")
    keys: list[Node]
    owners: dict[str, int]

    def walk(self) -> Iterator[Node]:
        """Yield this node and its descendants, keys included."""
        yield from super().walk()
        yield from self.keys


class _PlainScalarCache(dict[str, Data]):
    """Maps unquoted text to its value. Charts repeat most scalars, so this also saves memory."""

    def __missing__(self, text: str) -> Data:
        is_typed = text in _BOOLEANS or _NUMBER.fullmatch(text)
        data = self[text] = None if text in _NULLS else PlainScalar(text) if is_typed else text
        return data


PLAIN_SCALARS = _PlainScalarCache()


def to_plain_key(scalar: Data) -> str:
    """Convert `scalar`, a mapping key that is not a string, to a `PlainKey`."""
    return PlainKey(get_scalar_text(scalar) or "null")


def _resolve_tagged_scalar(text: str, tag: str, line: int) -> Data:
    if tag in _NON_STRING_TAGS:
        return PLAIN_SCALARS[text]
    if tag != _TAG_PREFIX + "binary":
        return text
    try:
        return a2b_base64(text).decode(errors="replace")
    except ValueError:
        raise YamlError("a !!binary value is not valid base64", line) from None
