"""The structural diff: compares two data trees and yields typed differences.

A missing key and a null value are equal. List items are aligned by name, or else by content.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from postrender.yaml_io.data import Data

# Alignment is quadratic, so a change with more item pairs is reported as one replacement.
_MAX_ALIGNED_PAIRS = 4_000_000


@dataclass(frozen=True)
class ListItem:
    """A path segment that addresses a list item. `name` is empty for an unnamed item."""

    name: str
    index: int


type DiffPath = tuple[str | ListItem, ...]


@dataclass(frozen=True)
class ValueDifference:
    """A mapping entry that is added (`old` is None), removed (`new` is None) or replaced."""

    path: DiffPath
    old: Data
    new: Data


@dataclass(frozen=True)
class ListDifference:
    """Adjacent items that are removed from the list `old`, or added to the list `new`."""

    path: DiffPath
    old: list[Data]
    new: list[Data]
    removed_indexes: list[int]
    added_indexes: list[int]

    @property
    def removed_items(self) -> list[Data]:
        return [self.old[index] for index in self.removed_indexes]

    @property
    def added_items(self) -> list[Data]:
        return [self.new[index] for index in self.added_indexes]


type Difference = ValueDifference | ListDifference


@dataclass(frozen=True)
class LeafDifference:
    """A changed scalar or list of scalars. `old` or `new` is None where the leaf is unset."""

    path: str  # printable, such as `spec.containers[web].image`
    old: Data
    new: Data


def iter_differences(before: Data, after: Data, path: DiffPath = ()) -> Iterator[Difference]:
    """Yield the differences between `before` and `after`, depth first, with paths below `path`."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in iter_changed_keys(before, after):
            yield from iter_differences(before.get(key), after.get(key), (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        yield from _iter_list_differences(before, after, path)
    elif before != after:
        yield ValueDifference(path, before, after)


def iter_leaf_differences(before: Data, after: Data) -> Iterator[LeafDifference]:
    """Yield each leaf whose value differs between `before` and `after`.

    A named list item that only moves has no changed leaf.
    """
    old_leaves: dict[str, Data] = {}
    new_leaves: dict[str, Data] = {}
    for difference in iter_differences(before, after):
        path, old, new = difference.path, difference.old, difference.new
        if isinstance(difference, ListDifference) and _is_mapping_list([*old, *new]):
            old_leaves.update(_iter_item_leaves(old, difference.removed_indexes, path))
            new_leaves.update(_iter_item_leaves(new, difference.added_indexes, path))
        else:
            old_leaves.update(_iter_leaves(old, path))
            new_leaves.update(_iter_leaves(new, path))
    for leaf_path in iter_changed_keys(old_leaves, new_leaves):
        yield LeafDifference(leaf_path, old_leaves.get(leaf_path), new_leaves.get(leaf_path))


def iter_changed_keys(before: Mapping[str, object], after: Mapping[str, object]) -> Iterator[str]:
    """Yield the keys whose values differ: first those of `before`, then those only in `after`."""
    return (key for key in {**before, **after} if before.get(key) != after.get(key))


def align_sequences(before: Sequence[str], after: Sequence[str]) -> Iterator[tuple[range, range]]:
    """Split `before` and `after` into pairs of index ranges that are either equal or different."""
    prefix_length, suffix_length, max_length = 0, 0, min(len(before), len(after))
    while prefix_length < max_length and before[prefix_length] == after[prefix_length]:
        prefix_length += 1
    while (
        prefix_length + suffix_length < max_length
        and before[-1 - suffix_length] == after[-1 - suffix_length]
    ):
        suffix_length += 1
    old = range(prefix_length, len(before) - suffix_length)
    new = range(prefix_length, len(after) - suffix_length)

    yield range(prefix_length), range(prefix_length)
    if len(old) * len(new) > _MAX_ALIGNED_PAIRS:
        yield old, new
    else:
        matcher = SequenceMatcher(None, before[old.start : old.stop], after[new.start : new.stop])
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            yield old[old_start:old_end], new[new_start:new_end]
    yield range(old.stop, len(before)), range(new.stop, len(after))


def _iter_list_differences(
    before: list[Data], after: list[Data], path: DiffPath
) -> Iterator[Difference]:
    old_keys = [_get_item_name(item) or repr(item) for item in before]
    new_keys = [_get_item_name(item) or repr(item) for item in after]
    for old_range, new_range in align_sequences(old_keys, new_keys):
        removed_indexes, added_indexes = [], []
        for old_index, new_index in zip_longest(old_range, new_range):
            if old_index is None:
                added_indexes.append(new_index)
            elif new_index is None:
                removed_indexes.append(old_index)
            elif _is_same_item(before[old_index], after[new_index]):
                item = ListItem(_get_item_name(before[old_index]), old_index)
                yield from iter_differences(before[old_index], after[new_index], (*path, item))
            else:
                removed_indexes.append(old_index)
                added_indexes.append(new_index)
        difference = ListDifference(path, before, after, removed_indexes, added_indexes)
        if difference.removed_items != difference.added_items:
            yield difference


def _is_same_item(old: Data, new: Data) -> bool:
    return _is_mapping_list([old, new]) and _get_item_name(old) == _get_item_name(new)


def _is_mapping_list(data: Data) -> bool:
    return isinstance(data, list) and all(isinstance(item, dict) for item in data)


def _get_item_name(item: Data) -> str:
    """Return `name` or `metadata.name` of the list item `item`, or "" if it has neither."""
    if not isinstance(item, dict):
        return ""
    metadata = item.get("metadata")
    name = item.get("name") or (metadata.get("name") if isinstance(metadata, dict) else "")
    return name if isinstance(name, str) else ""


def _iter_leaves(data: Data, path: DiffPath) -> Iterator[tuple[str, Data]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _iter_leaves(value, (*path, key))
    elif _is_mapping_list(data):
        yield from _iter_item_leaves(data, range(len(data)), path)
    elif data is not None:
        yield _format_path(path), data


def _iter_item_leaves(
    items: list[Data], indexes: Sequence[int], path: DiffPath
) -> Iterator[tuple[str, Data]]:
    for index in indexes:
        segment = ListItem(_get_item_name(items[index]), index)
        yield from _iter_leaves(items[index], (*path, segment))


def _format_path(path: DiffPath) -> str:
    return "".join(
        f"[{segment.name or segment.index}]" if isinstance(segment, ListItem) else f".{segment}"
        for segment in path
    ).removeprefix(".")
