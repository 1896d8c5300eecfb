"""Replacing a StatefulSet under the real garbage collector and StatefulSet controller."""

from tests.integration.stateful_sets import (
    PVCS,
    RETENTION_POLICY,
    are_pods_adopted,
    get_database,
    get_pvc_sizes,
    get_template_size,
    make_database,
)
from tests.support.findings import assert_finding, assert_message
from tests.support.gateway import make_status_response
from tests.support.helm import on_one_helm
from tests.support.objects import get_pod_spec, make_claim_template, make_storage_class
from tests.support.process import wait_until
from tests.support.release import FAILURE_FLAGS, extract_commands, extract_flags
from tests.support.simulated_node import reconcile_once

SUBJECT = "StatefulSet db"


def test_immutable_fields_change_without_restarting_pods(deploy, release):
    deploy(make_database())
    uids = release.get_uids("pods", PVCS)
    template = make_claim_template(metadata={"labels": {"chart": "2"}}, storageClassName="other")
    database = make_database(
        claim_templates=[template], serviceName="db", podManagementPolicy="Parallel"
    )
    stderr = deploy(database, make_storage_class("other"))
    assert_finding(stderr, "claim-changed", SUBJECT, "serviceName", "DNS", severity="note")
    drift = ("data-db-0", "data-db-1", "standard", "other")
    assert_finding(stderr, "claim-drift", SUBJECT, *drift, severity="warning")
    assert get_database(release)["spec"]["podManagementPolicy"] == "Parallel"
    assert release.get_uids("pods", PVCS) == uids
    assert are_pods_adopted(release)


def test_added_claim_template_reaches_the_pods(deploy, release, cluster):
    def make_wal_database():
        return make_database(claim_templates=[make_claim_template(), make_claim_template("wal")])

    deploy(make_database())
    pvc_uids = release.get_uids(PVCS)
    release.set_objects(make_wal_database())
    with release.start("upgrade", "--wait", "--timeout=30s") as process:
        wait_until(lambda: reconcile_once(cluster, release.namespace) or process.poll() is not None)
    assert process.returncode == 0, release.log
    for pod in release.list_objects("pods").values():
        assert "wal" in [volume["name"] for volume in pod["spec"]["volumes"]]
    assert pvc_uids.items() < release.get_uids(PVCS).items()

    # An unmounted claim template does not change the pod template, so the user restarts the pods.
    pod_uids = release.get_uids("pods")
    database = make_wal_database()
    database["spec"]["volumeClaimTemplates"].append(make_claim_template("spare"))
    stderr = release.set_objects(database).run("upgrade").stderr
    assert release.get_uids("pods") == pod_uids
    release.run_remedy(*extract_commands(stderr))
    wait_until(lambda: "spare-db-0" in release.list_objects(PVCS))


def test_changed_selector_needs_recreate_and_keeps_the_pvcs(deploy, release):
    deploy(make_database(replicas=3))
    deploy(make_database())
    uids = release.get_uids(PVCS)
    database = make_database("2Gi")
    database["spec"]["selector"]["matchLabels"]["tier"] = "db"
    database["spec"]["template"]["metadata"]["labels"]["tier"] = "db"
    flags = extract_flags(release.set_objects(database).assert_refused("upgrade"))
    assert flags == ["--recreate", "StatefulSet/db"]
    deploy(database, flags=flags)
    assert release.get_uids(PVCS) == uids
    assert get_pvc_sizes(release) == {"2Gi"}
    pods = release.list_objects("pods").values()
    assert {pod["metadata"]["labels"]["tier"] for pod in pods} == {"db"}


def test_undo_does_not_restore_a_policy_that_deletes_scaled_down_pvcs(deploy, release):
    policy = {"whenScaled": "Delete", "whenDeleted": "Delete"}
    deploy(make_database(replicas=3, **{RETENTION_POLICY: policy}))
    release.set_objects(make_database("2Gi", replicas=1)).run("upgrade", *FAILURE_FLAGS, code=1)
    spec = get_database(release)["spec"]
    assert spec["replicas"] == 1
    assert spec[RETENTION_POLICY] == {"whenScaled": "Retain", "whenDeleted": "Delete"}
    assert len(release.list_objects(PVCS)) == 3


def test_no_pvc_expands_for_a_deploy_that_cannot_complete(deploy, release):
    def set_finalizers(*names):
        release.patch_object("statefulsets", "db", {"metadata": {"finalizers": names}})

    deploy(make_database())
    stderr = release.set_objects(make_database("2Gi")).assert_refused("install")
    assert_message(stderr, f"{release.namespace}/web", "upgrade")

    set_finalizers("example.com/guard")
    assert_finding(release.assert_refused("upgrade"), "claim-changed", SUBJECT, "example.com/guard")
    set_finalizers()

    # The server has defaulted `rollingUpdate`, which the type OnDelete does not allow.
    release.set_objects(make_database("2Gi", updateStrategy={"type": "OnDelete"}))
    stderr = release.assert_refused("upgrade")
    server_message = "only allowed for updateStrategy 'RollingUpdate'"
    assert_finding(stderr, "claim-changed", SUBJECT, server_message)
    release.run("upgrade", *extract_flags(stderr))
    assert get_pvc_sizes(release) == {"2Gi"}


@on_one_helm
def test_replacement_is_refused_during_a_partitioned_rollout(deploy, release):
    def make_canary(size, partition=1, image="v2"):
        database = make_database(size, updateStrategy={"rollingUpdate": {"partition": partition}})
        get_pod_spec(database)["containers"][0]["image"] = image
        return database

    deploy(make_canary("1Gi", image="v1"))
    release.set_objects(make_canary("1Gi")).run("upgrade")
    wait_until(lambda: get_database(release)["status"]["observedGeneration"] == 2)
    stderr = release.set_objects(make_canary("2Gi")).assert_refused("upgrade")
    assert_finding(stderr, "claim-changed", SUBJECT, "partition", "--allow claim-changed")
    release.set_objects(make_canary("2Gi", partition=0)).run("upgrade")


@on_one_helm
def test_replacement_retries_while_a_quota_counts_the_deleted_object(deploy, release, gateway):
    quota_errors = [make_status_response(403, "exceeded quota: objects")] * 3

    def simulate_stale_quota(request, forward):
        is_create = request.is_write and request.method == "POST" and "statefulsets" in request.url
        return quota_errors.pop() if is_create and quota_errors else forward()

    deploy(make_database())
    gateway.rule = simulate_stale_quota
    release.set_objects(make_database("2Gi")).run("upgrade", env=gateway.env)
    assert quota_errors == []
    assert get_template_size(release) == "2Gi"
