"""The rejected check."""

import pytest

from postrender.operations.amend_revision import AmendRevision
from postrender.operations.create_namespace import CreateNamespace
from postrender.operations.recreate_object import RecreateObject
from postrender.preflight.action import Mode
from postrender.preflight.findings import Severity
from tests.support.objects import make_config_map, make_hook, make_secret, make_workload
from tests.support.preflight import OTHER_RELEASE, RELEASE, assert_contains, summarize_findings

CHECK = "rejected"
CONFIG_MAP = make_config_map()
SUBJECT = "ConfigMap apps/conf"
DENIED = {"code": 400, "message": 'admission webhook "policy" denied the request: no team label'}


def test_valid_objects_and_hooks_pass(scenario):
    scenario.deploy(CONFIG_MAP)
    hook = make_hook(make_secret())
    assert scenario.run_check(CHECK, make_config_map(data={"a": "2"}), make_workload(), hook) == []


@pytest.mark.parametrize("desired", [CONFIG_MAP, make_hook(CONFIG_MAP, "pre-install")])
def test_denial_is_an_error(scenario, desired):
    scenario.cluster.reject_writes("ConfigMap", DENIED)
    findings = scenario.run_check(CHECK, desired)
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert "no team label" in findings[0].problem


def test_immutable_field_requires_recreate_flag(scenario):
    scenario.deploy(make_workload())
    desired = make_workload()
    desired["spec"]["selector"]["matchLabels"]["tier"] = "frontend"
    findings = scenario.run_check(CHECK, desired)
    assert summarize_findings(findings) == [(Severity.ERROR, "Deployment apps/web")]
    assert_contains(findings[0].problem, "spec.selector.matchLabels.tier", "frontend")
    findings = scenario.run_check(CHECK, desired, recreates=["Deployment/web"])
    assert summarize_findings(findings) == [(Severity.NOTE, "Deployment apps/web", RecreateObject)]


def test_immutable_secret_shows_keys_without_values(scenario):
    scenario.deploy(make_secret(stringData={"password": "old-value"}))
    status = {
        "code": 422,
        "details": {"causes": [{"field": "data", "message": "Forbidden: immutable"}]},
    }
    scenario.cluster.reject_writes("Secret", status, lambda request: request.verb == "patch")
    (finding,) = scenario.run_check(CHECK, make_secret(stringData={"password": "new-value"}))
    assert "stringData.password" in finding.problem
    assert "-value" not in finding.problem


def test_field_conflict_names_the_manager(scenario):
    scenario.add_live(CONFIG_MAP, owner=RELEASE)
    cause = {"field": ".data.a", "message": 'conflict with "kubectl-edit" using v1'}
    status = {"code": 409, "reason": "Conflict", "details": {"causes": [cause]}}
    scenario.cluster.reject_writes("ConfigMap", status, lambda request: not request.force)
    findings = scenario.run_check(CHECK, CONFIG_MAP, is_helm_3=False)
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert_contains(findings[0].problem, "data.a", "kubectl-edit")
    assert scenario.run_check(CHECK, CONFIG_MAP, is_helm_3=False, flags=["--force-conflicts"]) == []


def test_rbac_denial_is_an_error_only_for_the_deploying_user(scenario):
    scenario.cluster.forbidden_kinds.add("ConfigMap")
    assert summarize_findings(scenario.run_check(CHECK, CONFIG_MAP)) == [(Severity.ERROR, SUBJECT)]
    assert summarize_findings(scenario.run_check(CHECK, CONFIG_MAP, mode=Mode.PREVIEW)) == [
        (Severity.NOT_CHECKED, SUBJECT)
    ]


def test_unsupported_dry_runs_share_one_finding(scenario):
    status = {"code": 400, "message": 'admission webhook "old" does not support dry run'}
    scenario.cluster.reject_writes("ConfigMap", status)
    findings = scenario.run_check(CHECK, CONFIG_MAP, make_config_map("b"), make_config_map("c"))
    assert summarize_findings(findings) == [(Severity.NOT_CHECKED, f"{SUBJECT} and 2 more")]


def test_prerequisite_in_the_release_makes_a_denial_inconclusive(scenario):
    status = {"code": 403, "message": 'configmap "conf" not found'}
    scenario.cluster.reject_writes("Deployment", status)
    assert summarize_findings(scenario.run_check(CHECK, make_workload())) == [
        (Severity.ERROR, "Deployment apps/web")
    ]
    findings = scenario.run_check(CHECK, make_workload(), CONFIG_MAP)
    assert summarize_findings(findings) == [(Severity.NOT_CHECKED, "Deployment apps/web")]
    assert SUBJECT in findings[0].problem


def test_missing_namespace_requires_create_namespace(scenario):
    status = {"code": 404, "reason": "NotFound", "message": 'namespaces "apps" not found'}
    scenario.cluster.reject_writes(
        "ConfigMap", status, lambda request: request.ref.namespace == "apps"
    )
    assert summarize_findings(scenario.run_check(CHECK, CONFIG_MAP)) == [(Severity.ERROR, SUBJECT)]
    findings = scenario.run_check(CHECK, CONFIG_MAP, flags=["--create-namespace"])
    assert summarize_findings(findings) == [
        (Severity.NOTE, "Namespace apps", CreateNamespace),
        (Severity.NOT_CHECKED, SUBJECT),
    ]


def test_existing_hook_must_be_deleted_before_creation(scenario):
    scenario.add_live(CONFIG_MAP)
    assert scenario.run_check(CHECK, make_hook(CONFIG_MAP, "pre-install")) == []
    findings = scenario.run_check(CHECK, make_hook(CONFIG_MAP, "pre-install", "hook-succeeded"))
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert "kubectl delete configmap conf -n apps" in findings[0].remedy


def test_hook_over_quota_is_not_checked(scenario):
    scenario.cluster.reject_writes("ConfigMap", {"code": 403, "message": "exceeded quota: count"})
    assert summarize_findings(scenario.run_check(CHECK, make_hook(CONFIG_MAP, "pre-install"))) == [
        (Severity.NOT_CHECKED, SUBJECT)
    ]


def test_denied_deletion_fails_only_helm_4(scenario):
    scenario.deploy(CONFIG_MAP)
    assert scenario.run_check(CHECK, is_helm_3=False) == []
    scenario.cluster.reject_writes("ConfigMap", DENIED)
    assert scenario.run_check(CHECK) == []
    assert summarize_findings(scenario.run_check(CHECK, is_helm_3=False)) == [
        (Severity.ERROR, SUBJECT)
    ]


@pytest.mark.parametrize("owner", [None, OTHER_RELEASE])
def test_foreign_object_requires_take_ownership(scenario, owner):
    scenario.add_live(CONFIG_MAP, owner=owner)
    assert summarize_findings(scenario.run_check(CHECK, CONFIG_MAP)) == [(Severity.ERROR, SUBJECT)]
    assert summarize_findings(scenario.run_check(CHECK, CONFIG_MAP, mode=Mode.CHECK)) == [
        (Severity.WARNING, SUBJECT)
    ]
    assert scenario.run_check(CHECK, CONFIG_MAP, flags=["--take-ownership"]) == []


def test_duplicate_object_fails_only_client_side_apply(scenario):
    assert summarize_findings(scenario.run_check(CHECK, CONFIG_MAP, CONFIG_MAP)) == [
        (Severity.ERROR, SUBJECT)
    ]
    assert scenario.run_check(CHECK, CONFIG_MAP, CONFIG_MAP, is_helm_3=False) == []


def test_rollback_adopts_only_objects_of_the_release(scenario):
    scenario.deploy(CONFIG_MAP)
    scenario.deploy(make_secret())
    assert summarize_findings(scenario.run_check(CHECK, rollback_to=1)) == [
        (Severity.NOTE, SUBJECT, AmendRevision)
    ]
    assert scenario.run_check(CHECK, rollback_to=1, is_helm_3=False) == []
    scenario.add_live(CONFIG_MAP, owner=OTHER_RELEASE)
    assert summarize_findings(scenario.run_check(CHECK, rollback_to=1)) == [
        (Severity.ERROR, SUBJECT)
    ]
