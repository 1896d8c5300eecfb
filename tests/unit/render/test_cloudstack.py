"""The Cluster API objects that the `cloudstack` section generates."""

import json

import pytest

from postrender.config.sections.cloudstack_machines import MachineConfig
from postrender.config.setting import ConfigTree, Setting
from postrender.render.generators.cloudstack.templates import build_machine_template
from tests.support.objects import get_diagnostics, get_render_error, render_objects
from tests.unit.drivers.support import (
    assert_mentions,
)

ANNOTATION_SUFFIX = ".cloudstack.anywhere.eks.amazonaws.com/v1alpha1"
MINIMAL_MACHINE = {"computeOffering": {"name": "large"}, "template": {"name": "rhel8"}}
DISK = {"name": "d", "mountPath": "/data", "device": "/dev/vdb", "filesystem": "xfs", "label": "l"}


def make_config(*groups, **machine):
    section = {
        "kubernetesVersion": "v1.27.1-eks-1-27-4",
        "machineConfigs": {"worker": MINIMAL_MACHINE | machine},
        "workerNodeGroupConfigurations": [
            {"machineGroupRef": {"name": "worker"}} | group for group in groups
        ],
    }
    return json.dumps({"cluster": {"name": "c", "namespace": "ns"}, "cloudstack": section})


def get_annotations(item):
    annotations = item["metadata"]["annotations"]
    return {
        key.removesuffix(ANNOTATION_SUFFIX): annotations[key]
        for key in annotations
        if not key.startswith("helm.sh")
    }


def test_machine_template_matches_eks_anywhere_fixture():
    # The fixture violates EKS Anywhere's validation rules, so it bypasses `validate`.
    disk = {
        **{"id": "diskOfferingID", "name": "diskOfferingName", "customSizeInGB": 5},
        **{"mountPath": "testMountPath", "device": "testDevice"},
        **{"filesystem": "testFilesystem", "label": "testLabel"},
    }
    offering = {"id": "computeOfferingID", "name": "computeOfferingName"}
    template = {"id": "templateID", "name": "templateName"}
    machine = {
        **{"computeOffering": offering, "template": template, "diskOffering": disk},
        **{"userCustomDetails": {"user": "details"}, "symlinks": {"sym": "link"}},
        **{"affinityGroupIds": ["ag1", "ag2"], "affinity": "pro"},
    }
    machine_config = MachineConfig("m", Setting(ConfigTree(machine, [], None)))
    manifest = build_machine_template(machine_config, "c", "n").data
    assert get_annotations(manifest) == {
        "mountpath.diskoffering": "testMountPath",
        "device.diskoffering": "testDevice",
        "filesystem.diskoffering": "testFilesystem",
        "label.diskoffering": "testLabel",
        "symlinks": "sym:link",
    }
    assert manifest["spec"]["template"]["spec"] == {
        **{"offering": offering, "template": template, "diskOffering": disk},
        **{"details": {"user": "details"}, "affinityGroupIDs": ["ag1", "ag2"], "affinity": "pro"},
    }


def test_machine_deployment_manifest():
    group = {"name": "md-0", "count": 3}
    _, deployment = render_objects(make_config(group, templateName="cloudstack-test-md-0-1"))
    cluster_label = {"cluster.x-k8s.io/cluster-name": "c"}
    bootstrap = {
        "apiVersion": "bootstrap.cluster.x-k8s.io/v1beta1",
        "kind": "KubeadmConfigTemplate",
    }
    machine = {
        "clusterName": "c",
        "version": "v1.27.1-eks-1-27-4",
        "bootstrap": {"configRef": {**bootstrap, "name": "c-md-0-1"}},
        "infrastructureRef": {
            "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta3",
            "kind": "CloudStackMachineTemplate",
            "name": "cloudstack-test-md-0-1",
        },
    }
    assert deployment == {
        "apiVersion": "cluster.x-k8s.io/v1beta1",
        "kind": "MachineDeployment",
        "metadata": {
            "name": "c-md-0",
            "namespace": "eksa-system",
            "labels": {
                **cluster_label,
                "cluster.anywhere.eks.amazonaws.com/cluster-name": "c",
                "cluster.anywhere.eks.amazonaws.com/cluster-namespace": "ns",
                "storagegen/managed": "true",
            },
            "annotations": {"helm.sh/resource-policy": "keep"},
        },
        "spec": {
            **{"clusterName": "c", "replicas": 3, "selector": {}},
            "template": {"metadata": {"labels": cluster_label}, "spec": machine},
        },
    }


@pytest.mark.parametrize(
    ("machine", "name"),
    [
        ({}, "c-worker-99076c0232"),
        ({"symlinks": {"/a": "/b"}, "diskOffering": {}, "affinity": ""}, "c-worker-99076c0232"),
        ({"diskOffering": DISK, "userCustomDetails": {"b": 1, "a": "é"}}, "c-worker-de18816f2c"),
    ],
)
def test_template_name_is_a_frozen_hash_of_the_spec(machine, name):
    template, deployment = render_objects(make_config({}, **machine))
    assert template["metadata"]["name"] == name
    assert deployment["spec"]["template"]["spec"]["infrastructureRef"]["name"] == name


def test_empty_fields_are_omitted():
    (template,) = render_objects(make_config(diskOffering={}, symlinks={}))
    assert get_annotations(template) == {}
    assert template["spec"]["template"]["spec"].keys() == {"offering", "template"}


def test_symlinks_are_sorted_as_joined_pairs():
    (template,) = render_objects(make_config(symlinks={"/var/log": "/a", "/var/log/pods": "/b"}))
    assert get_annotations(template)["symlinks"] == "/var/log/pods:/b,/var/log:/a"


def test_unquoted_affinity_no_stays_a_string():
    (template,) = render_objects(make_config(affinity="?").replace('"?"', "no"))
    assert template["spec"]["template"]["spec"]["affinity"] == "no"


@pytest.mark.parametrize(("group", "replicas"), [({}, 1), ({"count": 0}, 0)])
def test_first_group_has_default_name_and_count(group, replicas):
    _, deployment = render_objects(make_config(group))
    assert (deployment["metadata"]["name"], deployment["spec"]["replicas"]) == ("c-md-0", replicas)


def test_autoscaled_group_omits_replicas_and_keeps_strategy():
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 2}}
    group = {
        "autoscalingConfiguration": {"minCount": 0, "maxCount": 5},
        "upgradeRolloutStrategy": strategy,
    }
    _, deployment = render_objects(make_config(group))
    assert "replicas" not in deployment["spec"]
    assert deployment["spec"]["strategy"] == strategy
    assert get_annotations(deployment) == {
        "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "0",
        "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "5",
    }


@pytest.mark.parametrize(
    ("text", "expected_terms"),
    [
        (make_config(template={}), "worker.template: id name"),
        (make_config(affinity="Pro"), "worker.affinity: pro, anti, no"),
        (make_config(affinity="no", affinityGroupIds=["a"]), "worker.affinity: affinityGroupIds"),
        (
            make_config(diskOffering={"name": "d"}),
            "diskOffering: mountPath device filesystem label",
        ),
        (make_config(diskOffering={"device": "/dev/vdb"}), "diskOffering: id name"),
        (make_config(diskOffering=DISK | {"mountPath": "/"}), "diskOffering.mountPath: absolute"),
        (
            make_config(diskOffering=DISK | {"mountPath": "data"}),
            "diskOffering.mountPath: absolute",
        ),
        (make_config(symlinks={"/a:b": "/c"}), "worker.symlinks '/'"),
        (make_config(symlinks={"/a": "/c,d"}), "worker.symlinks '/'"),
        (make_config(symlinks={"/a/": "/c"}), "worker.symlinks '/'"),
        (make_config(userCustomDetails={"cpuNumber": 2}), "userCustomDetails.cpuNumber: reserved"),
        (make_config({"machineGroupRef": {"name": "workr"}}), "machineGroupRef.name: 'worker'?"),
        (make_config({"name": "a"}, {"name": "a"}), "[1]: MachineDeployment c-a"),
        (make_config({"name": "a"}, {}), "[1]: 'name'"),
        (make_config({"name": "a" * 62}), "[0]: 63"),
        (
            make_config({"count": 9, "autoscalingConfiguration": {"maxCount": 5}}),
            "autoscalingConfiguration: count maxCount",
        ),
        (
            make_config({"upgradeRolloutStrategy": {"rollingUpdate": {"maxSurge": 0}}}),
            "rollingUpdate: maxSurge maxUnavailable",
        ),
        (
            make_config({"count": 3, "autoscalingConfiguration": {"minCount": 1, "maxCount": 5}}),
            "[0].count: minCount, 1.",
        ),
        (make_config({"kubernetesVersion": "1.28"}), "kubernetesVersion: v1.28.1"),
        (make_config({"kubernetesVersion": "1.2"}), "kubernetesVersion: v1.2.1"),
        (make_config({"failureDomains": ["a", "b"]}), "failureDomains: MachineDeployment"),
        ("cloudstack:", "cloudstack: `cluster.name`"),
    ],
)
def test_eks_anywhere_rule_violations_are_config_errors(text, expected_terms):
    assert_mentions(get_render_error(text), *expected_terms.split())


def test_bootstrap_template_keys_are_warnings():
    diagnostics = get_diagnostics(make_config({"taints": [{"key": "a"}]}, users=[{"name": "capc"}]))
    assert [diagnostic.is_warning for diagnostic in diagnostics] == [True, True]
    assert_mentions(diagnostics[0].text, ".users: ", "KubeadmConfigTemplate")
    assert_mentions(diagnostics[1].text, ".taints: ", "KubeadmConfigTemplate")


def test_min_count_defaults_to_count():
    _, deployment = render_objects(
        make_config({"count": 3, "autoscalingConfiguration": {"maxCount": 5}})
    )
    assert list(get_annotations(deployment).values()) == ["3", "5"]


@pytest.mark.parametrize(
    ("version", "full_version"), [("1.27", "v1.27.1-eks-1-27-4"), ("v1.26.3", "v1.26.3")]
)
def test_eks_anywhere_group_keys_are_applied_or_reported(version, full_version):
    group = {
        **{"kubernetesVersion": version, "failureDomains": ["zone-a"]},
        **{"machineHealthCheck": {"maxUnhealthy": "40%"}, "kubeletConfiguration": {"maxPods": 9}},
    }
    machine = render_objects(make_config(group))[1]["spec"]["template"]["spec"]
    assert (machine["version"], machine["failureDomain"]) == (full_version, "zone-a")
    kubelet, health = (
        diagnostic.text
        for diagnostic in get_diagnostics(make_config(group))
        if diagnostic.is_warning
    )
    assert_mentions(kubelet, ".kubeletConfiguration: ", "KubeadmConfigTemplate")
    assert_mentions(health, ".machineHealthCheck: ", "MachineHealthCheck")


def test_namespace_and_api_version_are_configurable():
    data = json.loads(make_config({"upgradeRolloutStrategy": {"type": "RollingUpdate"}}))
    data["cloudstack"] |= {"namespace": "capi", "clusterApiVersion": "v1beta2"}
    template, deployment = render_objects(json.dumps(data))
    assert template["metadata"]["namespace"] == deployment["metadata"]["namespace"] == "capi"
    assert deployment["apiVersion"] == "cluster.x-k8s.io/v1beta2"
    assert deployment["spec"]["rollout"]["strategy"]["rollingUpdate"]["maxSurge"] == 1
    assert deployment["spec"]["template"]["spec"]["infrastructureRef"] == {
        "apiGroup": "infrastructure.cluster.x-k8s.io",
        "kind": "CloudStackMachineTemplate",
        "name": template["metadata"]["name"],
    }
