"""The sections from which objects are generated: drivers, platforms and `storageClasses`."""

from functools import cached_property

from postrender.config.sections.storage_classes import StorageClassesSection
from postrender.config.setting import Setting
lazy from postrender.config.sections.ceph import CephSection
lazy from postrender.config.sections.cloudstack import CloudStackSection
lazy from postrender.config.sections.cluster import ClusterSection
lazy from postrender.config.sections.driver import DriverSection
lazy from postrender.config.sections.lvms import LvmsSection
lazy from postrender.config.sections.openshift import CnvSection, HostPathSection
lazy from postrender.config.sections.openstack import OpenStackSection


class Providers:
    """Parses each section on first use, so that a render imports only the modules that it needs.

    An optional property is None if the config lacks that section. Any other has the defaults.
    """

    def __init__(self, root: Setting) -> None:
        self._root = root
        self._driver_sections: dict[str, DriverSection] = {}

    def has_section(self, name: str) -> bool:
        """Return whether the config has the section `name`, even an empty one."""
        return self._root[name].is_set

    def get_driver_section(self, name: str) -> DriverSection:
        """Return the StorageClass keys of the section `name`, which a driver's record declares."""
        if name not in self._driver_sections:
            self._driver_sections[name] = DriverSection(self._root[name])
        return self._driver_sections[name]

    @cached_property
    def storage_classes(self) -> StorageClassesSection:
        return StorageClassesSection(self._root["storageClasses"])

    @cached_property
    def cluster(self) -> ClusterSection:
        return ClusterSection(self._root["cluster"])

    @cached_property
    def aws(self) -> DriverSection | None:
        return self.get_driver_section("aws") if self.has_section("aws") else None

    @cached_property
    def ceph(self) -> CephSection:
        return CephSection(self._root["ceph"])

    @cached_property
    def openstack(self) -> OpenStackSection | None:
        setting = self._root["openstack"]
        return OpenStackSection(setting) if setting.is_set else None

    @cached_property
    def cnv(self) -> CnvSection | None:
        setting = self._root["cnv"]
        return CnvSection(setting) if setting.is_set else None

    @cached_property
    def host_path(self) -> HostPathSection | None:
        """The `hostPath` section. `cnv` implies one with the defaults."""
        setting = self._root["hostPath"]
        return HostPathSection(setting) if setting.is_set or self.cnv else None

    @cached_property
    def lvms(self) -> LvmsSection | None:
        setting = self._root["lvms"]
        return LvmsSection(setting, self.storage_classes) if setting.is_set else None

    @cached_property
    def cloudstack(self) -> CloudStackSection | None:
        setting = self._root["cloudstack"]
        return CloudStackSection(setting, self.cluster) if setting.is_set else None
