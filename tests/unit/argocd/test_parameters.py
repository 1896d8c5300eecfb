"""The parameters that the plugin announces and parses."""

import json

import pytest

from postrender.argocd.parameters import build_announcement, read_parameters
from postrender.errors import Error

# As 0.2.1 announces them: the name, collectionType and itemType. Applications depend on these.
PUBLIC_PARAMETERS = [
    ("values-files", "array", "string"),
    ("ignore-missing-value-files", "string", "boolean"),
    ("values", "string", "string"),
    ("set", "map", "string"),
    ("set-string", "map", "string"),
    ("set-file", "map", "string"),
    ("release-name", "string", "string"),
    ("namespace", "string", "string"),
    ("kube-version", "string", "string"),
    ("api-versions", "array", "string"),
    ("skip-crds", "string", "boolean"),
    ("skip-tests", "string", "boolean"),
    ("skip-schema-validation", "string", "boolean"),
    ("config", "array", "string"),
    ("config-inline", "string", "string"),
    ("config-set", "map", "string"),
]


def parse_entries(*entries):
    return read_parameters({"ARGOCD_APP_PARAMETERS": json.dumps(entries)})


def test_announced_names_types_and_order_are_stable():
    announced = build_announcement()
    rows = [(entry["name"], entry["collectionType"], entry["itemType"]) for entry in announced]
    assert rows == PUBLIC_PARAMETERS
    assert {tuple(entry) for entry in announced} == {
        ("name", "tooltip", "itemType", "collectionType")
    }


def test_omitted_parameters_are_empty():
    assert not any(read_parameters({}))


@pytest.mark.parametrize(("name", "collection_type", "item_type"), PUBLIC_PARAMETERS)
def test_each_parameter_sets_exactly_one_field(name, collection_type, item_type):
    value = {"array": ["a"], "map": {"a": "b"}, "string": "true"}[collection_type]
    parameters = parse_entries({"name": name, collection_type: value})
    assert list(filter(None, parameters)) == [True if item_type == "boolean" else value]


@pytest.mark.parametrize(
    "entries",
    [
        [{"name": "values", "string": "hunter2"}, {"name": "values", "string": "hunter2"}],
        [{"name": "values", "string": "hunter2", "array": ["hunter2"]}],
        [{"name": "set", "map": ["hunter2"]}],
        [{"name": "set", "map": {"hunter2": 1}}],
        [{"name": "skip-crds", "string": "hunter2"}],
    ],
)
def test_error_names_the_parameter_and_omits_the_value(entries):
    with pytest.raises(Error, match=f"'{entries[0]['name']}'") as raised:
        parse_entries(*entries)
    assert "hunter2" not in str(raised.value)
