import pytest

from postrender.yaml_io.structural_diff import (
    ListDifference,
    ListItem,
    ValueDifference,
    iter_differences,
    iter_leaf_differences,
)

WEB = {"name": "web", "image": "web:1"}
PROXY = {"name": "proxy", "image": "proxy:1"}


def test_list_items_are_aligned_by_name():
    before, after = [WEB], [PROXY, WEB | {"image": "web:2"}]
    assert list(iter_differences({"containers": before}, {"containers": after})) == [
        ListDifference(("containers",), before, after, removed_indexes=[], added_indexes=[0]),
        ValueDifference(("containers", ListItem("web", 0), "image"), "web:1", "web:2"),
    ]


def test_null_equals_a_missing_key():
    assert list(iter_differences({"spec": {"replicas": None}}, {"spec": {}})) == []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([WEB], [WEB | {"image": "web:2"}], [("spec[web].image", "web:1", "web:2")]),
        ([WEB], [], [("spec[web].name", "web", None), ("spec[web].image", "web:1", None)]),
        ([{"port": "80"}], [{"port": "81"}], [("spec[0].port", "80", "81")]),
        (["a", "b"], ["a", "c"], [("spec", ["a", "b"], ["a", "c"])]),
        (None, {"a": {"b": "1"}}, [("spec.a.b", None, "1")]),
        ([WEB, PROXY], [PROXY, WEB], []),
        (None, {"a": {}, "b": []}, []),
    ],
)
def test_leaf_differences_have_printable_paths(before, after, expected):
    differences = iter_leaf_differences({"spec": before}, {"spec": after})
    assert [(leaf.path, leaf.old, leaf.new) for leaf in differences] == expected
