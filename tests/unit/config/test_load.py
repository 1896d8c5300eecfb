"""Locating, decoding and caching config files."""

import json

import pytest

from tests.support.objects import (
    dump_yaml,
    make_config_map,
    make_consumer,
    render_text,
)
from tests.support.process import run_storagegen, write_files

CANONICAL_CONFIG = """\
cluster: {openshiftVersion: "4.10", singleNode: true}
cnv: {}
aws:
  provision:
    - {name: a, type: gp3, iops: 4000, encrypted: true}
    - {name: b, type: gp3, iops: 4000, encrypted: true}
"""
AS_JSON = {
    "$schema": "storagegen.schema.json",
    "cluster": {"openshiftVersion": "4.10", "singleNode": True},
    "cnv": None,
    "aws": {
        "provision": [
            {"name": name, "type": "gp3", "iops": 4000, "encrypted": True} for name in "ab"
        ]
    },
}
SHARED_KEYS = "type: gp3, iops: 4000, encrypted: true"


@pytest.mark.parametrize(
    "variant",
    [
        CANONICAL_CONFIG.replace("\n", "\r\n").encode(),
        CANONICAL_CONFIG.encode("utf-8-sig"),
        CANONICAL_CONFIG.encode("utf-16"),
        b"\xfe\xff" + CANONICAL_CONFIG.encode("utf-16-be"),
        "---\n" + CANONICAL_CONFIG,
        f"%YAML 1.1\n---\n{CANONICAL_CONFIG}...\n",
        CANONICAL_CONFIG + "---\n# nothing\n",
        CANONICAL_CONFIG.rstrip(),
        f"x-fast: &fast {{{SHARED_KEYS}}}\n" + CANONICAL_CONFIG.replace(SHARED_KEYS, "<<: *fast"),
        json.dumps(AS_JSON, indent="\t").encode(),
        CANONICAL_CONFIG.replace('"4.10"', "4.10"),
        CANONICAL_CONFIG.replace("4000", '"4000"'),
        CANONICAL_CONFIG.replace("true", '"true"'),
        CANONICAL_CONFIG.replace("true", "True"),
        CANONICAL_CONFIG.replace("true", "yes"),
        CANONICAL_CONFIG.replace("cnv: {}", "cnv:"),
        CANONICAL_CONFIG
        + "storageClasses:\n  exclude:\ncontrolPlane:\nconfigHash:\nworkloads: []\n",
    ],
)
def test_equivalent_config_encodings_render_identically(variant):
    assert render_text(variant) == render_text(CANONICAL_CONFIG)


def test_empty_config_adds_only_hashes():
    source = dump_yaml(make_consumer(), make_config_map())
    assert (
        render_text("", source) == render_text("# nothing\n", source) == render_text("{}", source)
    )
    assert render_text("", source).count("\n") == source.count("\n") + 2


def test_config_path_precedence_is_flag_variable_default(tmp_path):
    write_files(tmp_path, dict.fromkeys(["storagegen.yaml", "variable.yaml", "flag.yaml"], ""))
    env = {"STORAGEGEN_CONFIG": "variable.yaml"}
    assert run_storagegen("validate", cwd=tmp_path).stdout == "storagegen.yaml: valid\n"
    assert run_storagegen("validate", cwd=tmp_path, env=env).stdout == "variable.yaml: valid\n"
    assert run_storagegen("validate", "-c", "flag.yaml", cwd=tmp_path, env=env).stdout[:4] == "flag"


def test_paths_are_relative_to_their_config_file(tmp_path):
    files = {
        "a/base.yaml": "openstack: {cloudConfig: {file: cloud.conf}}",
        "a/cloud.conf": "[Global]",
        "b/more.yaml": "openstack: {cloudConfig: {create: true}}",
    }
    options = ("-c", "a/base.yaml", "-c", "b/more.yaml")
    result = run_storagegen("manifests", *options, cwd=write_files(tmp_path, files))
    assert "cloud.conf: W0dsb2JhbF0=" in result.stdout


def test_only_valid_configs_are_cached(tmp_path):
    write_files(tmp_path, {"good.yaml": "aws: {}", "bad.yaml": "aws: {x: 1}", "file": ""})
    options = {"cwd": tmp_path, "env": {"XDG_CACHE_HOME": tmp_path / "cache"}}
    for _ in range(2):
        run_storagegen("validate", "-c", "good.yaml", **options)
        run_storagegen("validate", "-c", "bad.yaml", code=1, **options)
        run_storagegen("validate", "-c", "good.yaml", "--config-set", "aws.x=1", code=1, **options)
    assert len(list((tmp_path / "cache/storagegen/valid").iterdir())) == 1


@pytest.mark.parametrize("cache", [None, "file/below"])
def test_missing_or_unwritable_cache_is_ignored(tmp_path, cache):
    write_files(tmp_path, {"storagegen.yaml": "aws: {}", "file": ""})
    env = {"HOME": None, "XDG_CACHE_HOME": cache and tmp_path / cache}
    assert run_storagegen("validate", cwd=tmp_path, env=env).stderr == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "storagegen.yaml"]
