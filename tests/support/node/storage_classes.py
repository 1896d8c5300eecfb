"""The test CSI driver's name and its StorageClasses. None of them is the default class."""

DRIVER_NAME = "loop.csi.test"


def _make_storage_class(name, binding_mode="WaitForFirstConsumer", **parameters):
    return {
        "metadata": {"name": name},
        "provisioner": DRIVER_NAME,
        "parameters": parameters,
        "volumeBindingMode": binding_mode,
        "allowVolumeExpansion": True,
    }


STORAGE_CLASSES = (
    # XFS expands while mounted. mkfs.xfs requires at least 300Mi.
    _make_storage_class("xfs", fsType="xfs"),
    _make_storage_class("xfs-immediate", "Immediate", fsType="xfs"),
    # Expands while mounted only where root has CAP_SYS_RESOURCE, and fails elsewhere.
    _make_storage_class("ext4", fsType="ext4"),
    # NodeExpandVolume returns FAILED_PRECONDITION until the volume is staged again.
    _make_storage_class("ext4-offline", fsType="ext4", expansion="offline"),
)
