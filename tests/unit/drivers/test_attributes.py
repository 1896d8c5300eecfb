"""The parameters of a VolumeAttributesClass."""

import pytest

from postrender.config.load import load_config
from postrender.drivers.attributes import get_modified_attributes, validate_attributes
from postrender.errors import Error
from tests.unit.drivers.support import (
    DRIVERS,
    EBS,
)


def parse_attributes(title, text, class_parameters=None):
    content = f"volumeClaims:\n  - match: {{}}\n    attributes: {{{text}}}".encode()
    (rule,) = load_config(["c.yaml"], read_file=lambda path: content).volume_claim_rules
    provisioner = DRIVERS[title].provisioner if title in DRIVERS else title
    return validate_attributes(provisioner, rule.attributes, class_parameters)[0]


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("EBS", "type: gp3, IOPS: 6000", {"iops": "6000", "type": "gp3"}),
        ("EBS", "throughput: 1000", {"throughput": "1000"}),
        ("EBS", "tagSpecification_1: a=b", {"tagSpecification_1": "a=b"}),
        ("GCE PD", "provisioned-iops-on-create: 4000", {"iops": "4000"}),
        ("Azure Disk", "iops: 5000", {"DiskIOPSReadWrite": "5000"}),
        ("example.com/other", "any: 1", {"any": "1"}),
    ],
)
def test_attributes_are_normalized(title, text, expected):
    assert parse_attributes(title, text) == expected


@pytest.mark.parametrize(
    ("title", "text", "class_parameters", "message"),
    [
        ("EBS", "iop: 1", None, r"\.iop: .*'iops'\?"),
        ("EBS", "encrypted: true", None, r"\.encrypted: .*EBS"),
        ("EBS", "type: gp4", None, r"\.type: .*gp2, gp3"),
        ("EBS", "type: gp2, iops: 4000", None, "iops .*gp2$"),
        ("EBS", "iops: 4000", {"Type": "gp2"}, "iops .*gp2$"),
        ("EBS", "throughput: 1000", {}, "throughput .*750"),
        (
            "Azure Disk",
            "iops: 1, DiskIOPSReadWrite: 2",
            None,
            r"\.DiskIOPSReadWrite: DiskIOPSReadWrite",
        ),
        ("Cinder", "type: a", None, ": .*Cinder"),
    ],
)
def test_invalid_attributes_are_rejected(title, text, class_parameters, message):
    with pytest.raises(Error, match=rf"^c.yaml:3: volumeClaims\[0\].attributes.*{message}"):
        parse_attributes(title, text, class_parameters)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"type": "gp2"}, {"IOPS": "4000"}, {"iops": "4000", "type": "gp3"}),
        ({}, {"type": "gp3", "encrypted": "true"}, {}),
    ],
)
def test_modified_attributes_include_only_mutable_parameters(old, new, expected):
    assert get_modified_attributes(EBS, old, new) == expected
