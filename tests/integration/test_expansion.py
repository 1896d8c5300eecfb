"""Expanding PVCs and modifying their attributes, with real controllers and a simulated driver."""

import re

import pytest

from tests.integration.stateful_sets import (
    PVCS,
    RETENTION_POLICY,
    are_pods_adopted,
    get_database,
    get_pvc_sizes,
    get_template_size,
    make_database,
)
from tests.support.cluster import TOKENS
from tests.support.findings import assert_finding, assert_message, find_lines, parse_findings
from tests.support.helm import on_one_helm
from tests.support.objects import (
    get_pod_spec,
    make_claim_template,
    make_config_map,
    make_hook,
    make_pvc,
    make_resource,
    make_stateful_set,
    make_storage_class,
)
from tests.support.policies import bind_role
from tests.support.process import wait_until
from tests.support.release import FAILURE_FLAGS, extract_commands, extract_config
from tests.support.simulated_node import DRIVER, finish_resizing, set_pvc_status, start_pods
from tests.support.tools import read_real_stream

LIMITED_USER = ("--kube-token", TOKENS["limited"])


@pytest.mark.parametrize(("name", "policy"), [("postgresql", "Retain"), ("kafka", "Delete")])
@pytest.mark.usefixtures("default_class")
def test_real_databases_expand_and_keep_their_pods_and_pvcs(release, cluster, name, policy):
    stream = read_real_stream(f"bitnami-{name}").decode()
    stream = re.sub(r'(?m)(namespace: )"?apps"?$', rf"\1{release.namespace}", stream)
    templates_line = "  volumeClaimTemplates:\n"
    policy_line = f"  {RETENTION_POLICY}: {{whenDeleted: {policy}}}\n"
    release.set_manifest(stream.replace(templates_line, policy_line + templates_line))
    config = "configHash: {salt: a-salt-for-the-expansion-test}\n"
    release.configure(config)
    release.run("install")
    start_pods(cluster, release.namespace)
    uids = release.get_uids("pods", PVCS)

    release.configure(config + "volumeClaims: [{match: {kind: StatefulSet}, capacity: 20Gi}]")
    assert_message(release.run("upgrade").stderr, "step", "20Gi")
    release.run_plain("upgrade", "--post-renderer", release.helm.renderer)
    start_pods(cluster, release.namespace)
    assert get_pvc_sizes(release) == {"20Gi"}
    assert release.get_uids("pods", PVCS) == uids
    assert are_pods_adopted(release)
    (replacement,) = release.list_objects("statefulsets").values()
    assert replacement["spec"][RETENTION_POLICY]["whenDeleted"] == policy


def test_every_ordinal_expands_and_no_pod_restarts_before_helm_applies(deploy, release, cluster):
    database = make_database()
    del database["spec"]["replicas"]
    deploy(database, make_config_map())
    for replicas in (3, 2):
        release.run_kubectl("scale", "sts/db", f"--replicas={replicas}")
        start_pods(cluster, release.namespace)
    release.run_kubectl("rollout", "restart", "sts/db")
    start_pods(cluster, release.namespace)
    uids = release.get_uids("pods", PVCS)

    database["spec"]["volumeClaimTemplates"] = [make_claim_template(size="2Gi")]
    deploy(database, make_config_map())
    assert list(release.list_objects(PVCS)) == ["data-db-0", "data-db-1", "data-db-2"]
    assert get_pvc_sizes(release) == {"2Gi"}
    assert release.get_uids("pods", PVCS) == uids

    # A failing pre-upgrade hook exposes the state from before Helm applies anything.
    pod = make_resource("v1", "Pod", "stuck", spec=get_pod_spec(make_stateful_set(mounts=())))
    database["spec"]["volumeClaimTemplates"] = [make_claim_template(size="3Gi")]
    get_pod_spec(database)["containers"][0]["image"] = "v2"
    release.set_objects(database, make_hook(pod)).run("upgrade", "--timeout=1s", code=1)
    assert uids.items() <= release.get_uids("pods", PVCS).items()
    assert (get_template_size(release), get_pvc_sizes(release)) == ("2Gi", {"3Gi"})


@on_one_helm
def test_impossible_resize_is_refused_with_both_sizes_and_the_cause(deploy, release, cluster):
    def assert_expansion_refused(pvc_name, *values):
        stderr = release.assert_refused("upgrade")
        subject = f"PersistentVolumeClaim {pvc_name}"
        return assert_finding(stderr, "claim-changed", subject, ("2Gi", "4Gi"), *values)

    deploy(make_database("2Gi"))
    stderr = release.set_objects(make_database("1Gi")).assert_refused("upgrade")
    finding = assert_finding(stderr, "claim-changed", "StatefulSet db", ("2Gi", "1Gi"))
    release.run("upgrade", f"--config-set=volumeClaims=[{extract_config(finding.remedy)}]")
    release.set_objects(make_database("4Gi"))

    quota = make_resource("v1", "ResourceQuota", "disk", spec={"hard": {"requests.storage": "7Gi"}})
    cluster.call_api("POST", "resourcequotas", namespace=release.namespace, body=quota)
    wait_until(lambda: release.list_objects("resourcequotas")["disk"]["status"].get("used"))
    # The quota's limit, its usage and the additional storage.
    assert_expansion_refused("data-db-0", "disk", "requests.storage", ("7Gi", "4Gi", "4Gi"))
    cluster.call_api("DELETE", "resourcequotas", "disk", release.namespace)

    set_pvc_status(cluster, release.namespace, "data-db-1", phase="Pending")
    assert_expansion_refused("data-db-1", "bound")
    set_pvc_status(cluster, release.namespace, "data-db-1", phase="Bound")

    release.patch_object("storageclasses", "standard", {"allowVolumeExpansion": False})
    finding = assert_expansion_refused("data-db-0", "standard", "allowVolumeExpansion")
    release.run_remedy(*extract_commands(finding.remedy))
    release.run("upgrade")
    assert get_pvc_sizes(release) == {"4Gi"}


@on_one_helm
def test_no_pvc_expands_if_a_quota_prevents_storing_the_revision(deploy, release, cluster):
    def set_secret_quota(count):
        spec = {"hard": {"secrets": str(count)}}
        release.patch_object("resourcequotas", "few", {"spec": spec})
        status = spec | {"used": {"secrets": "1"}}
        wait_until(lambda: release.list_objects("resourcequotas")["few"]["status"] == status)

    deploy(make_database("2Gi"))
    quota = make_resource("v1", "ResourceQuota", "few", spec={})
    cluster.create(quota, namespace=release.namespace)
    set_secret_quota(2)
    stderr = release.set_objects(make_database("4Gi")).run("upgrade", code=1).stderr
    # The server's message is followed by a remedy about the quota.
    assert_message(stderr, "revision", ("exceeded quota: few", "quota"))
    assert get_pvc_sizes(release) == {"2Gi"}
    set_secret_quota(3)
    release.run("upgrade")
    assert get_pvc_sizes(release) == {"4Gi"}


def test_one_upgrade_can_both_allow_expansion_and_expand(deploy, release):
    def make_objects(size, allows_expansion):
        claim_template = make_claim_template(size=size, storageClassName="own")
        return (
            make_storage_class("own", provisioner=DRIVER, allowVolumeExpansion=allows_expansion),
            make_database(claim_templates=[claim_template]),
        )

    deploy(*make_objects("1Gi", allows_expansion=False))
    deploy(*make_objects("2Gi", allows_expansion=True))
    assert get_pvc_sizes(release) == {"2Gi"}
    deploy(*make_objects("2Gi", allows_expansion=False))


def test_rollback_restores_the_template_and_leaves_pvcs_expanded(deploy, release, cluster):
    def make_objects(size):
        return make_database(size), make_pvc("files", "standard") | make_claim_template(
            "files", size
        )

    deploy(*make_objects("1Gi"))
    uids = release.get_uids("pods", PVCS)
    release.set_objects(*make_objects("2Gi"))
    release.run("upgrade", *FAILURE_FLAGS, "--timeout=3s", release.atomic_flag, code=1)
    assert (get_template_size(release), get_pvc_sizes(release)) == ("1Gi", {"2Gi"})
    assert release.get_revision_statuses()[-1] == "deployed"

    deploy(*make_objects("3Gi"))
    finish_resizing(cluster, release.namespace)
    stored_manifest = release.run_helm("get", "manifest", "web", "--revision=1").stdout
    stderr = release.run("rollback", "1").stderr
    assert_finding(stderr, "claim-drift", "StatefulSet db", "3Gi", "1Gi", severity="warning")
    assert (get_template_size(release), get_pvc_sizes(release)) == ("1Gi", {"3Gi"})
    assert release.run_helm("get", "manifest", "web", "--revision=1").stdout == stored_manifest
    assert release.get_uids("pods", PVCS) == uids


@on_one_helm
def test_wait_reports_pending_restarts_and_infeasible_expansions(deploy, release, cluster):
    namespace, pending = release.namespace, {"type": "FileSystemResizePending", "status": "True"}
    deploy(make_database())
    release.set_objects(make_database("2Gi"))
    with release.start("upgrade", "--wait", "--timeout=6s") as process:
        wait_until(lambda: find_lines(release.log, "waiting", "2 of 2") or process.poll())
        set_pvc_status(cluster, namespace, "data-db-0", capacity={"storage": "2Gi"})
        message = "rpc error: code = FailedPrecondition desc = the volume is in use"
        conditions = [pending, {"type": "NodeResizeError", "status": "True", "message": message}]
        set_pvc_status(cluster, namespace, "data-db-1", conditions=conditions)
        assert process.wait(timeout=60) == 0, release.log
    assert extract_commands(release.log) == [f"kubectl delete pod db-1 -n {namespace}"]
    release.run_remedy(*extract_commands(release.log))

    start_pods(cluster, namespace)
    set_pvc_status(cluster, namespace, "data-db-1", conditions=[pending])
    release.set_objects(make_database("3Gi"))
    stderr = release.run("upgrade", "--wait", "--timeout=2s", code=1).stderr
    assert_message(stderr, "timed out", "data-db-1")
    assert not find_lines(stderr, "kubectl delete")

    infeasible = {"storage": "ControllerResizeInfeasible"}
    set_pvc_status(cluster, namespace, "data-db-0", allocatedResourceStatuses=infeasible)
    stderr = release.set_objects(make_database("9Ti")).run("upgrade", "--wait", code=1).stderr
    command = extract_commands(stderr)[-1]
    assert command.startswith("kubectl describe ")
    assert_message(release.run_remedy(command).stdout, "Name:", "data-db-0")


def test_rules_suggested_for_a_changed_class_modify_its_volumes(deploy, release, cluster):
    def configure_class(volume_type, rules=""):
        classes = f"aws: {{provision: [{{name: db, type: {volume_type}}}]}}\n"
        release.configure(f"{classes}volumeClaims:\n{rules}")

    configure_class("gp2")
    database = make_database(claim_templates=[make_claim_template(storageClassName="db")])
    items = (database, make_pvc("files", "db"))
    deploy(*items)
    uids = release.get_uids("pods", PVCS)
    configure_class("gp3")
    pvc_names = [f"{release.namespace}/{name}" for name in ("data-db-0", "data-db-1", "files")]
    finding = assert_finding(
        deploy(*items), "class-changed", "StorageClass db", "3", *pvc_names, severity="warning"
    )

    configure_class("gp3", "\n".join(re.findall(r"(?m)^ +- \{.*", finding.remedy)))
    deploy(*items)
    attributes_classes = cluster.list_objects("volumeattributesclasses")
    for pvc in release.list_objects(PVCS).values():
        attributes_class = attributes_classes[pvc["spec"]["volumeAttributesClassName"]]
        assert attributes_class["driverName"] == DRIVER
        assert attributes_class["parameters"] == {"type": "gp3"}
    (claim_template,) = get_database(release)["spec"]["volumeClaimTemplates"]
    assert claim_template["spec"]["volumeAttributesClassName"] in attributes_classes
    assert release.get_uids("pods", PVCS) == uids

    finish_resizing(cluster, release.namespace)
    subject = "PersistentVolumeClaim files"
    configure_class("gp3", "- {match: {}, driver: example.com, attributes: {speed: 2}}")
    assert_finding(
        release.assert_refused("upgrade"), "claim-changed", subject, DRIVER, "example.com"
    )
    configure_class("gp3")
    stderr = release.assert_refused("upgrade")
    assert_finding(stderr, "claim-changed", subject, "VolumeAttributesClass", "`attributes`")
    release.run("rollback", "1")


@on_one_helm
def test_remedy_repairs_pvc_size_drift(deploy, release, cluster):
    preexisting_pvc = make_pvc("data-db-0", "standard")
    cluster.call_api("POST", PVCS, namespace=release.namespace, body=preexisting_pvc)
    stderr = deploy(make_database("2Gi"))
    assert_finding(
        stderr, "claim-drift", "StatefulSet db", "data-db-0", "1Gi", "2Gi", severity="warning"
    )
    release.run_remedy(*extract_commands(stderr))
    assert parse_findings(deploy(make_database("2Gi")), "claim-drift") == []


def test_expansion_needs_only_helms_permissions_plus_list_and_patch_on_pvcs(
    deploy, release, cluster
):
    deploy(make_database())
    bind_role(cluster, release.namespace, "get,list,create,update,delete", "secrets")
    bind_role(cluster, release.namespace, "get,create,patch,delete", "statefulsets")
    release.set_objects(make_database(serviceName="db")).run("upgrade", *LIMITED_USER)

    release.set_objects(make_database("2Gi", serviceName="db"))
    stderr = release.assert_refused("upgrade", *LIMITED_USER)
    assert_finding(stderr, "claim-changed", "StatefulSet db", PVCS, "list", "patch")
    bind_role(cluster, release.namespace, "list,patch", PVCS)
    release.run("upgrade", *LIMITED_USER)
    assert get_pvc_sizes(release) == {"2Gi"}


@on_one_helm
def test_no_pvc_expands_if_the_user_may_not_store_the_revision(deploy, release, cluster):
    deploy(make_database())
    bind_role(cluster, release.namespace, "get,list", "secrets")
    bind_role(cluster, release.namespace, "get,list,create,patch,delete", f"statefulsets,{PVCS}")
    stderr = release.set_objects(make_database("2Gi")).assert_refused("upgrade", *LIMITED_USER)
    # The server's message is followed by a remedy about the user.
    assert_message(stderr, "revision", ('User "limited" cannot create resource "secrets"', "user"))
    release.run("upgrade")
    assert get_pvc_sizes(release) == {"2Gi"}
