"""Merging of config files and `--config-set` overrides."""

import pytest

from postrender.errors import Error
from tests.support.objects import (
    build_plan,
    dump_yaml,
    make_config_map,
    make_consumer,
    render_text,
)


def list_class_names(*configs, overrides=()):
    return [spec.name for spec in build_plan(*configs, overrides=overrides).classes]


def test_files_merge_like_helm_values():
    base = "{aws: {}, openstack: {}, storageClasses: {exclude: [gp2], default: gp3}}"
    merged = build_plan(base, "{openstack: null, storageClasses: {exclude: ['s.*']}}")
    assert [spec.name for spec in merged.classes] == ["gp2", "gp3"]
    assert merged.class_options.named_default == "gp3"


def test_empty_section_in_overlay_adds_but_never_removes():
    assert list_class_names("", "openstack:") == ["cinder"]
    assert list_class_names("", "openstack: null") == []
    with pytest.raises(Error, match=r"second.yaml:1: aws: is empty.*write `null`"):
        build_plan("aws: {}", "aws:")


def test_error_names_the_layer_that_set_the_key():
    with pytest.raises(Error, match=r"^storagegen.yaml:2: cnv.edition"):
        build_plan("cnv:\n  edition: red", "cnv:\n  channel: fast")
    with pytest.raises(Error, match=r"^--config-set: cnv.edition"):
        build_plan("cnv: {}", overrides=["cnv.edition=red"])


@pytest.mark.parametrize(
    ("override", "names"),
    [
        ("aws=null", []),
        ("cnv=null", ["a", "gp2", "gp3", "sc1", "st1"]),
        ("storageClasses.exclude={gp2,gp3}", ["a", "sc1", "st1"]),
        ("storageClasses.exclude=['s.*', gp2]", ["a", "gp3"]),
        ("storageClasses.exclude[0]=[gs].*", ["a"]),
        ("aws.provision[0].name=sc1", ["gp2", "gp3", "sc1", "st1"]),
        ("aws.provision[1]={name: b, type: gp2}", ["a", "b", "gp2", "gp3", "sc1", "st1"]),
    ],
)
def test_override_sets_one_key(override, names):
    assert (
        list_class_names("aws: {provision: [{name: a, type: gp3}]}", overrides=[override]) == names
    )


def test_override_value_stays_a_string():
    override = r"hostPath.annotations.example\.com/a=b: c # d"
    assert 'example.com/a: "b: c # d"' in render_text(build_plan("", overrides=[override]))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("aws", "takes PATH=VALUE"),
        ("aws..a=1", "takes PATH=VALUE"),
        ("aws.provision[3].name=a", "aws.provision has 0 items"),
        ("aws[0]=a", "aws is not a list"),
    ],
)
def test_invalid_override_is_rejected(override, message):
    with pytest.raises(Error, match=message):
        build_plan("aws: {}", overrides=[override])


BY_NAME = """
aws:
  provision:
    encrypted: {type: gp3, encrypted: true, reclaimPolicy: Retain}
    old: {type: gp2}
storageClasses: {custom: {123: {provisioner: a}, on: {provisioner: a}}}
controlPlane:
  web: {match: {name: web}, nodeSelector: {a: b}}
  gone: {match: {name: none}}
configHash: {skip: {conf: {kind: ConfigMap}}}
"""
OVERLAY = """
aws: {provision: {encrypted: {iops: 6000}, old: null, new: {type: io2, iops: 100}}}
controlPlane: {gone: null, later: {match: {}, nodeSelector: {a: c}}}
"""
AS_LISTS = """
aws:
  provision:
    - {name: encrypted, type: gp3, encrypted: true, reclaimPolicy: Retain, iops: 6000}
    - {name: new, type: io2, iops: 200}
storageClasses: {custom: [{name: 123, provisioner: a}, {name: on, provisioner: a}]}
controlPlane:
  - {match: {name: web}, nodeSelector: {a: b}}
  - {match: {}, nodeSelector: {a: c}}
configHash: {skip: [{kind: ConfigMap}]}
"""


def test_mappings_by_name_merge_and_equal_lists():
    merged = build_plan(BY_NAME, OVERLAY, overrides=["aws.provision.new.iops=200"])
    source = dump_yaml(make_consumer(), make_config_map())
    assert render_text(merged, source) == render_text(AS_LISTS, source)


def test_entry_error_names_the_layer_that_set_the_key():
    with pytest.raises(Error, match=r"^second.yaml:1: aws.provision.old.iops: must be a whole"):
        build_plan(BY_NAME, "aws: {provision: {old: {iops: many}}}")


def test_overlay_list_replaces_mapping_but_not_the_reverse():
    assert "old" not in list_class_names(BY_NAME, "aws: {provision: [{name: a, type: gp3}]}")
    with pytest.raises(Error, match=r"^second.yaml:2: aws.provision: is a mapping, but an earlier"):
        build_plan(AS_LISTS, OVERLAY)
