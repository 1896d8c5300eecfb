"""Builds the MachineDeployment of a worker node group."""

from postrender.config.sections.cloudstack import CloudStackSection, ClusterApiVersion, WorkerGroup
from postrender.kubernetes.generated import GeneratedObject
from postrender.yaml_io.data import Data, drop_empty_values

_CLUSTER_LABEL = "cluster.x-k8s.io/cluster-name"
_AUTOSCALER_PREFIX = "cluster.x-k8s.io/cluster-api-autoscaler-node-group"


def build_machine_deployment(
    group: WorkerGroup, template: GeneratedObject, section: CloudStackSection
) -> GeneratedObject:
    """Build the MachineDeployment of `group` in `section`, whose machines use `template`."""
    cluster = section.cluster
    spec = {
        "clusterName": cluster.name,
        # A replica count in the manifest would override the autoscaler at each upgrade.
        **({} if group.autoscaling else {"replicas": group.count}),
        "selector": {},
        **_build_strategy(group, section.api_version),
        "template": {
            "metadata": {"labels": {_CLUSTER_LABEL: cluster.name}},
            "spec": _build_machine_spec(group, template, section),
        },
    }
    return GeneratedObject(
        f"cluster.x-k8s.io/{section.api_version}",
        "MachineDeployment",
        group.name,
        {"spec": spec},
        namespace=section.namespace,
        labels={
            _CLUSTER_LABEL: cluster.name,
            "cluster.anywhere.eks.amazonaws.com/cluster-name": cluster.name,
            "cluster.anywhere.eks.amazonaws.com/cluster-namespace": cluster.namespace,
        },
        annotations=_build_autoscaler_annotations(group),
    )


def _build_machine_spec(
    group: WorkerGroup, template: GeneratedObject, section: CloudStackSection
) -> Data:
    def build_reference(api_version: str, kind: str, name: str) -> Data:
        if section.api_version is ClusterApiVersion.V1BETA1:
            return {"apiVersion": api_version, "kind": kind, "name": name}
        return {"apiGroup": api_version.partition("/")[0], "kind": kind, "name": name}

    bootstrap_reference = build_reference(
        "bootstrap.cluster.x-k8s.io/v1beta1", "KubeadmConfigTemplate", group.bootstrap_template
    )
    template_reference = build_reference(template.api_version, template.kind, template.name)
    return drop_empty_values(
        {
            "clusterName": section.cluster.name,
            "version": group.kubernetes_version,
            "failureDomain": group.failure_domain,
            "bootstrap": {"configRef": bootstrap_reference},
            "infrastructureRef": template_reference,
        }
    )


def _build_strategy(group: WorkerGroup, api_version: ClusterApiVersion) -> dict[str, Data]:
    if not (update := group.rolling_update):
        return {}
    limits = {"maxSurge": update.max_surge, "maxUnavailable": update.max_unavailable}
    strategy = {"strategy": {"type": "RollingUpdate", "rollingUpdate": limits}}
    return strategy if api_version is ClusterApiVersion.V1BETA1 else {"rollout": strategy}


def _build_autoscaler_annotations(group: WorkerGroup) -> dict[str, str]:
    if not group.autoscaling:
        return {}
    return {
        f"{_AUTOSCALER_PREFIX}-min-size": str(group.autoscaling.min_count),
        f"{_AUTOSCALER_PREFIX}-max-size": str(group.autoscaling.max_count),
    }
