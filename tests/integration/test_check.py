"""The `check` command against a real API server."""

import json

import pytest

from tests.support.cluster import TOKENS
from tests.support.findings import assert_finding, assert_message
from tests.support.objects import (
    CONTROL_PLANE,
    DEFAULT_CLASS_ANNOTATION,
    dump_yaml,
    index_by_name,
    make_claim_template,
    make_crd,
    make_hook,
    make_pv,
    make_pvc,
    make_resource,
    make_stateful_set,
    make_storage_class,
    make_workload,
    render_objects,
)
from tests.support.process import allocate_ports, run_storagegen
from tests.support.release import make_job
from tests.support.simulated_node import start_pods


class CheckCommand:
    """Runs `storagegen check` on objects, and asserts that it does not modify the cluster."""

    def __init__(self, cluster, namespace, directory, env):
        self._cluster, self._namespace = cluster, namespace
        self._options = {"cwd": directory, "env": env}
        self.findings = []  # of the last call of `get_statuses`

    def get_statuses(self, *items, flags=("--release", "web")):
        """Return the status of each check that `items` do not pass."""
        result = self._run(items, flags, code=None)
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        assert result.returncode == (not report["ok"]) == ("failed" in report["checks"].values())
        assert all(finding["remedy"] for finding in report["findings"])
        self.findings = report["findings"]
        return {name: status for name, status in report["checks"].items() if status != "passed"}

    def get_error(self, *items, flags=("--release", "web")):
        """Assert that the command fails on `items` without a report, and return its stderr."""
        result = self._run(items, flags, code=1)
        assert result.stdout == ""
        return result.stderr

    def _run(self, items, flags, code):
        snapshot = self._cluster.take_snapshot(self._namespace)
        arguments = ("check", "-n", self._namespace, "-o", "json", *flags)
        result = run_storagegen(*arguments, stdin=dump_yaml(*items), code=code, **self._options)
        assert self._cluster.take_snapshot(self._namespace) == snapshot
        return result


@pytest.fixture
def check(cluster, namespace, kubectl_shim, tmp_path):
    env = kubectl_shim(f'echo "$*" >>{tmp_path}/calls; exec "$real" "$@"')
    return CheckCommand(cluster, namespace, tmp_path, env)


def make_owned_metadata(namespace, release="web", **annotations):
    annotations |= {
        "meta.helm.sh/release-name": release,
        "meta.helm.sh/release-namespace": namespace,
    }
    labels = {"app.kubernetes.io/managed-by": "Helm", "storagegen/managed": "true"}
    return {"labels": labels, "annotations": annotations}


def create_owned_objects(cluster, namespace, *items):
    metadata = make_owned_metadata(namespace)
    owned_items = (item | {"metadata": item["metadata"] | metadata} for item in items)
    cluster.create(*owned_items, namespace=namespace)


def make_node(name, **labels):
    return make_resource("v1", "Node", name, {"labels": labels})


def make_csi_driver(name):
    return make_resource("storage.k8s.io/v1", "CSIDriver", name, spec={})


@pytest.mark.parametrize(
    ("change", "should_fail"),
    [
        ({}, False),
        ({"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate", "parameters": None}, False),
        ({"allowVolumeExpansion": True, "mountOptions": ["ro"]}, False),
        ({"parameters": {"type": "ssd"}}, True),
        ({"provisioner": "example.com/other"}, True),
        ({"reclaimPolicy": "Retain"}, True),
        ({"volumeBindingMode": "WaitForFirstConsumer"}, True),
    ],
)
def test_class_changed_agrees_with_the_api_server(check, cluster, namespace, change, should_fail):
    cluster.create(make_storage_class("fast", make_owned_metadata(namespace)))
    desired = make_storage_class("fast", make_owned_metadata(namespace), **change)
    assert check.get_statuses(desired) == ({"class-changed": "failed"} if should_fail else {})
    result = cluster.run_kubectl("apply", "-f", "-", stdin=dump_yaml(desired), code=None)
    assert bool(result.returncode) == should_fail


def test_class_owner_fails_for_unmanaged_and_foreign_classes(check, cluster, namespace):
    foreign = make_storage_class("fast", make_owned_metadata(namespace, "other"))
    cluster.create(make_storage_class("gp2"), foreign)
    assert check.get_statuses(make_storage_class("gp2"), make_storage_class("fast")) == {
        "class-owner": "failed"
    }
    unmanaged_finding, foreign_finding = check.findings
    assert unmanaged_finding["subject"] == "StorageClass gp2"
    assert_message(unmanaged_finding["remedy"], "storageClasses.exclude", "--take-ownership")
    assert foreign_finding["subject"] == "StorageClass fast"
    assert_message(foreign_finding["problem"], f"{namespace}/other")


def test_ownership_is_checked_only_if_a_flag_or_label_names_the_release(check, cluster, namespace):
    storage_class = make_storage_class("fast")
    cluster.create(make_storage_class("fast", make_owned_metadata(namespace)))
    labeled = make_workload(metadata={"labels": {"app.kubernetes.io/instance": "web"}})
    assert check.get_statuses(storage_class, labeled, flags=()) == {}
    expected = dict.fromkeys(("class-owner", "data-loss"), "not checked")
    assert check.get_statuses(storage_class, flags=()) == expected


def test_second_default_and_dropped_class_are_warnings(check, cluster, namespace):
    annotations = {DEFAULT_CLASS_ANNOTATION: "true", "helm.sh/resource-policy": "keep"}
    cluster.create(make_storage_class("old", make_owned_metadata(namespace, **annotations)))
    generated = render_objects("openstack:")
    assert check.get_statuses(*generated)["missing-driver"] == "warned"
    cluster.create(make_csi_driver("cinder.csi.openstack.org"))
    assert check.get_statuses(*generated) == {"second-default": "warned", "class-dropped": "warned"}
    assert check.get_statuses(*generated, make_storage_class("old")) == {}


@pytest.mark.parametrize(
    ("claim_templates", "should_fail"),
    [
        ([make_claim_template(size="1024Mi", volumeMode="Filesystem", selector=None)], False),
        ([make_claim_template(metadata={"labels": {}, "annotations": None})], False),
        ([make_claim_template(size="2Gi")], True),
        ([make_claim_template(storageClassName="")], True),
        ([make_claim_template(metadata={"annotations": {"a": "b"}})], True),
        ([make_claim_template(), make_claim_template("more")], True),
        ([], True),
    ],
)
@pytest.mark.usefixtures("default_class")
def test_claim_changed_agrees_with_the_api_server(
    check, cluster, namespace, claim_templates, should_fail
):
    create_owned_objects(cluster, namespace, make_stateful_set(claims=[make_claim_template()]))
    start_pods(cluster, namespace)
    desired = make_stateful_set(claims=claim_templates)
    expected = {"claim-changed": "failed"} if should_fail else {}
    assert check.get_statuses(desired, make_stateful_set("new", ())) == expected
    assert all("storagegen upgrade" in finding["remedy"] for finding in check.findings)
    arguments = ("replace", "-n", namespace, "-f", "-")
    result = cluster.run_kubectl(*arguments, stdin=dump_yaml(desired), code=None)
    assert bool(result.returncode) == should_fail


def test_second_default_snapshot_class_is_a_warning(check, cluster):
    cluster.create(make_crd("VolumeSnapshotClass", "snapshot.storage.k8s.io", scope="Cluster"))
    cluster.wait_for_crds()
    config = "{aws: {}, storageClasses: {snapshots: %s}}"
    snapshot_classes = index_by_name(render_objects(config % "true"), "VolumeSnapshotClass")
    generated = snapshot_classes["ebs.csi.aws.com"]
    cluster.create(generated | {"metadata": generated["metadata"] | {"name": "platform"}})
    assert check.get_statuses(generated) == {"second-default": "warned"}
    assert "second-default" not in check.get_statuses(*render_objects(config % "{default: false}"))


def test_class_of_a_live_pvc_is_immutable(check, cluster, namespace):
    pvc = make_pvc("data", "old")
    create_owned_objects(cluster, namespace, pvc, make_pvc("none", ""))
    start_pods(cluster, namespace)
    failed = {"claim-changed": "failed"}
    for name in ("data", "none"):
        assert check.get_statuses(make_pvc(name, "new"), make_storage_class("new")) == failed
    assert check.get_statuses(make_pvc("data", None)) == failed
    assert check.get_statuses(pvc | make_claim_template()) == {}


def test_placement_of_a_live_job_is_immutable(check, cluster, namespace):
    job = make_job()
    create_owned_objects(cluster, namespace, job)
    assert check.get_statuses(job) == {}
    assert check.get_statuses(*render_objects("controlPlane: [{match: {}}]", job)) == {
        "job-changed": "failed"
    }


def test_missing_class_considers_the_state_after_the_deploy(check, cluster, namespace):
    removed_class = make_storage_class("removed", make_owned_metadata(namespace))
    del removed_class["metadata"]["labels"]["storagegen/managed"]
    cluster.create(
        make_csi_driver("kubevirt.io.hostpath-provisioner"),
        make_crd("HostPathProvisioner", "hostpathprovisioner.kubevirt.io", "v1beta1", "Cluster"),
        make_storage_class("live"),
        removed_class,
        make_pv("static", "manual"),
    )
    assert (
        check.get_statuses(make_pvc("a", "live"), make_pvc("b", "new"), make_storage_class("new"))
        == {}
    )
    assert check.get_statuses(make_pvc("a", "manual")) == {"missing-class": "warned"}
    template = {"spec": make_claim_template(storageClassName="x")["spec"]}
    ephemeral_volume = {"name": "v", "ephemeral": {"volumeClaimTemplate": template}}
    for items in (
        [make_pvc("a", "removed")],
        [make_stateful_set(claims=[make_claim_template(storageClassName="absent")])],
        [make_workload(volumes=[ephemeral_volume])],
        render_objects("hostPath:"),
    ):
        assert check.get_statuses(*items) == {"missing-class": "failed"}


def test_custom_resources_need_their_crd(check, cluster):
    crd = make_crd("Thing", "example.com")
    thing = make_resource("example.com/v1", "Thing", "a")
    failed = {"missing-crd": "failed"}
    assert check.get_statuses(thing) == failed
    assert check.get_statuses(make_workload(kind="StatefulSet", api="apps/v1beta2")) == failed
    assert check.get_statuses(make_hook(thing, "test")) == {}
    assert check.get_statuses(f"# Source: c/crds/a.yaml\n{json.dumps(crd)}\n", thing) == {}
    assert check.get_statuses(f"# Source: c/templates/a.yaml\n{json.dumps(crd)}\n", thing) != {}
    cluster.create(crd)
    cluster.wait_for_crds()
    assert check.get_statuses(thing) == {}
    assert check.get_statuses(make_resource("example.com/v2", "Thing", "a")) == failed


def test_pins_and_node_selectors_need_a_matching_node(check, cluster):
    pinned = render_objects("controlPlane: [{match: {}, pin: true}]", make_workload())[0]
    on_ssd = make_workload(nodeSelector={"disk": "ssd"})
    warned, failed = {"no-node": "warned"}, {"no-node": "failed"}
    assert check.get_statuses(on_ssd) == warned
    cluster.create(make_node("worker", disk="hdd"))
    assert check.get_statuses(pinned) == check.get_statuses(on_ssd) == failed
    assert check.get_statuses(on_ssd, flags=("--release=web", "--allow", "no-node")) == warned
    cluster.create(make_node("master", **{CONTROL_PLANE: "true"}))
    assert check.get_statuses(pinned) == {}
    assert check.get_statuses(make_workload(nodeSelector={CONTROL_PLANE: ""})) == failed


@pytest.mark.parametrize(
    "identity_flag", [f"--kube-token={TOKENS['limited']}", "--kube-as-user=limited"]
)
def test_forbidden_reads_are_reported_as_not_checked(check, tmp_path, identity_flag):
    items = (*render_objects("openstack:"), make_workload(nodeSelector={"a": "b"}))
    check_names = """class-changed class-owner second-default class-dropped no-node rejected
        data-loss class-weakened missing-driver"""
    expected = dict.fromkeys(check_names.split(), "not checked")
    assert check.get_statuses(*items, flags=[identity_flag]) == expected
    assert TOKENS["limited"] not in (tmp_path / "calls").read_text()


def test_unreachable_cluster_is_an_error(check):
    closed_server = f"--kube-apiserver=https://127.0.0.1:{allocate_ports(1)[0]}"
    assert "refused" in check.get_error(make_workload(), flags=[closed_server])


def test_empty_input_is_an_error(check):
    assert_message(check.get_error(), "input", "objects")


def test_unrendered_input_is_an_error(check, tmp_path):
    (tmp_path / "storagegen.yaml").write_text("aws:")
    assert_message(check.get_error(make_workload()), "helm storagegen template", "helm template")


def test_text_report_has_remedies_and_a_summary(cluster, kubectl_shim, tmp_path):
    cluster.create(make_storage_class("gp2"))
    env = kubectl_shim('exec "$real" "$@"')
    manifest = dump_yaml(*render_objects("aws:"))
    stdout = run_storagegen("check", stdin=manifest, env=env, cwd=tmp_path, code=1).stdout
    finding = assert_finding(stdout, "class-owner", "StorageClass gp2")
    assert "storageClasses.exclude" in finding.remedy
    assert stdout.splitlines()[-1].startswith("checks: 2 failed, ")
