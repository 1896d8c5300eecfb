"""The conversion of live StorageClasses to a config."""

import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from postrender.class_import import ClassImport
from postrender.kubernetes.kinds import parse_object
from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    index_by_name,
    make_storage_class,
    render_objects,
)
from tests.unit.drivers.support import DRIVERS, EBS, WAIT, generate_parameters

HELM_METADATA = {
    "labels": {"app.kubernetes.io/managed-by": "Helm"},
    "annotations": {
        "meta.helm.sh/release-name": "infra",
        "meta.helm.sh/release-namespace": "\nb: c",
    },
}
CLASS_NAMES = [
    "gp2",
    "gp3",
    "cinder",
    "ceph-rbd",
    "name",
    "type",
    "123",
    "on",
    "false",
    "null",
    "a.b",
    "1e3",
]


def import_classes(*classes, **options):
    return ClassImport([parse_object(item) for item in classes], **options).format_config()


def get_effective_spec(item):
    defaults = {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate", "parameters": {}}
    defaults |= {"allowVolumeExpansion": False, "mountOptions": []}
    return defaults | {key: value for key, value in item.items() if key != "metadata"}


def is_default(item):
    return item["metadata"].get("annotations", {}).get(DEFAULT_CLASS_ANNOTATION) == "true"


@st.composite
def generate_live_class(draw, name):
    driver = draw(st.sampled_from(list(DRIVERS.values())))
    names = [driver.provisioner, f"rook.{driver.provisioner}", driver.in_tree_name or "a/b"]
    parameters = draw(generate_parameters(driver))
    parameters |= draw(st.dictionaries(st.sampled_from(["<<", "on", "a b"]), st.text(), max_size=1))
    return make_storage_class(
        name,
        provisioner=draw(st.sampled_from([driver.provisioner, *names])),
        parameters=dict({key.lower(): (key, value) for key, value in parameters.items()}.values()),
        reclaimPolicy=draw(st.sampled_from(["Delete", "Retain"])),
        volumeBindingMode=draw(st.sampled_from(["Immediate", WAIT])),
        allowVolumeExpansion=draw(st.booleans()),
        mountOptions=draw(st.sampled_from([[], ["noatime", "uid=0"]])),
    )


def test_class_is_imported_into_driver_section_without_defaults():
    annotations = {
        DEFAULT_CLASS_ANNOTATION: "true",
        "kubectl.kubernetes.io/last-applied-configuration": "{}",
        "team": "a",
    }
    db = make_storage_class(
        "db",
        {"annotations": annotations},
        provisioner=EBS,
        parameters={"type": "gp3", "iops": "6000", "encrypted": "true", "blockSize": "4096"},
        reclaimPolicy="Retain",
        volumeBindingMode=WAIT,
        allowVolumeExpansion=True,
    )
    assert import_classes(db, make_storage_class("nfs")) == (
        "aws:\n"
        "  builtIn: false\n"
        "  provision:\n"
        "    db:\n"
        "      type: gp3\n"
        "      iops: 6000\n"
        "      encrypted: true\n"
        "      parameters:\n"
        "        blockSize: 4096\n"
        "      reclaimPolicy: Retain\n"
        "      annotations:\n"
        "        team: a\n"
        "storageClasses:\n"
        "  custom:\n"
        "    nfs:\n"
        "      provisioner: example.com/disk\n"
        "  default: db\n"
    )


def test_built_in_classes_round_trip_to_their_sections():
    sections = ("aws", "openstack", "gce", "azure", "vsphere", "ceph", "longhorn")
    classes = render_objects("".join(f"{name}: {{}}\n" for name in sections))
    config = yaml.safe_load(import_classes(*classes))
    assert (tuple(config), config["storageClasses"]) == (
        (*sections, "storageClasses"),
        {"default": "cinder"},
    )
    assert config["ceph"]["provision"] == {"ceph-rbd": {}}


@pytest.mark.parametrize(
    ("metadata", "provisioner", "owner"),
    [
        ({}, "kubernetes.io/aws-ebs", "EKS, by its name"),
        (HELM_METADATA, EBS, "release  b: c/infra"),
        ({"labels": {"addonmanager.kubernetes.io/mode": "EnsureExists"}}, EBS, "the cluster's"),
        ({"ownerReferences": [{"kind": "StorageCluster", "name": "odf"}]}, EBS, "StorageCluster"),
    ],
)
def test_foreign_class_is_excluded_unless_include_foreign(metadata, provisioner, owner):
    classes = (
        make_storage_class("gp2", metadata, provisioner=provisioner),
        make_storage_class("gp2.a"),
    )
    text = import_classes(*classes)
    assert text.startswith(f"# gp2 belongs to {owner}")
    assert list(index_by_name(render_objects(text), "StorageClass")) == ["gp2.a"]
    assert len(render_objects(import_classes(*classes, include_foreign=True))) == 2


def test_class_of_given_release_is_included():
    assert (
        len(
            render_objects(
                import_classes(make_storage_class("a", HELM_METADATA), release_name="infra")
            )
        )
        == 1
    )


def test_invalid_class_is_imported_as_unchecked():
    invalid_class = make_storage_class(
        "a", provisioner=EBS, parameters={"type": "gp3", "encrypted": "True"}
    )
    text = import_classes(
        invalid_class,
        make_storage_class("b", provisioner=EBS, parameters={"type": "gp2", "iops": "9"}),
    )
    assert re.search(r"(?m)^# a is `unchecked`[^:]*: parameters\.encrypted ", text)
    assert re.search(r"(?m)^# b is `unchecked`[^:]*: iops .*gp3", text)
    assert render_objects(text)[0]["parameters"] == invalid_class["parameters"]


def test_inexpressible_class_is_omitted_and_reported():
    text = import_classes(make_storage_class("a", parameters={"key": "1", "KEY": "2"}))
    assert re.match(r"# a is omitted[^:]*: is set twice", text)
    assert render_objects(text) == []


def test_newest_of_several_defaults_is_kept():
    old, new = (
        make_storage_class(
            name, {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}, "creationTimestamp": time}
        )
        for name, time in (("a", "2024-01-01T00:00:00Z"), ("b", "2025-01-01T00:00:00Z"))
    )
    assert list(map(is_default, render_objects(import_classes(old, new)))) == [False, True]


def test_default_with_boolean_name_is_dropped_and_reported():
    text = import_classes(
        make_storage_class("on", {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}})
    )
    assert text.startswith("# on is the default, but")
    assert not is_default(render_objects(text)[0])


@settings(max_examples=150)
@given(st.data())
def test_arbitrary_classes_round_trip(data):
    names = sorted(data.draw(st.sets(st.sampled_from(CLASS_NAMES), min_size=1, max_size=4)))
    classes = [data.draw(generate_live_class(name)) for name in names]
    default_candidates = [
        item for item in classes if item["metadata"]["name"] not in ("on", "false")
    ]
    if default := data.draw(st.sampled_from([None, *default_candidates])):
        default["metadata"]["annotations"] = {DEFAULT_CLASS_ANNOTATION: "true"}
    rendered = render_objects(import_classes(*classes, include_foreign=True))
    assert [
        (item["metadata"]["name"], get_effective_spec(item), is_default(item)) for item in rendered
    ] == [
        (item["metadata"]["name"], get_effective_spec(item), is_default(item)) for item in classes
    ]


def test_empty_import_can_be_appended_to_config():
    assert render_objects("hostPath: {}\n" + ClassImport([]).format_config()) == render_objects(
        "hostPath: {}"
    )
