"""The VolumeSnapshotClasses that are generated from the driver records."""

import pytest

from tests.support.objects import (
    index_by_name,
    make_resource,
    render_objects,
)
from tests.unit.drivers.support import (
    CSI,
    EBS,
    get_warnings,
)

SNAPSHOT_DEFAULT = "snapshot.storage.kubernetes.io/is-default-class"


def render_snapshot_classes(config, *chart):
    return index_by_name(render_objects(config, *chart), "VolumeSnapshotClass")


def test_each_driver_with_snapshots_gets_one_retaining_default_class():
    sections = "aws: {}\nopenstack: {}\nlonghorn: {}\nceph: {}\nhostPath: {}\n"
    config = sections + "storageClasses: {snapshots: true, default: false, exclude: [ceph-fs]}"
    classes = render_snapshot_classes(config)
    assert {item["driver"]: item.get("parameters") for item in classes.values()} == {
        EBS: None,
        "cinder.csi.openstack.org": {"force-create": "true"},
        "driver.longhorn.io": {"type": "snap"},
        "rook-ceph.rbd.csi.ceph.com": {
            "clusterID": "rook-ceph",
            f"{CSI}snapshotter-secret-name": "rook-csi-rbd-provisioner",
            f"{CSI}snapshotter-secret-namespace": "rook-ceph",
        },
    }
    for item in classes.values():
        assert item["deletionPolicy"] == "Retain"
        assert item["metadata"]["annotations"][SNAPSHOT_DEFAULT] == "true"
    assert get_warnings(config) == []
    assert render_objects(config, *render_objects(config)) == render_objects(config)
    assert render_snapshot_classes(config.replace("snapshots: true", "snapshots: false")) == {}


def test_driver_never_gets_second_default_snapshot_class():
    default_metadata = {"annotations": {SNAPSHOT_DEFAULT: "true"}}
    chart_class = make_resource(
        "snapshot.storage.k8s.io/v1", "VolumeSnapshotClass", "t", default_metadata, driver=EBS
    )
    for options, chart in (("true", [chart_class]), ("{default: false}", [])):
        generated_class = render_snapshot_classes(
            f"{{aws: {{}}, storageClasses: {{snapshots: {options}}}}}", *chart
        )[EBS]
        assert SNAPSHOT_DEFAULT not in generated_class["metadata"]["annotations"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            "storageClasses: {snapshots: true}",
            "storageClasses.snapshots: no generated StorageClass",
        ),
        (
            "{gce: {}, storageClasses: {snapshots: y, custom: {a: {provisioner: b}}}}",
            "StorageClass a: b ",
        ),
        (
            "ceph: {provision: {z: {parameters: {clusterID: z}}}}\nstorageClasses: {snapshots: y}",
            "StorageClass z",
        ),
    ],
)
def test_class_without_snapshot_class_is_a_warning(config, message):
    (warning,) = get_warnings(config)
    assert message in warning
