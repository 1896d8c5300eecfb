"""Patches a YAML text to represent new data, changing only the nodes that differ."""

import re
from collections import Counter
from functools import lru_cache

from postrender.errors import Error
from postrender.yaml_io.data import Data, QuotedString, SingleQuotedString
from postrender.yaml_io.emitter import emit_block, emit_flow
from postrender.yaml_io.nodes import Alias, Collection, Mapping, Node, Scalar, Sequence, YamlError
from postrender.yaml_io.parser import load_data, parse_document

_NEXT_INDICATOR = re.compile(r"(?:\s*#[^\n]*\n)*\s*[-:]?")
_BLANK_LINES = re.compile(r"(?: *\r?\n)+")
_STRING_TYPES_BY_QUOTE = {'"': QuotedString, "'": SingleQuotedString}

# The partial patch reduces most workloads to the same few lines, so short texts are cached.
_MAX_CACHED_LENGTH = 1000
_parse_cached = lru_cache(maxsize=64)(parse_document)


def patch_text(text: str, desired: Data) -> str:
    """Return `text` with the minimal edits that make it parse to `desired`.

    The result is reparsed, so an unsupported layout raises an Error and is never corrupted.
    """
    if text and not text.endswith("\n"):
        text += detect_newline(text)
    parse = _parse_cached if len(text) < _MAX_CACHED_LENGTH else parse_document
    # A `|` scalar is more readable, but an indented comment after it would become its content.
    for literals in (True, False):
        # The syntax tree is not kept in a variable, so that only one is in memory at a time.
        patched = _TextPatcher(text, literals).apply(parse(text), desired)
        try:
            if load_data(patched) == desired:
                return patched
        except YamlError:
            continue
    raise Error("its YAML layout cannot be edited safely; write it in plain block style")


def detect_newline(text: str) -> str:
    """Return the line ending of the first line of `text`."""
    return "\r\n" if text.endswith("\r\n", 0, text.find("\n") + 1) else "\n"


def _match_items(old: list[Data], new: list[Data]) -> tuple[dict[int, Data], list[Data]]:
    """Return the new value for each retained index of `old`, and the items of `new` to append."""
    remaining_counts = Counter(map(_get_item_identity, old))
    retained: dict[int, Data] = {}
    for index, identity in enumerate(map(_get_item_identity, old)):
        if len(retained) == len(new):
            break
        remaining_counts[identity] -= 1
        next_identity = _get_item_identity(new[len(retained)])
        if next_identity in (None, identity) or not remaining_counts[next_identity]:
            retained[index] = new[len(retained)]
    return retained, new[len(retained) :]


def _get_item_identity(item: Data) -> str | None:
    """Return the name that identifies `item` at another index, so that it keeps its comments."""
    name = item.get("name") if isinstance(item, dict) else item
    return name if isinstance(name, str) else None


class _TextPatcher:
    """Collects the splices for one text, and applies them together."""

    def __init__(self, text: str, literals: bool) -> None:
        self._text = text
        self._literals = literals
        self._newline = detect_newline(text)
        self._splices: list[tuple[int, int, str]] = []  # start, end and replacement
        self._changed_nodes: set[Node] = set()

    def apply(self, root: Node | None, desired: Data) -> str:
        """Return the text, whose syntax tree is `root`, patched to represent `desired`."""
        if root is None:
            return self._text + self._format_block(desired, 0)
        if root.data != desired and not self._patch_children(root, desired):
            self._mark_changed(root)
            if root.data:
                replacement = emit_flow(desired)
            else:
                replacement = self._newline + self._format_block(desired, 0)
            self._splices.append((root.start, self._find_end(root), replacement.rstrip()))
        if "*" in self._text:
            self._expand_stale_aliases(root)
        chunks, offset = [], 0
        for start, end, replacement in sorted(self._splices, key=lambda splice: splice[:2]):
            chunks += [self._text[offset:start], replacement]
            offset = end
        return "".join(chunks) + self._text[offset:]

    def _expand_stale_aliases(self, root: Node) -> None:
        """Inline the old value of each alias of a changed node, so that the edit is not shared."""
        changed_nodes = self._changed_nodes
        for node in root.walk():
            if type(node) is Alias and node.target in changed_nodes and node not in changed_nodes:
                self._splices.append((node.start, node.end, emit_flow(node.data)))

    def _patch_children(self, node: Node, desired: Data) -> bool:
        """Patch `node` in place to represent `desired`. Return False if it must be replaced."""
        if type(node) is Mapping and isinstance(desired, dict):
            retained = {node.owners[key]: desired[key] for key in desired if key in node.owners}
            # A merged key is overridden by appending an entry.
            added: Data = {
                key: value
                for key, value in desired.items()
                if key not in node.owners and (key not in node.data or node.data[key] != value)
            }
            removed = [node.owners.get(key, -1) for key in node.data if key not in desired]
            has_shadowed_entries = len(node.owners) != len(node.keys)
            has_no_braces = node.flow and node.start == node.content_start
            if (removed and has_shadowed_entries) or has_no_braces:
                return False
        elif type(node) is Sequence and isinstance(desired, list):
            retained, added = _match_items(node.data, desired)
            removed = [index for index in range(len(node.data)) if index not in retained]
        else:
            return False
        if len(removed) == len(node.values) or (0 in removed and self._is_on_parent_line(node)):
            return False

        self._changed_nodes.add(node)
        for index, value in retained.items():
            child = node.values[index]
            if child.data != value and not self._patch_children(child, value):
                self._replace_value(node, index, value)
        self._remove_entries(node, sorted(removed))
        if added:
            self._append_entries(node, added)
        return True

    def _replace_value(self, parent: Collection, index: int, desired: Data) -> None:
        node = parent.values[index]
        self._mark_changed(node)
        end = self._find_end(node)
        if parent.flow:
            if type(parent) is Mapping and node.start == end:  # `{key}` or `{key: }`
                self._splices.append((parent.keys[index].end, end, " : " + emit_flow(desired)))
            else:
                self._splices.append((node.start, end, emit_flow(desired)))
            return
        is_single_line_string = isinstance(desired, str) and "\n" not in desired
        if is_single_line_string and type(node) is Scalar and node.style in _STRING_TYPES_BY_QUOTE:
            desired = _STRING_TYPES_BY_QUOTE[node.style](desired)
        entry, prefix = ({"k": desired}, "k:") if type(parent) is Mapping else ([desired], "-")
        block = self._format_block(entry, self._get_indent(parent))
        first_line, _, other_lines = block.lstrip(" ").removeprefix(prefix).partition(self._newline)
        next_line = self._find_next_line(end)
        self._splices.append((self._find_indicator_end(parent, index), end, first_line))
        self._splices.append((next_line, next_line, other_lines))

    def _remove_entries(self, node: Collection, indexes: list[int]) -> None:
        last_retained_index = max(set(range(len(node.values))).difference(indexes))
        for index in indexes:
            start, end = self._find_entry_start(node, index), self._find_end(node.values[index])
            if not node.flow:
                start, end = self._text.rfind("\n", 0, start) + 1, self._find_next_line(end)
                # Remaining blank lines would become part of a preceding `|+` scalar.
                if blank_lines := _BLANK_LINES.match(self._text, end):
                    self._splices.append((*blank_lines.span(), ""))
            elif index < last_retained_index:
                end = self._find_entry_start(node, index + 1)
            else:
                start = self._find_end(node.values[index - 1])
            self._mark_changed(node.values[index])
            if type(node) is Mapping:
                self._mark_changed(node.keys[index])
            self._splices.append((start, end, ""))

    def _append_entries(self, node: Collection, entries: Data) -> None:
        end = self._find_end(node.values[-1])
        if node.flow:
            # Without the space, the comma would join the anchor or the tag of an empty value.
            separator = " , " if node.values[-1].data in (None, "") else ", "
            self._splices.append((end, end, separator + emit_flow(entries)[1:-1]))
        else:
            end = self._find_next_line(end)
            self._splices.append((end, end, self._format_block(entries, self._get_indent(node))))

    def _mark_changed(self, node: Node) -> None:
        self._changed_nodes.update(node.walk())

    def _format_block(self, data: Data, indent: int) -> str:
        lines = emit_block(data, literals=self._literals).split("\n")[:-1]
        return "".join((" " * indent + line if line else "") + self._newline for line in lines)

    def _find_end(self, node: Node) -> int:
        """Return the offset after the last character of `node`, before any comment or newline."""
        while isinstance(node, Collection) and not node.flow:
            node = node.values[-1]
        end = node.end
        if type(node) is Scalar and node.style in ("|", ">"):
            end -= 2 if self._text.endswith("\r\n", 0, end) else 1
        return end

    def _find_next_line(self, offset: int) -> int:
        return self._text.find("\n", offset) + 1 or len(self._text)

    def _find_first_entry(self, node: Collection) -> int:
        # For a sequence that is not indented under its key, libyaml's offset is after the dash.
        is_after_dash = type(node) is Sequence and self._text[node.content_start] != "-"
        return node.content_start - is_after_dash

    def _get_indent(self, node: Collection) -> int:
        return node.column - (node.content_start - self._find_first_entry(node))

    def _is_on_parent_line(self, node: Collection) -> bool:
        """Return whether the block collection `node` starts after other text, as in `- a: b`."""
        start = self._find_first_entry(node)
        return not node.flow and bool(self._text[start - self._get_indent(node) : start].strip())

    def _find_entry_start(self, node: Collection, index: int) -> int:
        if type(node) is Mapping:
            return node.keys[index].start
        return node.values[index].start if node.flow else self._find_indicator_end(node, index)

    def _find_indicator_end(self, node: Collection, index: int) -> int:
        """Return the offset after the colon or dash of entry `index` of the block `node`."""
        if type(node) is Mapping:
            start = self._find_end(node.keys[index])
        elif index:
            start = self._find_end(node.values[index - 1])
        else:
            start = self._find_first_entry(node)
        match = _NEXT_INDICATOR.match(self._text, start)
        return match.end() if match else start
