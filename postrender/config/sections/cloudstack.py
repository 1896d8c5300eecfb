"""The `cloudstack` section: EKS Anywhere's machine configs and worker node groups."""

from enum import StrEnum

from postrender.config.sections.base import Located
from postrender.config.sections.cloudstack_machines import MachineConfig
from postrender.config.sections.cluster import ClusterSection
from postrender.config.setting import Setting
from postrender.errors import suggest_name

MAX_GROUP_NAME_LENGTH = 63  # Cluster API uses the name as a label value.
# The keys that a spec copied from EKS Anywhere may have, and the kind in which each takes effect.
_IGNORED_KEYS = {
    **dict.fromkeys(("users", "labels", "taints", "kubeletConfiguration"), "KubeadmConfigTemplate"),
    "machineHealthCheck": "MachineHealthCheck",
}


class ClusterApiVersion(StrEnum):
    V1BETA1 = "v1beta1"
    V1BETA2 = "v1beta2"


class IgnoredKey(Located):
    """A key that is accepted, but that takes effect only in an object of kind `effective_kind`."""

    def __init__(self, setting: Setting, effective_kind: str) -> None:
        super().__init__(setting)
        self.effective_kind = effective_kind


class Autoscaling:
    """A group's `autoscalingConfiguration`. Its `count` is the default of `minCount`."""

    def __init__(self, setting: Setting, count: Setting) -> None:
        self.min_count = setting["minCount"].as_int(count.as_int())
        self.max_count = setting["maxCount"].as_int()
        if not self.min_count <= count.as_int(self.min_count) <= self.max_count:
            raise setting.make_error("requires minCount <= count <= maxCount")
        if count.as_int() > self.min_count:
            raise count.make_error(
                "cannot be applied: the autoscaler owns the replica count, so Cluster API starts "
                f"the group with minCount, {self.min_count}. Remove `count`, or raise minCount"
            )


class RollingUpdate:
    """A group's `upgradeRolloutStrategy.rollingUpdate`."""

    def __init__(self, setting: Setting) -> None:
        self.max_surge = setting["maxSurge"].or_default.as_int()
        self.max_unavailable = setting["maxUnavailable"].or_default.as_int()
        if not (self.max_surge or self.max_unavailable):
            raise setting.make_error(
                "requires maxSurge or maxUnavailable above 0, or no machine can be replaced"
            )


class WorkerGroup(Located):
    """One entry of `workerNodeGroupConfigurations`."""

    def __init__(self, setting: Setting, section: Setting, cluster_name: str) -> None:
        super().__init__(setting)
        self.name = _parse_group_name(setting, cluster_name)
        self.machine_config_name = _parse_machine_config_name(setting, section)
        self.kubernetes_version = _parse_kubernetes_version(setting["kubernetesVersion"], section)
        self.bootstrap_template = setting["bootstrapTemplate"].as_str(f"{self.name}-1")
        self.count = setting["count"].as_int(1)
        autoscaling = setting["autoscalingConfiguration"]
        self.autoscaling = (
            Autoscaling(autoscaling, setting["count"]) if autoscaling.is_set else None
        )
        self.failure_domain = _parse_failure_domain(setting["failureDomains"])
        strategy = setting["upgradeRolloutStrategy"]
        self.rolling_update = RollingUpdate(strategy["rollingUpdate"]) if strategy.value else None


class CloudStackSection:
    def __init__(self, setting: Setting, cluster: ClusterSection) -> None:
        if not cluster.name:
            raise setting.make_error("requires `cluster.name`")
        self.cluster = cluster
        self.namespace = setting["namespace"].or_default.as_str()
        self.api_version = ClusterApiVersion(setting["clusterApiVersion"].or_default.as_str())

        machines_setting = setting["machineConfigs"]
        machines = {name: machines_setting[name] for name in sorted(machines_setting.as_dict())}
        self.machine_configs = [MachineConfig(name, entry) for name, entry in machines.items()]
        for machine_config in self.machine_configs:
            machine_config.validate()

        groups = setting["workerNodeGroupConfigurations"].get_items()
        self.worker_groups = [WorkerGroup(entry, setting, cluster.name) for entry in groups]
        self.ignored_keys = [
            IgnoredKey(entry[key], kind)
            for entry in (*machines.values(), *groups)
            for key, kind in _IGNORED_KEYS.items()
            if entry[key].value
        ]


def _parse_group_name(group: Setting, cluster_name: str) -> str:
    if not group.get_entry_name() and group.path[-1] != 0:
        raise group.make_error("requires 'name'; only the first group may omit it")
    name = f"{cluster_name}-{group.get_entry_name('md-0')}"
    if len(name) > MAX_GROUP_NAME_LENGTH:
        raise group.make_error(
            f"the generated name {name} exceeds {MAX_GROUP_NAME_LENGTH} characters; shorten it"
        )
    return name


def _parse_machine_config_name(group: Setting, section: Setting) -> str:
    reference = group["machineGroupRef"]["name"]
    name, known_names = reference.as_str(), sorted(section["machineConfigs"].as_dict())
    if name not in known_names:
        raise reference.make_error(f"names no machine config; {suggest_name(name, known_names)}")
    return name


def _parse_kubernetes_version(setting: Setting, section: Setting) -> str:
    version, section_version = setting.as_str(), section["kubernetesVersion"].as_str()
    if version.startswith("v"):
        return version
    # EKS Anywhere accepts `1.27`, and resolves the patch version from a bundle that we lack.
    if setting.is_set and not section_version.startswith(f"v{version}."):
        raise setting.make_error(
            f"must be the full version of the group's image, such as v{version}.1"
        )
    if not section_version:
        raise section.make_error("requires 'kubernetesVersion' for its worker groups")
    return section_version


def _parse_failure_domain(setting: Setting) -> str:
    domains = setting.as_str_list()
    if len(domains) > 1:
        raise setting.make_error(
            "a MachineDeployment has only one failure domain; define a group for each"
        )
    return domains[0] if domains else ""
