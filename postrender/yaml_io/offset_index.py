"""The fast parser, for the common subset of YAML that has no aliases, merges or tags.

It builds no nodes, only the data and an index of the entry offsets of the outer mappings. For any
other input, invalid YAML included, the caller falls back to `parser.parse_document`.
"""

from yaml import (
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
    YAMLError,
)
from yaml.cyaml import CBaseLoader

from postrender.system import limits
from postrender.yaml_io.data import Data
from postrender.yaml_io.nodes import PLAIN_SCALARS, to_plain_key

INDEX_LEVELS = 5  # nested mappings to index per object: down to a pod template's annotations
_MAX_UNINDEXED_LENGTH = 200  # characters; reparsing a mapping this short is as fast as skipping it


class OffsetIndex:
    """The character offsets of a mapping and of its entries."""

    __slots__ = ("children", "column", "entry_starts", "flow", "last_value_end", "start", "stop")

    def __init__(self, start_event: Data) -> None:
        self.flow: bool = start_event.flow_style
        self.start: int = start_event.start_mark.index
        self.column: int = start_event.start_mark.column
        self.entry_starts: list[int] = []  # in the order of the data's keys
        self.last_value_end = 0
        self.stop = 0  # after the closing brace or, in block style, at the next token
        self.children: dict[str | int, OffsetIndex] = {}  # by key, or by item index for a List


class _UnsupportedSyntaxError(Exception):
    """The input needs the full parser."""


def try_fast_parse(source: str | bytes, levels: int = 0) -> tuple[Data, OffsetIndex | None] | None:
    """Return the data of `source` and an offset index that is `levels` mappings deep.

    Return None unless `source` is a single mapping in the supported subset.
    """
    try:
        return _FastParser(source).parse_document(levels)
    except _UnsupportedSyntaxError, YAMLError:
        return None


class _FastParser:
    def __init__(self, source: str | bytes) -> None:
        self._next_event: Data = CBaseLoader(source).get_event
        self._last_event: Data = None  # where the text of the most recent collection ends

    def parse_document(self, levels: int) -> tuple[Data, OffsetIndex | None]:
        next_event = self._next_event
        _stream_start, _document_start, start_event = next_event(), next_event(), next_event()
        if type(start_event) is not MappingStartEvent:
            raise _UnsupportedSyntaxError
        index = OffsetIndex(start_event) if levels else None
        data = self._parse_mapping(start_event, 1, index, levels)
        _document_end, end_event = next_event(), next_event()
        if type(end_event) is not StreamEndEvent:
            raise _UnsupportedSyntaxError
        return data, index

    def _parse_mapping(
        self, start_event: Data, depth: int, index: OffsetIndex | None, levels: int
    ) -> Data:
        # This loop dominates render time, so scalars are handled inline.
        if start_event.anchor or start_event.tag or depth > limits.MAX_NESTING_DEPTH:
            raise _UnsupportedSyntaxError
        next_event, event = self._next_event, None
        key_event: Data
        data: dict[str, Data] = {}
        while (event_type := type(key_event := next_event())) is ScalarEvent:
            key = key_event.value if key_event.style else PLAIN_SCALARS[key_event.value]
            if type(key) is not str:
                key = to_plain_key(key)
            if key_event.tag or key == "<<" or key in data:
                raise _UnsupportedSyntaxError
            if index:
                index.entry_starts.append(key_event.start_mark.index)
            event_type = type(event := next_event())
            if event_type is ScalarEvent and not event.tag:
                data[key] = event.value if event.style else PLAIN_SCALARS[event.value]
            elif event_type is MappingStartEvent:
                child = OffsetIndex(event) if index and levels > 1 else None
                data[key] = self._parse_mapping(event, depth + 1, child, levels - 1)
                if index and child and child.stop - child.start > _MAX_UNINDEXED_LENGTH:
                    index.children[key] = child
            elif event_type is SequenceStartEvent:
                list_index = index if key == "items" and depth == 1 else None
                data[key] = self._parse_sequence(event, depth + 1, list_index)
            else:
                raise _UnsupportedSyntaxError
        if event_type is not MappingEndEvent:
            raise _UnsupportedSyntaxError
        if type(event) is ScalarEvent:
            self._last_event = event
        if index:
            index.last_value_end = self._last_event.end_mark.index if data else 0
            index.stop = key_event.end_mark.index
        if start_event.flow_style:
            self._last_event = key_event
        return data

    def _parse_sequence(
        self, start_event: Data, depth: int, list_index: OffsetIndex | None
    ) -> Data:
        """Parse a sequence. For the `items` of a List, add each item to `list_index`."""
        if start_event.tag or depth > limits.MAX_NESTING_DEPTH:
            raise _UnsupportedSyntaxError
        data: list[Data] = []
        while (event_type := type(event := self._next_event())) is not SequenceEndEvent:
            if event_type is ScalarEvent and not event.tag:
                data.append(event.value if event.style else PLAIN_SCALARS[event.value])
                self._last_event = event
            elif event_type is MappingStartEvent:
                child = None
                if list_index:
                    child = list_index.children[len(data)] = OffsetIndex(event)
                data.append(self._parse_mapping(event, depth + 1, child, INDEX_LEVELS))
            elif event_type is SequenceStartEvent:
                data.append(self._parse_sequence(event, depth + 1, None))
            else:
                raise _UnsupportedSyntaxError
        if start_event.flow_style:
            self._last_event = event
        return data
