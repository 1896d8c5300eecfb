"""Two-phase installs, which wait for an operator's CRDs or for a load balancer address."""

import json
import signal

import pytest

from tests.support.findings import (
    assert_finding,
    assert_message,
    find_lines,
    get_recovery_log,
    parse_planned_steps,
)
from tests.support.helm import on_one_helm
from tests.support.objects import dump_yaml, get_pod_spec, make_config_map, make_crd, make_resource
from tests.support.policies import install_unreachable_webhook
from tests.support.process import EXAMPLES, wait_until, write_chart

OLM_CRDS = [
    make_crd("OperatorGroup", "operators.coreos.com"),
    make_crd("Subscription", "operators.coreos.com", "v1alpha1"),
]
OPERATOR_CRDS = [
    make_crd("HyperConverged", "hco.kubevirt.io", "v1beta1"),
    make_crd("HostPathProvisioner", "hostpathprovisioner.kubevirt.io", "v1beta1", "Cluster"),
]
ADDRESS_FLAGS = ["--advertise-address=192.0.2.7", "--external-hostname=192.0.2.7"]


@pytest.fixture
def openshift(release, cluster):
    """A release that installs the OpenShift Virtualization operator."""
    write_chart(release.chart, dump_yaml(make_config_map()))
    release.configure("{cnv: {}, hostPath: {enabled: true, backingClass: false}}")
    cluster.create(*OLM_CRDS)
    cluster.call_api("DELETE", "namespaces", "openshift-cnv")
    # Finalize the namespace here, because its controller waits five seconds first.
    body = json.dumps(make_resource("v1", "Namespace", "openshift-cnv"))
    url = "/api/v1/namespaces/openshift-cnv/finalize"
    cluster.send_request("PUT", url, body, {"Content-Type": "application/json"})
    return release


@pytest.fixture
def control_plane(release, default_class):
    """A release whose API server needs the address of its load balancer."""
    release.chart = EXAMPLES / "control-plane/chart"
    release.configure("{apiServer: {}, etcd: {}}")
    return release


def set_ingress(release, *ingress):
    status = {"loadBalancer": {"ingress": list(ingress)}}
    release.patch_object("services", "kube-apiserver/status", {"status": status})


def get_api_server(release):
    return release.get("deployment", "kube-apiserver")


def get_address_flags(release):
    return get_pod_spec(get_api_server(release))["containers"][0]["command"][2:]


def wait_for_first_phase(release, process):
    wait_until(lambda: "step 2 of 3" in release.log or process.poll())


def assert_missing_address_refused(release):
    stderr = release.assert_refused("upgrade")
    assert_message(
        stderr.lower(), "service kube-apiserver", "apiserver.address", "nothing was changed"
    )


def test_custom_resources_are_installed_once_the_operator_creates_their_crds(openshift, cluster):
    with openshift.start("install") as process:
        wait_for_first_phase(openshift, process)
        assert_message(openshift.log, "step 2 of 3", "HyperConverged", "HostPathProvisioner")
        assert cluster.get("subscription", "hco-operatorhub", "-n", "openshift-cnv"), openshift.log
        cluster.create(*OPERATOR_CRDS)
        assert process.wait(timeout=60) == 0, openshift.log
    assert cluster.get("hyperconverged", "kubevirt-hyperconverged", "-n", "openshift-cnv")
    assert cluster.get("hostpathprovisioner", "hostpath-provisioner")
    assert "phase" not in openshift.run("upgrade").stderr

    cluster.run_kubectl("delete", "crd", "hostpathprovisioners.hostpathprovisioner.kubevirt.io")
    assert "HostPathProvisioner" in openshift.assert_refused("upgrade")


@on_one_helm
def test_install_resumes_after_a_timeout_between_phases(openshift, cluster):
    stderr = openshift.run("install", "--timeout=1s", code=1).stderr
    assert_message(stderr, "timed out", "HostPathProvisioner")
    cluster.create(*OPERATOR_CRDS)
    release_name = f"{openshift.namespace}/web"
    assert_message(openshift.run("install").stderr, release_name, "phase 1")
    assert cluster.get("hostpathprovisioner", "hostpath-provisioner")
    assert_message(openshift.assert_refused("install"), release_name, "upgrade")


@on_one_helm
def test_second_phase_waits_for_the_operators_webhook(openshift, cluster):
    cluster.create(*OPERATOR_CRDS)
    cluster.wait_for_crds()
    probe = make_resource("hostpathprovisioner.kubevirt.io/v1beta1", "HostPathProvisioner", "probe")
    install_unreachable_webhook(cluster, "*", "hostpathprovisioners", probe)
    with openshift.start("install") as process:
        wait_until(lambda: find_lines(openshift.log, "waiting", "webhook") or process.poll())
        cluster.call_api("DELETE", "validatingwebhookconfigurations")
        assert process.wait(timeout=60) == 0, openshift.log
    assert cluster.get("hostpathprovisioner", "hostpath-provisioner")


@on_one_helm
def test_install_resumes_after_an_interrupt_in_the_first_phase(openshift, cluster):
    with openshift.set_objects(make_config_map()).start("install", "--set=fail=true") as process:
        wait_until(lambda: openshift.list_objects("jobs") or process.poll())
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 1
    cluster.create(*OPERATOR_CRDS)
    openshift.run("install")
    assert cluster.get("hostpathprovisioner", "hostpath-provisioner")


@on_one_helm
def test_install_checks_both_phases_and_a_dry_run_does_not_wait(openshift, cluster):
    stderr = openshift.assert_refused("install", "--config-set=hostPath.backingClass=absent")
    assert_finding(stderr, "missing-class", "HostPathProvisioner hostpath-provisioner", "absent")
    snapshot = cluster.take_snapshot(openshift.namespace)
    steps = parse_planned_steps(openshift.run("install", "--dry-run=server").stderr)
    assert "phase 2 of 2" in steps[-1]
    assert cluster.take_snapshot(openshift.namespace) == snapshot


def test_second_phase_reuses_the_manifest_of_the_first(openshift, cluster):
    random_config_map = dump_yaml(make_config_map(data={"a": "{{ randAlpha 9 }}"}))
    write_chart(openshift.chart, "{{ if .Release.IsInstall }}" + random_config_map + "{{ end }}")
    with openshift.start("install") as process:
        wait_for_first_phase(openshift, process)
        first_phase_data = openshift.get("configmap", "conf")["data"]
        cluster.create(*OPERATOR_CRDS)
        assert process.wait(timeout=60) == 0, openshift.log
    assert openshift.get("configmap", "conf")["data"] == first_phase_data


def test_atomic_failure_reverts_the_first_phase(openshift):
    flags = (openshift.atomic_flag, "--timeout=2s")
    stderr = openshift.run("install", *flags, code=1).stderr
    assert_message(get_recovery_log(stderr), "uninstalling", "web")
    assert openshift.get("configmap", "conf") is None

    openshift.run_helm("install", "web", openshift.chart)
    write_chart(openshift.chart, dump_yaml(make_config_map(data={"a": "2"})))
    stderr = openshift.run("upgrade", *flags, code=1).stderr
    assert_message(get_recovery_log(stderr), "revision 1")
    assert openshift.get("configmap", "conf")["data"] == {"a": "1"}


def test_address_is_set_in_the_second_phase_and_never_removed(control_plane):
    with control_plane.start("upgrade", "--install") as process:
        wait_for_first_phase(control_plane, process)
        assert get_address_flags(control_plane) == []
        set_ingress(control_plane, {"ip": "192.0.2.7"})
        assert process.wait(timeout=60) == 0, control_plane.log
    assert get_address_flags(control_plane) == ADDRESS_FLAGS

    generation = get_api_server(control_plane)["metadata"]["generation"]
    control_plane.run("upgrade")
    assert get_api_server(control_plane)["metadata"]["generation"] == generation
    set_ingress(control_plane)
    assert_missing_address_refused(control_plane)


@on_one_helm
def test_install_resumes_after_a_kill_between_phases(control_plane):
    with control_plane.start("install", "--wait") as process:
        wait_for_first_phase(control_plane, process)
    stderr = control_plane.run("install", "--timeout=0s", code=1).stderr
    assert_message(stderr, "timed out", "Service kube-apiserver")
    set_ingress(control_plane, {"hostname": "lb.example.com"})
    control_plane.run("install")
    assert get_address_flags(control_plane) == ["--external-hostname=lb.example.com"]


def test_address_from_a_failed_revision_is_not_removed(control_plane):
    control_plane.run("install", "--timeout=0s", code=1)
    set_ingress(control_plane, {"ip": "192.0.2.7"})
    control_plane.run("upgrade", "--wait", "--timeout=1s", code=1)
    set_ingress(control_plane)
    assert_missing_address_refused(control_plane)
    assert get_address_flags(control_plane) == ADDRESS_FLAGS
