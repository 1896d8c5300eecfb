"""Patches a mapping in a reduced text, in which placeholders replace runs of unchanged entries.

`patch_text` reparses the patched reduced text, which proves that each placeholder is still an entry
of the same mapping. A text with an offset index has no aliases, so the meaning of an entry does not
depend on its offset in the mapping. The full text is therefore verified without a second parse.
"""

import re

from postrender.errors import Error
from postrender.yaml_io.data import Data
from postrender.yaml_io.offset_index import OffsetIndex
from postrender.yaml_io.patcher import detect_newline, patch_text

_PLACEHOLDER_PREFIX = "storagegen-omitted-"
# The emitter never writes null as `~`, so this matches only an unmodified placeholder.
_PLACEHOLDER = re.compile(_PLACEHOLDER_PREFIX + r"(\d+):  ~(\r?\n|,|)")
# Explicit keys, line breaks other than "\n", and the BOM, which libyaml omits from its offsets.
_UNSUPPORTED_SYNTAX = r"(?m)(?:^|[-,{])[ \t]*\?|\r(?!\n)|[\x85\u2028\u2029\ufeff]"

type MappingEdit = tuple[OffsetIndex, Data, Data]  # a mapping's index, old data and new data


def patch_mappings(text: str, edits: list[MappingEdit]) -> str | None:
    """Apply `edits`, which are in text order, to `text`. Return None if it needs a full patch."""
    is_simple = text.isascii() and "?" not in text and "\r" not in text
    if _PLACEHOLDER_PREFIX in text or (not is_simple and re.search(_UNSUPPORTED_SYNTAX, text)):
        return None
    chunks, offset, newline = [], 0, detect_newline(text)
    for index, old, new in edits:
        patcher = _MappingPatcher(text, newline, index)
        if (patched := patcher.patch(old, new)) is None:
            return None
        chunks += [text[offset : index.start], patched]
        offset = patcher.end
    return "".join([*chunks, text[offset:]])


class _MappingPatcher:
    """Reduces, patches and restores the text of one mapping."""

    def __init__(self, text: str, newline: str, index: OffsetIndex) -> None:
        self._text = text
        self._index = index
        self.end = index.stop if index.flow else self._find_line_start(index.stop)
        self._newline = newline
        self._indent = "" if index.flow else " " * index.column
        self._chunks = [self._indent]  # the reduced text up to `_offset`
        self._offset = index.start
        self._omitted_runs: list[tuple[str, str]] = []  # text, and its placeholder's terminator

    def patch(self, old: Data, new: Data) -> str | None:
        """Return the mapping's text with `old` changed to `new`, or None if that is unsafe."""
        if self._index.flow and self._text[self._index.start] != "{":
            return None
        desired = self._strip_unchanged_entries(self._index, old, new)
        reduced_text = "".join([*self._chunks, self._text[self._offset : self.end]])
        try:
            patched = patch_text(reduced_text, desired)
        except Error:
            return None
        # The surrounding text requires the mapping to keep its column and its first character.
        if not patched.startswith(reduced_text[: len(self._indent) + 1]):
            return None
        body = patched[len(self._indent) :]
        return self._restore_omitted_runs(body.rstrip("\r\n") if self._index.flow else body)

    def _strip_unchanged_entries(self, index: OffsetIndex, old: Data, new: Data) -> Data:
        """Replace unchanged entries by placeholders in the text and in the returned `new`."""
        if not old.keys() <= new.keys():
            return new  # The text after a removed entry could join an omitted block scalar.
        desired = {key: value for key, value in new.items() if key not in old}
        terminator = "," if index.flow else self._newline
        run_start = None  # the offset of the current run of unchanged entries
        for start, (key, value) in zip(index.entry_starts, old.items(), strict=True):
            if new[key] is value or new[key] == value:
                run_start = start if run_start is None else run_start
                continue
            if run_start is not None:
                end = start if index.flow else self._find_line_start(start)
                desired[self._insert_placeholder(run_start, end, terminator)] = None
                run_start = None
            desired[key] = new[key]
            if key in index.children and isinstance(new[key], dict):
                desired[key] = self._strip_unchanged_entries(index.children[key], value, new[key])
        if run_start is not None and index.flow:
            desired[self._insert_placeholder(run_start, index.last_value_end, "")] = None
        elif run_start is not None:
            end = self._text.index("\n", index.last_value_end - 1) + 1
            desired[self._insert_placeholder(run_start, end, terminator)] = None
        return desired

    def _insert_placeholder(self, start: int, end: int, terminator: str) -> str:
        """Replace the text from `start` to `end` by a placeholder entry, and return its key."""
        key = f"{_PLACEHOLDER_PREFIX}{len(self._omitted_runs)}"
        self._omitted_runs.append((self._text[start:end], terminator))
        self._chunks += [self._text[self._offset : start], f"{key}:  ~{terminator}"]
        self._offset = end
        return key

    def _restore_omitted_runs(self, patched: str) -> str | None:
        """Expand the placeholders in `patched`. Return None if the patch modified or moved one."""
        prefix, *groups = _PLACEHOLDER.split(patched)
        numbers, terminators, suffixes = groups[::3], groups[1::3], groups[2::3]
        if list(map(int, numbers)) != list(range(len(self._omitted_runs))):
            return None
        chunks = [prefix]
        for (run, expected_terminator), terminator, suffix in zip(
            self._omitted_runs, terminators, suffixes, strict=True
        ):
            if not terminator.startswith(expected_terminator):
                return None
            chunks += [run, terminator.removeprefix(expected_terminator), suffix]
        return "".join(chunks)

    def _find_line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1
