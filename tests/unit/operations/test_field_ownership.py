"""The data keys that a recreation and its undo carry over."""

import pytest

from postrender.helm.apply_strategy import ApplyStrategy
from postrender.kubernetes.kinds import parse_object
from postrender.operations.field_ownership import merge_unmanaged_fields, resolve_key_ownership
from tests.support.objects import make_config_map


def make_object(data, **keys_by_manager):
    entries = [
        {"manager": manager, "fieldsV1": {"f:data": {f"f:{key}": {} for key in keys}}}
        for manager, keys in keys_by_manager.items()
    ]
    return parse_object(make_config_map(metadata={"managedFields": entries}, data=data))


@pytest.mark.parametrize(
    ("strategy", "expected_keys"),
    [
        (ApplyStrategy(), ["foreign", "unowned"]),
        (ApplyStrategy(server_side=True), ["foreign", "unowned", "taken"]),
        (ApplyStrategy(replaces=True), []),
    ],
)
def test_recreation_keeps_the_keys_that_an_update_would(strategy, expected_keys):
    live = make_object(
        dict.fromkeys(("edited", "removed", "stale", "taken", "foreign", "unowned"), "live"),
        helm=["removed", "stale"],
        controller=["edited", "taken", "foreign"],
    )
    deployed = make_object(dict.fromkeys(("edited", "removed", "taken"), "old"))
    desired = make_object({"edited": "new"})
    merged = merge_unmanaged_fields(
        desired, resolve_key_ownership(live, deployed, desired, strategy)
    )
    assert merged.data["data"] == {"edited": "new"} | dict.fromkeys(expected_keys, "live")


def test_undo_keeps_what_other_managers_wrote_after_the_recreation():
    original = make_object({"setting": "old", "token": "old"})
    live = make_object(
        {"setting": "new", "added": "new", "token": "rotated", "late": "written"},
        helm=["setting"],
        controller=["token", "late"],
    )
    assert merge_unmanaged_fields(original, live).data["data"] == {
        "setting": "old",
        "token": "rotated",
        "late": "written",
    }
