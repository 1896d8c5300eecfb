"""The entries of `cloudstack.machineConfigs`, and EKS Anywhere's rules for them."""

from postrender.config.sections.base import Located
from postrender.config.setting import Setting
from postrender.yaml_io.data import drop_empty_values

_RESERVED_DETAILS = """
    keyboard cpu.corespersocket rootdisksize boot.mode nameonhypervisor nicAdapter
    rootDiskController dataDiskController svga.vramSize nestedVirtualizationFlag ramReservation
    hypervisortoolsversion platform timeoffset kvm.vnc.port kvm.vnc.address video.hardware video.ram
    smc.present firmware cpuNumber cpuSpeed memory cpuOvercommitRatio memoryOvercommitRatio
    Message.ReservedCapacityFreed.Flag deployvm SSH.PublicKey SSH.KeyPairNames password
    Encrypted.Password configDriveLocation nic network ip4Address ip6Address disk diskOffering
    configurationId keypairnames controlNodeLoginUser
"""


class ResourceIdentifier(Located):
    """A reference to a CloudStack resource by `id`, by `name`, or by both."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.id = setting["id"].as_str()
        self.name = setting["name"].as_str()

    def to_data(self) -> dict[str, str]:
        """Return the keys that are set."""
        return drop_empty_values({"id": self.id, "name": self.name})

    def validate(self) -> None:
        """Raise an error if neither key is set."""
        if not (self.id or self.name):
            raise self.make_error("requires an id or a name")


class DiskOffering(Located):
    """A machine's optional data disk."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.identifier = ResourceIdentifier(setting)
        self.size_in_gb = setting["customSizeInGB"].as_int()
        # By config key, which is also the key in a CloudStackMachineTemplate.
        self.mount_fields = {
            key: setting[key].as_str() for key in ("mountPath", "device", "filesystem", "label")
        }

    def validate(self) -> None:
        """Raise an error unless the disk is either fully specified or not specified at all."""
        if not (self.identifier.to_data() or self.size_in_gb or any(self.mount_fields.values())):
            return
        self.identifier.validate()
        if missing_keys := [key for key, value in self.mount_fields.items() if not value]:
            raise self.make_error(f"requires {', '.join(missing_keys)}")
        mount_path = self._setting["mountPath"]
        if mount_path.as_str() == "/" or not mount_path.as_str().startswith("/"):
            raise mount_path.make_error("must be an absolute path, other than /")


class MachineConfig(Located):
    def __init__(self, name: str, setting: Setting) -> None:
        super().__init__(setting)
        self.name = name
        self.template_name = setting["templateName"].as_str()
        self.compute_offering = ResourceIdentifier(setting["computeOffering"])
        self.template = ResourceIdentifier(setting["template"])
        self.disk_offering = DiskOffering(setting["diskOffering"])
        self.custom_details = setting["userCustomDetails"].as_str_dict()
        self.affinity = setting["affinity"].as_str()
        self.affinity_group_ids = setting["affinityGroupIds"].as_str_list()
        self.symlinks = setting["symlinks"].as_str_dict()

    def validate(self) -> None:
        """Enforce those of EKS Anywhere's rules that the schema does not express."""
        self.compute_offering.validate()
        self.template.validate()
        if self.affinity and self.affinity_group_ids:
            raise self._setting["affinity"].make_error(
                "cannot be combined with affinityGroupIds; keep one"
            )
        for key in self.custom_details:
            if key in _RESERVED_DETAILS.split():
                raise self._setting["userCustomDetails"][key].make_error(
                    "is reserved by CloudStack; remove it"
                )
        self.disk_offering.validate()
