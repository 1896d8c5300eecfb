"""The StorageClasses that each driver's config section generates."""

import pytest

from tests.support.objects import (
    index_by_name,
    render_objects,
)
from tests.unit.drivers.support import (
    CSI,
    DRIVERS,
    WAIT,
    get_warnings,
)


@pytest.mark.parametrize(
    ("config", "title", "mode", "expected"),
    [
        (
            "aws: {autoMode: true}",
            "EKS Auto Mode",
            WAIT,
            {name: {"type": name} for name in ("gp3", "sc1", "st1")},
        ),
        (
            "gce: {provision: {a: {type: hyperdisk-balanced, iops: 4000, throughput: 250Mi}}}",
            "GCE PD",
            WAIT,
            {
                "a": {"type": "hyperdisk-balanced", "provisioned-iops-on-create": "4000"}
                | {"provisioned-throughput-on-create": "250Mi"},
                **{
                    name: {"type": name} for name in ("hyperdisk-balanced", "pd-balanced", "pd-ssd")
                },
            },
        ),
        (
            "azure: {provision: [{name: premium-ssd, type: Premium_ZRS}]}",
            "Azure Disk",
            WAIT,
            {
                "premium-ssd": {"skuName": "Premium_ZRS"},
                "standard-ssd": {"skuName": "StandardSSD_LRS"},
            },
        ),
        (
            "azure: {builtIn: false, files: {a: {type: Premium_LRS, protocol: nfs}}}",
            "Azure Files",
            "Immediate",
            {"a": {"skuName": "Premium_LRS", "protocol": "nfs"}},
        ),
        (
            "vsphere: {provision: [{name: gold, parameters: {storagepolicyname: gold}}]}",
            "vSphere",
            WAIT,
            {"gold": {"storagepolicyname": "gold"}, "vsphere": None},
        ),
        (
            "longhorn: {provision: {two: {replicas: 2}}}",
            "Longhorn",
            WAIT,
            {"longhorn-replicated": {"numberOfReplicas": "3"}, "two": {"numberOfReplicas": "2"}},
        ),
    ],
)
def test_section_generates_expandable_classes_with_its_binding_mode(config, title, mode, expected):
    classes = index_by_name(render_objects(config), "StorageClass")
    assert {name: item.get("parameters") for name, item in classes.items()} == expected
    assert {
        (item["provisioner"], item["volumeBindingMode"], item["allowVolumeExpansion"])
        for item in classes.values()
    } == {(DRIVERS[title].provisioner, mode, True)}
    assert get_warnings(config) == []


def test_ceph_defaults_to_rook_names_and_accepts_overrides():
    files, block = render_objects("ceph:")
    assert (block["provisioner"], block["volumeBindingMode"]) == (
        "rook-ceph.rbd.csi.ceph.com",
        "Immediate",
    )
    assert (
        block["parameters"].items()
        >= {
            **{"clusterID": "rook-ceph", "pool": "replicapool"},
            f"{CSI}node-stage-secret-name": "rook-csi-rbd-node",
            f"{CSI}controller-expand-secret-name": "rook-csi-rbd-provisioner",
        }.items()
    )
    assert (files["provisioner"], files["parameters"]["fsName"]) == (
        "rook-ceph.cephfs.csi.ceph.com",
        "myfs",
    )

    (storage_class,) = render_objects(f"""
        ceph:
          namespace: c
          operatorNamespace: op
          builtIn: false
          provision:
            a: {{pool: p, encrypted: yes, parameters: {{{CSI}fstype: xfs, imageFormat: }}}}
    """)
    parameters = storage_class["parameters"]
    assert storage_class["provisioner"] == "op.rbd.csi.ceph.com"
    assert [parameters[key] for key in ("pool", "encrypted", f"{CSI}fstype")] == [
        "p",
        "true",
        "xfs",
    ]
    assert parameters["clusterID"] == parameters[f"{CSI}provisioner-secret-namespace"] == "c"
    assert "imageFormat" not in parameters
