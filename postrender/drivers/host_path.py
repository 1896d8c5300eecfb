"""KubeVirt's HostPathProvisioner."""

from postrender.drivers.record import Driver
from postrender.drivers.value_types import TEXT

HOST_PATH = Driver(
    "HostPathProvisioner",
    "kubevirt.io.hostpath-provisioner",
    parameters={"storagePool": TEXT},
    supports_expansion=False,
)
