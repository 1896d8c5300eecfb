"""The rules of the EBS driver."""

import pytest

from tests.support.objects import (
    get_diagnostics,
    get_render_error,
    index_by_name,
    render_objects,
)
from tests.unit.drivers.support import (
    assert_mentions,
)


def render_classes(config, *chart):
    return index_by_name(render_objects(config, *chart), "StorageClass")


@pytest.mark.parametrize(
    ("fields", "expected_terms"),
    [
        ("type: gp3, iops: 4000, iopsPerGB: 5", "iops iopsPerGB both"),
        ("type: gp3, iops: 4000, parameters: {IOPSPERGB: 5}", "iops iopsPerGB both"),
        ("type: gp3, iops: 4000, parameters: {IOPS: 5000}", "parameters.IOPS: twice"),
        ("type: gp2, iops: 4000", "iops gp3 gp2"),
        ("type: io2, iops: 4000, throughput: 200", "throughput gp3 io2"),
        ("type: gp3, iops: 2999", "iops 3000 gp3"),
        ("type: gp3, throughput: 124", "throughput 125 2000"),
        ("type: gp3, iops: 2147483648", ".iops: 2147483647"),
        ("type: gp3, parameters: {iops: 1e4}", "parameters.iops: integer"),
        ("type: gp3, parameters: {encrypt: true}", "'encrypt' 'encrypted'?"),
        ("type: gp3, parameters: {encrypted: 1}", "parameters.encrypted: true false"),
        ("type: gp3, parameters: {blockSize: 4.0}", "parameters.blockSize: digits"),
        (
            "type: gp3, parameters: {csi.storage.k8s.io/fstype: XFS}",
            "csi.storage.k8s.io/fstype ext4 xfs",
        ),
        (
            "type: gp3, parameters: {csi.storage.k8s.io/fstype: xfs, numberOfInodes: 9}",
            "numberOfInodes ext4 xfs",
        ),
        ("type: gp3, parameters: {ext4ClusterSize: 16384}", "ext4ClusterSize ext4BigAlloc"),
    ],
)
def test_invalid_parameters_are_rejected(fields, expected_terms):
    message = get_render_error(f"aws: {{provision: [{{name: a, {fields}}}]}}")
    assert_mentions(message, "aws.provision[0]", *expected_terms.split())


@pytest.mark.parametrize(
    "fields",
    [
        "type: gp3, iops: 80000, throughput: 2000",
        "type: gp3, iops: 100, parameters: {allowAutoIOPSPerGBIncrease: true}",
        "type: gp3, iopsPerGB: 5, parameters: {tagSpecification_1: 'a={{ .PVCName }}'}",
    ],
)
def test_valid_parameters_are_accepted(fields):
    assert "a" in render_classes(f"aws: {{provision: [{{name: a, {fields}}}]}}")


def test_provisioned_iops_type_without_iops_is_a_warning():
    (diagnostic,) = get_diagnostics("aws: {provision: [{name: a, type: io2}]}")
    assert diagnostic.is_warning
    assert_mentions(diagnostic.text, "aws.provision[0]", "io2", "iops ", "iopsPerGB")
