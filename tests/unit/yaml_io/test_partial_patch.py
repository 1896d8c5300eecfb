"""Tests for patching a mapping through its offset index."""

import json
import random
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postrender.yaml_io.parser import load_data, load_with_offset_index, parse_document
from postrender.yaml_io.partial_patch import patch_mappings
from tests.support.styles import dump_random_style
from tests.unit.yaml_io.strategies import DATA, MAPPINGS, mutate_data


@mock.patch("postrender.yaml_io.offset_index._MAX_UNINDEXED_LENGTH", 0)
def load_fully_indexed(text):
    return load_with_offset_index(text)


def extend_data(data, other, rng):
    """Mutate `data` as a transform would: keep most entries, and rarely remove a key."""
    if not isinstance(data, dict):
        return mutate_data(data, other, rng) if rng.random() < 0.3 else data
    kept = {
        key: extend_data(value, other, rng) for key, value in data.items() if rng.random() < 0.97
    }
    return kept | ({"added": other} if rng.random() < 0.3 else {})


@given(st.lists(MAPPINGS, min_size=3, max_size=3), DATA, st.integers())
def test_partial_patch_parses_to_the_desired_data(mappings, other, seed):
    rng = random.Random(seed)
    item = {**mappings[0], "b": mappings[1], "c": {"d": mappings[2], "e": "kept\n\n"}}
    text = dump_random_style({"items": [item, item], "z": item}, rng, plain=True)
    data, index = load_fully_indexed(text)
    assert data == parse_document(text).data

    def make_edited_item():
        return load_data(json.dumps(extend_data(item, other, rng), ensure_ascii=False))

    items, root = [make_edited_item(), make_edited_item()], {**data, "z": make_edited_item()}
    item_edits = [
        (index.children[number], data["items"][number], items[number]) for number in (0, 1)
    ]
    for edits, desired in (item_edits, {**data, "items": items}), ([(index, data, root)], root):
        result = patch_mappings(text, edits)
        assert result is None or parse_document(result).data == desired


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "a: 1 # a\nb:\n  c: |+\n    x\n\n# d\nd: 2\n",
            "a: 1 # a\nb:\n  c: |+\n    x\n\n  k: v\n# d\nd: 2\n",
        ),
        (
            "b:\r\n  c: [é,\r\n   😀]\r\n\r\n...\r\n",
            "b:\r\n  c: [é,\r\n   😀]\r\n  k: v\r\n\r\n...\r\n",
        ),
        ('{"a": 1, "b": {"c": 2}, "d": 3}\n', '{"a": 1, "b": {"c": 2 , "k": "v"}, "d": 3}\n'),
        ("b:\n  ? c\nd: 1\n", None),
        ("a:\n  storagegen-omitted-0:  ~\nb: {}\n", None),
        ("a: 1\rb:\n  c: 1\n", None),
    ],
)
def test_partial_patch_matches_the_full_patch_or_returns_none(before, after):
    data, index = load_fully_indexed(before)
    desired = {**data, "b": {**data["b"], "k": "v"}}
    assert patch_mappings(before, [(index, data, desired)]) == after
