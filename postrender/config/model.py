"""The validated config as typed sections."""

from functools import cached_property

from postrender.config.sections.base import LocatedString
from postrender.config.sections.config_hash import ConfigHashSection
from postrender.config.sections.providers import Providers
from postrender.config.setting import Setting
from postrender.errors import Error
from postrender.kubernetes.workloads import WorkloadCatalog
lazy from postrender.config.sections.api_server import ApiServerSection
lazy from postrender.config.sections.placement import PlacementRule, parse_placement_rules
lazy from postrender.config.sections.volume_claims import EtcdSection, VolumeClaimRule
lazy from postrender.config.sections.workloads import parse_workload_layouts


class Config:
    """Parses each section on first use, and imports its module only if the config sets it."""

    def __init__(self, root: Setting) -> None:
        self._root = root

    @cached_property
    def owner(self) -> LocatedString:
        """The only release that gets the generated objects. Empty if every release does."""
        return LocatedString(self._root["owner"])

    @cached_property
    def providers(self) -> Providers:
        return Providers(self._root)

    @cached_property
    def config_hash(self) -> ConfigHashSection:
        return ConfigHashSection(self._root["configHash"])

    @cached_property
    def placement_rules(self) -> list[PlacementRule]:
        """The rules of `controlPlane`, then those of `placement`."""
        is_set = self._root["controlPlane"].is_set or self._root["placement"].is_set
        return parse_placement_rules(self._root) if is_set else []

    @cached_property
    def volume_claim_rules(self) -> list[VolumeClaimRule]:
        return [VolumeClaimRule(entry) for entry in self._root["volumeClaims"].get_items()]

    @cached_property
    def etcd(self) -> EtcdSection | None:
        section = self._root["etcd"]
        return EtcdSection(section) if section.is_set else None

    @cached_property
    def api_server(self) -> ApiServerSection | None:
        section = self._root["apiServer"]
        return ApiServerSection(section) if section.is_set else None

    @cached_property
    def workloads(self) -> WorkloadCatalog:
        """The built-in workload kinds, and those of the `workloads` section."""
        section = self._root["workloads"]
        return WorkloadCatalog(parse_workload_layouts(section) if section.is_set else {})

    def make_error(self, message: str) -> Error:
        """Return an error about the whole config that prefixes `message` with the file name."""
        return self._root.make_error(message)
