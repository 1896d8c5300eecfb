"""The registry of drivers, and the consistency of each record."""

import sys

import pytest

from postrender import drivers
from postrender.config.schema_file import load_schema
from tests.support.process import run_command
from tests.support.tools import ROOT
from tests.unit.drivers.support import (
    CSI,
    DRIVERS,
    EBS,
    make_custom_config,
)


@pytest.mark.parametrize("driver", DRIVERS.values(), ids=DRIVERS)
def test_record_is_registered_and_consistent_with_schema(driver):
    assert drivers.find_driver(driver.provisioner) is driver
    assert not driver.in_tree_name or drivers.find_csi_replacement(driver.in_tree_name) is driver
    referenced_keys = {key for rule in driver.rules for key in rule.keys} | {
        *driver.encryption_keys
    }
    assert {key for key in referenced_keys if not key.startswith(CSI)} <= driver.parameters.keys()
    assert driver.mutable_parameters.keys() <= driver.parameters.keys()
    assert set(driver.mutable_parameters.values()) <= driver.attributes.keys()
    if section := driver.section:
        assert driver in drivers.load_family(section.name)
        assert not section.built_in_classes.keys() & driver.platform_classes
        keys = load_schema().get_rule((section.name, section.list_key, 0))["properties"]
        driver_keys = {key for key in keys if keys[key].keys() != {"$ref"}}
        assert driver_keys == {"name", *section.shorthands}


def test_render_imports_only_configured_drivers():
    script = (
        "import sys; from tests.support.objects import build_plan; build_plan(sys.argv[1]);"
        "print(*(m.rpartition('.')[2] for m in sys.modules if m.startswith('postrender.drivers.')))"
    )
    config = "gce: {}\n" + make_custom_config("Longhorn", "")
    loaded = run_command(sys.executable, "-c", script, config, cwd=ROOT).stdout.split()
    assert set(loaded) == {
        "class_spec",
        "record",
        "rules",
        "value_types",
        "validation",
        "gce",
        "longhorn",
    }


@pytest.mark.parametrize(
    ("provisioner", "parameters", "expected"),
    [
        (EBS, {"Encrypted": "true"}, True),
        (EBS, {"encrypted": "True"}, False),
        (EBS, {"encrypted": "false", "kmsKeyId": "k"}, True),
        ("kubernetes.io/aws-ebs", {"encrypted": "True"}, True),
        ("kubernetes.io/aws-ebs", {"type": "gp2"}, False),
        ("disk.csi.azure.com", {"diskencryptionsetid": "/a"}, True),
        ("rook-ceph.rbd.csi.ceph.com", {"encrypted": "false"}, False),
        ("csi.hetzner.cloud", {f"{CSI}node-publish-secret-name": "a"}, True),
        ("example.com/other", {"encrypted": "true"}, True),
    ],
)
def test_is_encrypted(provisioner, parameters, expected):
    assert drivers.is_encrypted(provisioner, parameters) is expected
