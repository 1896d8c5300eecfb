"""Tests for the YAML parser."""

from postrender.yaml_io.parser import load_data


def test_merge_overrides_preceding_keys_as_in_helm():
    assert load_data("x: &x {b: merged}\ny:\n  b: own\n  <<: *x\n")["y"] == {"b": "merged"}
