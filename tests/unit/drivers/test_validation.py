"""Validation of a StorageClass against its driver's record."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postrender.errors import Error
from tests.support.objects import (
    build_plan,
    get_render_error,
    index_by_name,
    render_objects,
)
from tests.unit.drivers.support import (
    CSI,
    DRIVERS,
    WAIT,
    assert_mentions,
    generate_parameters,
    get_warnings,
    make_custom_config,
)

CEPH = f"clusterID: c, {CSI}secret-name: a, {CSI}secret-namespace: a"
EFS = "provisioningMode: efs-ap, fileSystemId: fs-1"
# A driver, its invalid parameters, and the keys and values that the error must name.
INVALID_PARAMETERS = [
    ("EBS", "throughput: 1000", "throughput iops 750"),
    ("EBS", f"{CSI}fsType: xfs", f"'{CSI}fstype'?"),
    ("EBS", f"fsType: xfs, {CSI}fstype: xfs", f"{CSI}fstype fsType both"),
    ("EBS", "volumeInitializationRate: 50", "volumeInitializationRate 100 300"),
    (
        "example.com/other",
        f"{CSI}node-stage-secret-name: a",
        f"{CSI}node-stage-secret-name {CSI}node-stage-secret-namespace",
    ),
    ("EKS Auto Mode", "type: gp2, iops: 4000", "iops gp3 gp2"),
    ("EFS", "fileSystemId: fs-1", "provisioningMode"),
    ("EFS", "provisioningMode: efs-ap", "fileSystemId fileSystemIdConfigRef"),
    ("EFS", f"{EFS}, gidRangeStart: 9, gidRangeEnd: 9", "gidRangeStart gidRangeEnd below"),
    ("EFS", f"{EFS}, directoryPerms: 799", "directoryPerms 0750"),
    ("GCE PD", "type: pd-sdd", "'pd-ssd'?"),
    ("GCE PD", "use-allowed-disk-topologies: true", "'use-allowed-disk-topology'?"),
    ("GCE PD", "fstype: xfs", f"'fstype' '{CSI}fstype'"),
    (
        "GCE PD",
        "type: hyperdisk-ml, provisioned-throughput-on-create: 250",
        "provisioned-throughput-on-create 250Mi",
    ),
    (
        "GCE PD",
        "enable-confidential-storage: true",
        "enable-confidential-storage disk-encryption-kms-key",
    ),
    ("GCE PD", "availability-class: regional-hard-failover", "regional-hard-failover disk"),
    ("Azure Disk", "skuname: premium_lrs", "'Premium_LRS'?"),
    (
        "Azure Disk",
        "skuName: Premium_LRS, storageAccountType: Premium_ZRS",
        "skuName storageAccountType",
    ),
    ("Azure Disk", "DiskIOPSReadWrite: 4000", "DiskIOPSReadWrite StandardSSD_LRS"),
    (
        "Azure Disk",
        "skuName: PremiumV2_LRS, cachingMode: ReadOnly",
        "PremiumV2_LRS cachingMode None",
    ),
    ("Azure Disk", "networkAccessPolicy: AllowPrivate", "AllowPrivate diskAccessID"),
    ("Azure Files", "protocol: nfs, skuName: standard_lrs", "nfs Premium skuName"),
    ("Azure Files", "allowSharedKeyAccess: false", "allowSharedKeyAccess storeAccountKey"),
    ("Azure Files", "matchTags: yes", "matchTags true false"),
    ("vSphere", "diskformat: thin", "'diskformat'"),
    ("Ceph RBD", CEPH, "pool topologyConstrainedPools"),
    ("Ceph RBD", "clusterID: c, pool: p", f"{CSI}provisioner-secret-name"),
    ("Ceph RBD", f"{CEPH}, pool: p, imageFeatures: 'layering,fast-diff'", "fast-diff object-map"),
    ("Ceph RBD", f"{CEPH}, pool: p, objectSize: 1000", "objectSize two"),
    ("my-rook.cephfs.csi.ceph.com", CEPH, "fsName"),
    ("Longhorn", "numberOfReplicas: 21", "numberOfReplicas 0 20"),
    (
        "Longhorn",
        "dataLocality: strict-local, numberOfReplicas: 2",
        "strict-local numberOfReplicas",
    ),
    ("Longhorn", "recurringJobSelector: '[{name: a}]'", "recurringJobSelector JSON"),
    ("vSphere", f"{CSI}fstype: zfs", f"{CSI}fstype ext4"),
    ("CloudStack", "", "csi.cloudstack.apache.org/disk-offering-id"),
]


@pytest.mark.parametrize(("title", "parameters", "expected_terms"), INVALID_PARAMETERS)
def test_invalid_parameters_are_rejected_unless_unchecked(title, parameters, expected_terms):
    message = get_render_error(make_custom_config(title, parameters))
    assert_mentions(message, "storageClasses.custom.a", "unchecked: true", *expected_terms.split())
    assert get_warnings(make_custom_config(title, parameters, "unchecked: true")) == []


@pytest.mark.parametrize(
    ("title", "parameters", "extra_keys", "expected_terms"),
    [
        ("EBS", "type: io1, iopsPerGB: 51", "", "iopsPerGB 500 gp3 50 io1"),
        ("EBS", "kmsKeyId: k, encrypted: false", "", "kmsKeyId encrypted"),
        ("EBS", "encrypted: True", "unchecked: true", "parameters.encrypted True false"),
        ("EKS Auto Mode", "newer: a", "", "'newer'"),
        ("Cinder", "typ: a", "", "'typ' 'type'?"),
        (
            "GCE PD",
            "type: pd-ssd, provisioned-iops-on-create: 9",
            "",
            "provisioned-iops-on-create pd-ssd",
        ),
        ("Longhorn", "numberofreplicas: 2", "", "'numberofreplicas' 'numberOfReplicas'?"),
        ("Hetzner", "fsformatoptions: a", "", "'fsFormatOptions'?"),
        ("TopoLVM", "", "", f"volumeBindingMode {WAIT}"),
    ],
)
def test_ignored_or_capped_parameter_is_a_warning(title, parameters, extra_keys, expected_terms):
    (warning,) = get_warnings(make_custom_config(title, parameters, extra_keys))
    assert warning.startswith("storagegen.yaml:1: storageClasses.custom.a")
    assert_mentions(warning, *expected_terms.split())


def test_unchecked_class_still_normalizes_encrypted_shorthand():
    config = "aws: {builtIn: false, provision: {a: {type: gp3, encrypted: Yes, unchecked: true}}}"
    assert render_objects(config)[0]["parameters"]["encrypted"] == "true"


def test_excluded_class_is_not_validated():
    assert "a" not in index_by_name(
        render_objects("{gce: {provision: {a: {type: x}}}, storageClasses: {exclude: [a]}}"),
        "StorageClass",
    )


@given(st.data())
def test_custom_class_is_rejected_with_location_or_keeps_parameters(data):
    driver = data.draw(st.sampled_from(list(DRIVERS.values())))
    parameters = data.draw(generate_parameters(driver))
    try:
        (spec,) = build_plan(make_custom_config(driver.title, json.dumps(parameters)[1:-1])).classes
    except Error as error:
        assert "storageClasses.custom.a" in str(error)  # noqa: PT017 - an error is a valid result
        return
    normalized_values = {
        spec.parameters[key] for key in parameters if spec.parameters[key] != parameters[key]
    }
    assert normalized_values <= (
        {"true", "false"} if driver.section and driver.section.name == "aws" else set()
    )


def test_vsphere_accepts_tanzu_keys():
    assert get_warnings(make_custom_config("vSphere", "svStorageClass: gold")) == []


def test_unsupported_expansion_is_a_warning():
    (warning,) = get_warnings(make_custom_config("EFS", "", "allowVolumeExpansion: true"))
    assert_mentions(warning, "storageClasses.custom.a", "EFS", "allowVolumeExpansion")
