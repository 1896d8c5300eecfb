"""Tests for the text patcher."""

import copy
import json
import random
import textwrap

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from postrender.errors import Error
from postrender.yaml_io.fields import Field, Tree
from postrender.yaml_io.parser import load_data
from postrender.yaml_io.patcher import patch_text
from tests.support.objects import (
    ALL_DEPLOYMENTS,
    HASH_ANNOTATION,
    TOLERATIONS,
    dump_yaml,
    get_hash,
    get_pod_spec,
    make_config_map,
    make_consumer,
    parse_yaml,
    render_text,
)
from tests.support.styles import dump_random_style
from tests.unit.yaml_io.strategies import DATA, MAPPINGS, mutate_data


def set_field(text, path, value):
    tree = Tree(load_data(text), "test")
    Field(tree, path).set(value)
    return patch_text(text, tree.data)


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("a: 1  # one\n", ("b",), "x", "a: 1  # one\nb: x\n"),
        ("a:\n    b: 1\n# c\nd: 2\n", ("a", "e"), "x", "a:\n    b: 1\n    e: x\n# c\nd: 2\n"),
        ("a:  # none\nb: 1\n", ("a", "k"), "x", "a:  # none\n  k: x\nb: 1\n"),
        ("a: [] # none\n", ("a",), ["x"], "a: # none\n- x\n"),
        ("a: 'old' # c\n", ("a",), "new", "a: 'new' # c\n"),
        ("a: {b: 1}\n", ("a", "c"), "x", 'a: {b: 1, "c": "x"}\n'),
        ("a: {b, c: 1}\n", ("a", "b"), "x", 'a: {b : "x", c: 1}\n'),
        (
            '{\n  "a": [\n    "x"\n  ]\n}\n',
            ("a",),
            ["x", "y"],
            '{\n  "a": [\n    "x", "y"\n  ]\n}\n',
        ),
        ("a:\n- x\n- 'w' # w\n- z\n", ("a",), ["w", "z"], "a:\n- 'w' # w\n- z\n"),
        ("a: [x, w, z]\n", ("a",), ["x"], "a: [x]\n"),
        ("a: |+\n  text\n\n", ("b",), "x", "a: |+\n  text\n\nb: x\n"),
        ("a: 1\r\n", ("b", "c"), "x", "a: 1\r\nb:\r\n  c: x\r\n"),
        ("é: 😀\nb: old\n", ("b",), "new", "é: 😀\nb: new\n"),
        ("a: 1\na: {}\n", ("a", "b"), "x", "a: 1\na:\n  b: x\n"),
        ("a: 1\n", ("b",), "two\nlines\n", "a: 1\nb: |\n  two\n  lines\n"),
        ("a: 1\n    # c\n", ("b",), "two\nlines\n", 'a: 1\nb: "two\\nlines\\n"\n    # c\n'),
        ("a: &x {m: 0750}\nb: *x\n", ("b", "c"), "x", "a: &x {m: 0750}\nb:\n  m: 0750\n  c: x\n"),
        ("a: &x\n  m: on\nb: *x\n", ("a", "c"), "x", 'a: &x\n  m: on\n  c: x\nb: {"m": on}\n'),
        ("a: &x {m: 1}\nb:\n  <<: *x\n", ("b", "m"), 2, "a: &x {m: 1}\nb:\n  <<: *x\n  m: 2\n"),
        ("a: &x\n  on: 'y'\nb: *x\n", ("a", "c"), 1, "a: &x\n  on: 'y'\n  c: 1\nb: {on: \"y\"}\n"),
        ("a: &x p\nb: &x q\nc: *x\n", ("a",), "r", "a: r\nb: &x q\nc: *x\n"),
    ],
)
def test_patch_changes_only_the_edited_node(before, path, value, after):
    assert set_field(before, path, value) == after


def test_long_explicit_key_is_preserved():
    key = "k" * 2000
    after = set_field(f"a: &x\n  ? {key}\n  : old\nb: *x\n", ("a", key), "new")
    assert yaml.safe_load(after) == {"a": {key: "new"}, "b": {key: "old"}}


def test_unsupported_layout_raises_an_error():
    with pytest.raises(Error, match="cannot be edited safely"):
        set_field("a:\r  b: 1\rc: 2\r", ("a", "d"), "x")


@given(MAPPINGS, DATA, st.integers())
def test_patched_text_parses_to_the_desired_data_in_any_style(data, other, seed):
    rng = random.Random(seed)
    data = {**data, "copy": copy.deepcopy(data)}
    text = dump_random_style(data, rng)
    desired = {key: mutate_data(value, other, rng) for key, value in data.items()}
    assert yaml.safe_load(text) == data
    result = yaml.safe_load(patch_text(text, load_data(json.dumps(desired, ensure_ascii=False))))
    assert json.dumps(result, sort_keys=True) == json.dumps(desired, sort_keys=True)


LAYOUTS = [
    *[dump_random_style] * 3,
    *[lambda data, rng: dump_random_style(data, rng, plain=True)] * 3,
    lambda data, _: json.dumps(data, indent=2, ensure_ascii=False) + "\n",
    lambda data, _: yaml.safe_dump(data, canonical=True),
    lambda data, _: yaml.safe_dump(data, default_flow_style=True, width=30),
    lambda data, _: yaml.safe_dump(data, default_style=">", indent=5),
]


@given(
    extra=DATA,
    annotations=st.sampled_from([None, {}, {"app": "web"}, {HASH_ANNOTATION: "stale"}]),
    tolerations=st.sampled_from([None, [], [{"key": "gpu"}]]),
    layout=st.sampled_from(LAYOUTS),
    seed=st.integers(),
)
def test_rendered_workload_in_any_style_has_only_the_expected_edits(
    extra, annotations, tolerations, layout, seed
):
    original = make_consumer(tolerations=tolerations, extra=extra)
    original["spec"]["template"]["metadata"]["annotations"] = annotations
    original["twin"] = original["spec"]["template"]  # may be emitted as an alias; must not change
    output = render_text(
        ALL_DEPLOYMENTS, layout(original, random.Random(seed)) + dump_yaml(make_config_map())
    )

    expected = json.loads(json.dumps(original))
    digest = get_hash(parse_yaml(render_text("", dump_yaml(make_consumer(), make_config_map())))[0])
    expected["spec"]["template"]["metadata"]["annotations"] = {
        **(annotations or {}),
        HASH_ANNOTATION: digest,
    }
    get_pod_spec(expected)["tolerations"] = [*(tolerations or []), *TOLERATIONS]
    assert parse_yaml(output)[0] == expected


def test_appended_tolerations_preserve_indentation_and_comments():
    before = """\
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              tolerations:
                - key: gpu   # keep
              containers: []
        """
    added = """\
                - key: node-role.kubernetes.io/control-plane
                  operator: Exists
                  effect: NoSchedule
                - key: node-role.kubernetes.io/master
                  operator: Exists
                  effect: NoSchedule
"""
    after = before.replace("# keep\n", "# keep\n" + added)
    assert render_text(ALL_DEPLOYMENTS, textwrap.dedent(before)) == textwrap.dedent(after)
