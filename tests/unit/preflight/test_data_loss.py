"""The data-loss check: how an action reaches a PVC. test_volume_loss.py covers the mounts."""

from dataclasses import replace

import pytest

from postrender.helm.command import HelmCommand
from postrender.operations.amend_revision import AmendRevision
from postrender.operations.keep_object import KeepObject
from postrender.operations.retain_pvcs import DetachPvcs, ScaleDownStatefulSet
from postrender.preflight.action import ActionKind
from postrender.preflight.checks.data_loss import check_data_loss
from postrender.preflight.findings import Severity
from tests.support.objects import (
    make_claim_template,
    make_config_map,
    make_consumer,
    make_hook,
    make_pvc,
    make_resource,
    make_secret,
    make_stateful_set,
)
from tests.support.preflight import (
    OTHER_RELEASE,
    assert_contains,
    make_bound_pvc,
    summarize_findings,
)

CHECK = "data-loss"
KEEP = {"annotations": {"helm.sh/resource-policy": "keep"}}
DATA, FIRST, SECOND = (f"PersistentVolumeClaim apps/data{end}" for end in ("", "-db-0", "-db-1"))


def make_database(name="db", replicas=1, **retention):
    database = make_stateful_set(name, claims=[make_claim_template()])
    database["spec"] |= {"replicas": replicas, "persistentVolumeClaimRetentionPolicy": retention}
    return database


def make_owner_metadata(*names):
    owners = [
        {"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": name} for name in names
    ]
    return {"ownerReferences": owners}


def check_uninstall(scenario, *flags, keeps_data=False):
    context = scenario.create_context()
    command = HelmCommand.parse("uninstall", list(flags))
    action = replace(context.action, kind=ActionKind.UNINSTALL, command=command)
    return list(check_data_loss(replace(context, action=action, keeps_data=keeps_data)))


def test_removed_pvc_is_an_error_only_if_it_is_bound(scenario):
    scenario.deploy(make_bound_pvc("data"), make_pvc("pending", "standard"))
    assert summarize_findings(scenario.run_check(CHECK)) == [(Severity.ERROR, DATA)]


def test_removed_pvc_that_is_kept_passes(scenario):
    scenario.deploy(make_bound_pvc("data", metadata=KEEP))
    assert scenario.run_check(CHECK) == []


def test_finding_names_the_pvc_its_size_its_user_and_the_flag(scenario):
    scenario.deploy(make_database())
    scenario.add_live(make_bound_pvc("data-db-0"))
    (finding,) = scenario.run_check(CHECK, make_database("renamed"))
    assert (finding.severity, finding.subject) == (Severity.ERROR, FIRST)
    assert_contains(finding.problem, "1Gi", "StatefulSet apps/db", "StatefulSet apps/renamed")
    assert_contains(finding.remedy, "--allow data-loss=PersistentVolumeClaim/data-db-0")


@pytest.mark.parametrize(("policy", "severity"), [("Delete", "error"), ("Retain", "warning")])
def test_removed_stateful_set_follows_when_deleted(scenario, policy, severity):
    scenario.deploy(make_database(whenDeleted=policy))
    scenario.add_live(make_bound_pvc("data-db-0"))
    assert summarize_findings(scenario.run_check(CHECK)) == [(severity, FIRST)]


def test_scale_down_deletes_only_the_pvcs_of_existing_pods(scenario):
    scenario.deploy(make_database(replicas=2))
    scenario.add_live(*(make_bound_pvc(f"data-db-{ordinal}") for ordinal in range(3)))
    assert scenario.run_check(CHECK, make_database()) == []
    findings = scenario.run_check(CHECK, make_database(whenScaled="Delete"))
    assert summarize_findings(findings) == [(Severity.ERROR, SECOND)]
    context = replace(scenario.create_context(make_database(whenScaled="Delete")), keeps_data=True)
    findings = check_data_loss(context)
    assert summarize_findings(findings) == [(Severity.NOTE, SECOND, ScaleDownStatefulSet)]


@pytest.mark.parametrize(
    ("owners", "is_lost"),
    [
        (["removed"], True),
        (["child"], True),
        (["removed", "missing"], True),
        (["removed", "staying"], False),
        (["cycle"], False),
    ],
)
def test_pvc_is_collected_once_all_of_its_owners_are_deleted(scenario, owners, is_lost):
    scenario.deploy(make_config_map("removed", {"uid": "removed"}))
    scenario.add_live(
        make_config_map("staying", {"uid": "staying"}),
        make_config_map("child", {"uid": "child"} | make_owner_metadata("removed")),
        make_config_map("cycle", {"uid": "cycle"} | make_owner_metadata("cycle")),
        make_bound_pvc("data", metadata=make_owner_metadata(*owners)),
    )
    assert summarize_findings(scenario.run_check(CHECK)) == [(Severity.ERROR, DATA)] * is_lost


def test_owner_reference_to_a_missing_object_is_an_error(scenario):
    scenario.deploy(make_bound_pvc("data"))
    findings = scenario.run_check(
        CHECK, make_pvc("data", "standard", metadata=make_owner_metadata("missing"))
    )
    assert summarize_findings(findings) == [(Severity.ERROR, DATA)]


@pytest.mark.parametrize("policy", [None, "hook-succeeded", "hook-failed"])
def test_hook_that_owns_a_pvc_is_an_error(scenario, policy):
    scenario.add_live(
        make_config_map("hook", {"uid": "hook"}),
        make_bound_pvc("data", metadata=make_owner_metadata("hook")),
    )
    hook = make_hook(make_config_map("hook"), "pre-install", policy)
    assert summarize_findings(scenario.run_check(CHECK, hook)) == [(Severity.ERROR, DATA)]
    assert scenario.run_check(CHECK, hook, flags=["--no-hooks"]) == []


def test_upgrade_hook_counts_in_an_install_of_two_phases(scenario):
    scenario.add_live(make_bound_pvc("data"))
    context = scenario.create_context(make_hook(make_pvc("data", "standard"), "pre-upgrade"))
    assert list(check_data_loss(context)) == []
    desired = replace(context.desired, deferred_kinds=frozenset({"HostPathProvisioner"}))
    findings = check_data_loss(replace(context, desired=desired))
    assert summarize_findings(findings) == [(Severity.ERROR, DATA)]


@pytest.mark.parametrize(
    ("event", "is_lost"), [("pre-upgrade", True), ("pre-install", True), ("post-upgrade", False)]
)
def test_secret_in_use_that_becomes_a_hook(scenario, event, is_lost):
    consumer = make_consumer(ref="secretRef")
    scenario.deploy(make_secret(), consumer)
    findings = scenario.run_check(CHECK, make_hook(make_secret(), event), consumer)
    assert summarize_findings(findings) == [(Severity.ERROR, "Secret apps/conf")] * is_lost


def test_pvcs_that_cannot_be_read_are_assumed_to_hold_data(scenario):
    scenario.deploy(make_database())
    scenario.cluster.forbidden_kinds.add("PersistentVolumeClaim")
    assert scenario.run_check(CHECK, make_database()) == []
    assert (Severity.ERROR, FIRST) in summarize_findings(
        scenario.run_check(CHECK, make_database("renamed"))
    )


def test_object_of_another_release_is_exempt(scenario):
    scenario.deploy(make_database())
    scenario.add_live(make_database(), make_bound_pvc("data-db-0"), owner=OTHER_RELEASE)
    assert summarize_findings(scenario.run_check(CHECK)) == [
        (Severity.NOTE, "StatefulSet apps/db", KeepObject)
    ]


def test_uninstall_reads_keep_from_the_top_of_the_stored_document(scenario):
    listed = make_bound_pvc("data", metadata=KEEP)
    scenario.deploy(make_bound_pvc("kept", metadata=KEEP), listed, make_bound_pvc("annotated"))
    documents = [make_bound_pvc("kept", metadata=KEEP), make_bound_pvc("annotated")]
    scenario.store_revision(*documents, make_resource("v1", "List", "", items=[listed]))
    scenario.add_live(make_bound_pvc("annotated", metadata=KEEP))
    subjects = {finding.subject for finding in check_uninstall(scenario)}
    assert subjects == {DATA, "PersistentVolumeClaim apps/annotated"}


def test_keep_data_plans_around_each_deletion(scenario):
    scenario.deploy(make_database(whenDeleted="Delete"), make_bound_pvc("data"))
    scenario.add_live(make_bound_pvc("data-db-0"))
    findings = check_uninstall(scenario, keeps_data=True)
    assert summarize_findings(findings) == [
        (Severity.NOTE, FIRST, DetachPvcs),
        (Severity.NOTE, DATA, AmendRevision),
    ]
    manifest = findings[1].operations[0].amended_manifest
    assert ("kind: StatefulSet" in manifest, "kind: PersistentVolumeClaim" in manifest) == (
        True,
        False,
    )
