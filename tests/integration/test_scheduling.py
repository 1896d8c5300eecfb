"""The `no-node` and `missing-class` checks, which predict pending pods and PVCs."""

from tests.support.findings import assert_finding, parse_findings
from tests.support.helm import on_one_helm
from tests.support.objects import (
    CONTROL_PLANE,
    make_claim_template,
    make_crd,
    make_resource,
    make_stateful_set,
    make_storage_class,
    make_workload,
)
from tests.support.release import extract_config


@on_one_helm
def test_cluster_change_is_only_a_warning_for_unchanged_specs(release, cluster, default_class):
    linux = {"kubernetes.io/os": "linux"}
    cluster.create(make_resource("v1", "Node", "a", {"labels": linux}))
    cluster.create(make_crd("Prometheus", "monitoring.coreos.com"))
    cluster.wait_for_crds()

    def set_chart(version, image):
        storage = {"volumeClaimTemplate": {"spec": make_claim_template()["spec"]}}
        spec = {"version": version, "storage": storage}
        prometheus = make_resource("monitoring.coreos.com/v1", "Prometheus", "main", spec=spec)
        deployment = make_workload(nodeSelector=linux, container={"image": image})
        return release.set_objects(make_storage_class("own"), prometheus, deployment)

    set_chart("v1", "v1").run("install")
    cluster.call_api("DELETE", "storageclasses")
    cluster.create(make_storage_class("own"))
    cluster.run_kubectl("taint", "node", "a", "CriticalAddonsOnly=true:NoSchedule")
    stderr = set_chart("v2", "v1").run("upgrade").stderr
    assert_finding(stderr, "missing-class", "Prometheus main", severity="warning")
    assert_finding(stderr, "no-node", "Deployment web", "CriticalAddonsOnly", severity="warning")
    assert_finding(set_chart("v2", "v2").assert_refused("upgrade"), "no-node", "Deployment web")


@on_one_helm
def test_claim_template_without_a_class_needs_a_default_class(release, cluster):
    cluster.create(make_storage_class("gp2"))
    release.set_objects(make_stateful_set(claims=[make_claim_template()]))
    stderr = release.assert_refused("install")
    assert_finding(stderr, "missing-class", "StatefulSet db", "gp2", "storageClasses.default")
    release.configure("volumeClaims: [{match: {}, className: gp2}]")
    release.run("install")


@on_one_helm
def test_no_node_considers_taints_and_ignores_a_charts_unscheduled_daemon_set(release, cluster):
    taint = {"key": "CriticalAddonsOnly", "value": "true", "effect": "NoExecute"}
    metadata = {"labels": {CONTROL_PLANE: "true"}}
    cluster.create(make_resource("v1", "Node", "server", metadata, spec={"taints": [taint]}))
    agent = make_workload("agent", "DaemonSet", nodeSelector={"kubernetes.io/os": "windows"})
    release.set_objects(make_workload(), agent)
    release.configure("controlPlane: [{match: {kind: Deployment}, pin: true}]")
    finding = assert_finding(release.assert_refused("install"), "no-node", "Deployment web")
    tolerations = extract_config(finding.remedy)
    release.configure(f"controlPlane: [{{match: {{kind: Deployment}}, pin: true, {tolerations}}}]")
    assert parse_findings(release.run("install").stderr, "no-node") == []

    release.configure("placement: [{match: {kind: DaemonSet}, nodeSelector: {pool: none}}]")
    stderr = release.run("upgrade", "--dry-run").stderr
    assert_finding(stderr, "no-node", "DaemonSet agent", severity="warning")
