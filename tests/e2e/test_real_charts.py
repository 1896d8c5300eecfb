"""`render` on the output of real charts, with yq as the parser and an independent hash oracle."""

import copy
import json

import pytest

from tests.e2e.hash_oracle import compute_expected_hash
from tests.support.objects import HASH_ANNOTATION, TOLERATIONS
from tests.support.process import run_command, run_storagegen
from tests.support.tools import list_stream_names, read_real_stream, require_tool

SALT = "sixteen-characters"
CONFIG = f"""
aws: {{}}
configHash: {{salt: {SALT}}}
controlPlane: [{{match: {{kind: Deployment}}, optional: true}}]
"""
GENERATED_CLASS_COUNT = 4
# Blank lines, and the empty values that an edit may fill.
REPLACEABLE_LINES = {
    *("tolerations:", "tolerations: []", "[]"),
    *("annotations:", "annotations: {}", "{}"),
    "",
}


def parse_with_yq(text):
    output = run_command(require_tool("yq"), "--output-format=json", "--indent=0", stdin=text)
    return [item for item in map(json.loads, output.stdout.splitlines()) if item]


def build_expected_object(original, input_objects):
    """Return `original` with the hash and the tolerations that CONFIG adds."""
    if original["kind"] not in ("Deployment", "StatefulSet", "DaemonSet"):
        return original
    expected = copy.deepcopy(original)
    template = expected["spec"]["template"]
    if digest := compute_expected_hash(original, input_objects, SALT):
        annotations = template["metadata"].get("annotations") or {}
        template["metadata"]["annotations"] = {**annotations, HASH_ANNOTATION: digest}
    if original["kind"] == "Deployment":
        template["spec"]["tolerations"] = (template["spec"].get("tolerations") or []) + TOLERATIONS
    return expected


def is_generated(item):
    return "storagegen/managed" in (item["metadata"].get("labels") or {})


@pytest.mark.parametrize("name", list_stream_names())
def test_render_adds_only_expected_fields_and_is_idempotent(name, tmp_path):
    (tmp_path / "storagegen.yaml").write_text(CONFIG)
    source = read_real_stream(name).decode()
    output = run_storagegen("render", stdin=source, cwd=tmp_path).stdout
    assert run_storagegen("render", stdin=output, cwd=tmp_path).stdout == output

    input_objects, output_objects = parse_with_yq(source), parse_with_yq(output)
    chart_objects = [item for item in output_objects if not is_generated(item)]
    assert len(output_objects) - len(chart_objects) == GENERATED_CLASS_COUNT
    assert chart_objects == [build_expected_object(item, input_objects) for item in input_objects]

    # `in` consumes the iterator, so this asserts that the input's lines keep their order.
    output_lines = iter(output.splitlines())
    required_lines = (line for line in source.splitlines() if line.strip() not in REPLACEABLE_LINES)
    assert all(line in output_lines for line in required_lines)
