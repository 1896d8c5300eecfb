"""VMware vSphere."""

from postrender.drivers.record import Driver, SectionLayout, build_empty_parameters
from postrender.drivers.value_types import TEXT, OneOf, define_keys

VSPHERE = Driver(
    "vSphere",
    "csi.vsphere.vmware.com",
    parameters={
        **define_keys("storagepolicyname datastoreurl fstype", TEXT),
        # Tanzu's clusters have a driver of the same name.
        **define_keys("svstorageclass storagepolicyid storagetopologytype", TEXT),
    },
    rejects_unknown_keys=True,
    ignores_key_case=True,
    file_systems=OneOf("ext4 ext3 xfs ntfs nfs4 nfs", ignore_case=True),
    build_snapshot_parameters=build_empty_parameters,
    in_tree_name="kubernetes.io/vsphere-volume",
    platform_classes={"thin-csi": "OpenShift"},
    section=SectionLayout(
        "vsphere",
        shorthands={"storagePolicy": "storagepolicyname", "datastoreURL": "datastoreurl"},
        built_in_classes={"vsphere": {}},
    ),
)
