"""The registry of storage drivers: one `Driver` record for each.

To add a driver, write its record, list it in `FAMILIES`, and add its section to the schema.
"""

from collections.abc import Callable

lazy from postrender.drivers.azure import AZURE_DISK, AZURE_FILES
lazy from postrender.drivers.ceph import CEPHFS, RBD
lazy from postrender.drivers.cinder import CINDER
lazy from postrender.drivers.cloudstack import CLOUDSTACK
lazy from postrender.drivers.ebs import EBS, EKS_AUTO_MODE
lazy from postrender.drivers.efs import EFS
lazy from postrender.drivers.gce import GCE_PD
lazy from postrender.drivers.hetzner import HETZNER
lazy from postrender.drivers.host_path import HOST_PATH
lazy from postrender.drivers.longhorn import LONGHORN
lazy from postrender.drivers.record import Driver
lazy from postrender.drivers.topolvm import TOPOLVM
lazy from postrender.drivers.vsphere import VSPHERE


class Family:
    """The drivers of one module, which is imported only when `load` is called.

    `provisioner_suffixes` selects the families to search for a CSI or in-tree provisioner.
    """

    def __init__(self, load: Callable[[], list[Driver]], *provisioner_suffixes: str) -> None:
        self.load = load
        self.provisioner_suffixes = provisioner_suffixes


# A family that has a config section has that section's name.
FAMILIES = {
    "aws": Family(lambda: [EBS, EKS_AUTO_MODE], "ebs.csi.aws.com", "eks.amazonaws.com", "/aws-ebs"),
    "efs": Family(lambda: [EFS], "efs.csi.aws.com"),
    "openstack": Family(lambda: [CINDER], "openstack.org", "/cinder"),
    "gce": Family(lambda: [GCE_PD], "gke.io", "/gce-pd"),
    "azure": Family(lambda: [AZURE_DISK, AZURE_FILES], "azure.com", "/azure-disk", "/azure-file"),
    "vsphere": Family(lambda: [VSPHERE], "vmware.com", "/vsphere-volume"),
    "ceph": Family(lambda: [RBD, CEPHFS], "ceph.com"),
    "longhorn": Family(lambda: [LONGHORN], "longhorn.io"),
    "topolvm": Family(lambda: [TOPOLVM], "topolvm.io"),
    "hetzner": Family(lambda: [HETZNER], "hetzner.cloud"),
    "cloudstack": Family(lambda: [CLOUDSTACK], "apache.org"),
    "hostPath": Family(lambda: [HOST_PATH], "hostpath-provisioner"),
}


def load_family(name: str) -> list[Driver]:
    """Import and return the drivers of the family `name`."""
    return FAMILIES[name].load()


def load_all_drivers() -> list[Driver]:
    """Import and return every driver."""
    return [*family.load() for family in FAMILIES.values()]


def find_driver(provisioner: str) -> Driver | None:
    """Return the CSI driver named `provisioner`, or None if it is unknown."""
    candidates = _load_candidates(provisioner)
    return next((driver for driver in candidates if driver.matches_provisioner(provisioner)), None)


def find_csi_replacement(provisioner: str) -> Driver | None:
    """Return the CSI driver to which Kubernetes migrates the in-tree `provisioner`, if any."""
    candidates = _load_candidates(provisioner)
    return next((driver for driver in candidates if driver.in_tree_name == provisioner), None)


def find_platform(provisioner: str, class_name: str) -> str:
    """Return the platform that creates `class_name` with `provisioner`, or an empty string."""
    if driver := find_driver(provisioner):
        return driver.platform_classes.get(class_name, "")
    replacement = find_csi_replacement(provisioner)
    return replacement.in_tree_classes.get(class_name, "") if replacement else ""


def is_encrypted(provisioner: str, parameters: dict[str, str]) -> bool:
    """Return whether a class with `provisioner` and `parameters` requests encryption.

    On a cloud that always encrypts, return whether it requests a customer-managed key.
    """
    if driver := find_driver(provisioner):
        return driver.is_encrypted(parameters)
    # In-tree provisioners also accept `True`, and most unknown drivers use the key `encrypted`.
    lowercase = {key.lower(): value.lower() for key, value in parameters.items()}
    if replacement := find_csi_replacement(provisioner):
        return replacement.is_encrypted(lowercase)
    return lowercase.get("encrypted") == "true"


def _load_candidates(provisioner: str) -> list[Driver]:
    return [
        *family.load()
        for family in FAMILIES.values()
        if provisioner.endswith(family.provisioner_suffixes)
    ]
