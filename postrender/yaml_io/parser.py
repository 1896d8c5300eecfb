"""The full parser, which builds a syntax tree with the semantics of Helm and Kubernetes.

PyYAML's composer is unsuitable: it rejects a redefined anchor, types scalars differently from
go-yaml, and does not limit alias expansion.
"""

import re
from collections.abc import Iterator

import yaml
from yaml.cyaml import CBaseLoader

from postrender.errors import Error
from postrender.system import limits
from postrender.yaml_io.data import Data
from postrender.yaml_io.fields import Tree
from postrender.yaml_io.nodes import (
    Alias,
    Collection,
    Mapping,
    Node,
    Scalar,
    Sequence,
    YamlError,
    to_plain_key,
)
from postrender.yaml_io.offset_index import INDEX_LEVELS, OffsetIndex, try_fast_parse

NO_BREAK_SPACE_HINT = "there is a no-break space here; replace it with an ASCII space"
UNKNOWN_ANCHOR_MESSAGE = "an alias refers to an undefined anchor"
_HINTS_BY_PATTERN = {
    rb"(?m)^ *\t": "indent with spaces, not tabs",
    rb"\xc2\xa0": NO_BREAK_SPACE_HINT,
    rb"(?m)^```": "remove the Markdown fence",
}


class UnknownAnchorError(YamlError):
    """An alias refers to an anchor that its document does not define."""


def parse_document(source: str | bytes) -> Node | None:
    """Parse the single document in `source`, if any. Bytes may be UTF-8 or UTF-16."""
    try:
        roots = [root for root in _Composer(source).iter_documents() if root.data is not None]
    except yaml.MarkedYAMLError as error:
        # `str(error)` may quote the line, which may contain a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = f" ({error.context})" if error.context else ""
        hint = _find_hint(source, line)
        raise YamlError(f"not valid YAML: {error.problem}{context}{hint}", line) from None
    except yaml.reader.ReaderError as error:
        line = _to_bytes(source).count(b"\n", 0, error.position) + 1
        raise YamlError(f"not text: {error.reason}; save it as UTF-8", line) from None
    if len(roots) > 1:
        raise YamlError("a second YAML document starts here, where one is expected", roots[1].line)
    return roots[0] if roots else None


def load_data(source: str | bytes) -> Data:
    """Return the data of the single document in `source`."""
    return load_with_offset_index(source, 0)[0]


def load_with_offset_index(
    source: str | bytes, levels: int = INDEX_LEVELS
) -> tuple[Data, OffsetIndex | None]:
    """Return the data of `source` and, if the fast parser supports it, an index `levels` deep."""
    if result := try_fast_parse(source, levels):
        return result
    root = parse_document(source)
    return root.data if root else None, None


def parse_file(content: str | bytes, name: str) -> Node | None:
    """Parse `content`. An error starts with the file's `name` and the line number."""
    try:
        return parse_document(content)
    except YamlError as error:
        raise Error(f"{name}:{error.line}: {error}") from None


def load_tree(content: str | bytes, name: str) -> Tree:
    """Parse `content` into a Tree whose errors start with `name`."""
    root = parse_file(content, name)
    return Tree(root.data if root else None, name)


def _to_bytes(source: str | bytes) -> bytes:
    return source.encode() if isinstance(source, str) else source


def _find_hint(source: str | bytes, line: int) -> str:
    """Return a hint for a copy-and-paste error at `line`, which libyaml may report a line late."""
    lines = b"\n".join(_to_bytes(source).split(b"\n", line)[max(line - 2, 0) : line])
    hints = (hint for pattern, hint in _HINTS_BY_PATTERN.items() if re.search(pattern, lines))
    return next((f"; {hint}" for hint in hints), "")


class _Composer:
    """Builds nodes from libyaml's events, and enforces the nesting and alias limits."""

    def __init__(self, source: str | bytes) -> None:
        self._next_event: Data = CBaseLoader(source).get_event
        self._anchors: dict[str, tuple[Node, int, int]] = {}  # node, expanded size, height
        self._max_expanded_size = limits.get_max_alias_expansion(len(source))
        self._expanded_size = 0
        self._max_depth_seen = 0

    def iter_documents(self) -> Iterator[Node]:
        while (event := self._next_event()) is not None:
            if type(event) is yaml.DocumentStartEvent:
                yield self._compose_node(self._next_event(), 0)

    def _compose_node(self, event: Data, depth: int) -> Node:
        if event.anchor is None:
            if type(event) is yaml.ScalarEvent:
                return Scalar(event)
            return self._compose_collection(event, depth)
        if type(event) is yaml.AliasEvent:
            return self._compose_alias(event, depth)
        return self._compose_anchored_node(event, depth)

    def _compose_anchored_node(self, event: Data, depth: int) -> Node:
        name, event.anchor = event.anchor, None
        self._anchors.pop(name, None)  # A node must not contain an alias of itself.
        previous_expanded_size, previous_max_depth = self._expanded_size, self._max_depth_seen
        self._max_depth_seen = depth
        node = self._compose_node(event, depth)
        size = node.end - node.start + self._expanded_size - previous_expanded_size
        self._anchors.setdefault(name, (node, size, self._max_depth_seen - depth))
        self._max_depth_seen = max(previous_max_depth, self._max_depth_seen)
        return node

    def _compose_alias(self, event: Data, depth: int) -> Alias:
        node = Alias(event, None)
        if event.anchor not in self._anchors:
            message = f"{UNKNOWN_ANCHOR_MESSAGE}; quote a value that starts with *"
            raise UnknownAnchorError(message, node.line)
        node.target, size, height = self._anchors[event.anchor]
        node.data = node.target.data
        self._expanded_size += size
        if self._expanded_size > self._max_expanded_size:
            raise YamlError("aliases expand past the limit for a document of this size", node.line)
        self._check_depth(depth + height, node)
        return node

    def _check_depth(self, depth: int, node: Node) -> None:
        if depth > self._max_depth_seen:
            self._max_depth_seen = depth
            if depth > limits.MAX_NESTING_DEPTH:
                message = f"nested deeper than the limit of {limits.MAX_NESTING_DEPTH}"
                raise YamlError(message, node.line)

    def _compose_collection(self, event: Data, depth: int) -> Collection:
        node = Mapping(event, {}) if type(event) is yaml.MappingStartEvent else Sequence(event, [])
        self._check_depth(depth + 1, node)
        add_children = self._add_entries if type(node) is Mapping else self._add_items
        node.end = add_children(node, depth + 1).end_mark.index
        return node

    def _add_items(self, node: Data, depth: int) -> Data:
        """Compose the items of the sequence `node`, and return its end event."""
        while type(event := self._next_event()) is not yaml.SequenceEndEvent:
            item = self._compose_node(event, depth)
            node.values.append(item)
            node.data.append(item.data)
        return event

    def _add_entries(self, node: Data, depth: int) -> Data:
        """Compose the entries of the mapping `node`, and return its end event."""
        node.keys, node.owners = [], {}
        keys, values, owners, data = node.keys, node.values, node.owners, node.data
        while type(event := self._next_event()) is not yaml.MappingEndEvent:
            key = self._compose_node(event, depth)
            value = self._compose_node(self._next_event(), depth)
            name = key.data if type(key.data) is str else _convert_key(key)
            if name == "<<" and type(key) is Scalar and (not key.style or event.tag):
                # In go-yaml, a merge overrides the keys that precede it.
                for name, merged_value in _resolve_merge(value).items():
                    data[name] = merged_value
                    owners.pop(name, None)
            else:
                data[name] = value.data
                owners[name] = len(keys)
            keys.append(key)
            values.append(value)
        return event


def _convert_key(key: Node) -> str:
    if isinstance(key.data, (dict, list)):
        raise YamlError("a key must be a scalar; is this an unrendered {{ template }}?", key.line)
    return to_plain_key(key.data)


def _resolve_merge(value: Node) -> dict[str, Data]:
    sources = value.data if isinstance(value.data, list) else [value.data]
    if not all(isinstance(source, dict) for source in sources):
        raise YamlError("`<<` takes a mapping or a list of mappings", value.line)
    return {**source for source in reversed(sources)}
