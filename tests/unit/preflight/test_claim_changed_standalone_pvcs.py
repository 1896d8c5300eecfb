"""The claim-changed check, for PVCs that are in the manifest."""

import pytest

from postrender.operations.amend_revision import AmendRevision
from postrender.preflight.findings import Severity
from tests.support.objects import make_pvc, make_storage_class
from tests.support.preflight import RELEASE, assert_contains, summarize_findings

CHECK = "claim-changed"
SUBJECT = "PersistentVolumeClaim apps/data"
IMMUTABLE_SPEC = {
    "code": 422,
    "details": {"causes": [{"field": "spec", "message": "Forbidden: spec is immutable"}]},
}


def make_data_pvc(class_name="standard", size="2Gi", **spec):
    return make_pvc("data", class_name, size=size, **spec)


def deploy_bound_pvc(scenario, pvc):
    scenario.deploy(pvc)
    scenario.add_live(pvc | {"status": {"phase": "Bound"}}, owner=RELEASE)


def reject_patches(scenario, status):
    scenario.cluster.reject_writes(
        "PersistentVolumeClaim", status, lambda request: request.verb == "patch"
    )


def test_new_or_unchanged_pvc_passes(scenario):
    assert scenario.run_check(CHECK, make_data_pvc()) == []
    deploy_bound_pvc(scenario, make_data_pvc())
    assert scenario.run_check(CHECK, make_data_pvc()) == []


def test_expansion_is_a_note(scenario):
    deploy_bound_pvc(scenario, make_data_pvc())
    findings = scenario.run_check(CHECK, make_data_pvc(size="4Gi"))
    assert summarize_findings(findings) == [(Severity.NOTE, SUBJECT)]
    assert_contains(findings[0].problem, "2Gi", "4Gi")


@pytest.mark.parametrize(
    ("old", "new", "expected_values"),
    [
        ({}, {"class_name": "fast"}, ("standard", "fast", "className")),
        ({}, {"size": "1Gi"}, ("2Gi", "1Gi", "capacity")),
        ({"volumeAttributesClassName": "gold"}, {}, ("gold", "`attributes`")),
        ({}, {"volumeMode": "Block"}, ("spec.volumeMode", "Block")),
    ],
)
def test_unsupported_update_is_an_error(scenario, old, new, expected_values):
    deploy_bound_pvc(scenario, make_data_pvc(**old))
    reject_patches(scenario, IMMUTABLE_SPEC)
    findings = scenario.run_check(CHECK, make_data_pvc(**new))
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert_contains(findings[0].problem + findings[0].remedy, *expected_values)


def test_unbound_pvc_cannot_expand(scenario):
    scenario.deploy(make_data_pvc())
    reject_patches(scenario, IMMUTABLE_SPEC)
    assert summarize_findings(scenario.run_check(CHECK, make_data_pvc(size="4Gi"))) == [
        (Severity.ERROR, SUBJECT)
    ]


def test_exceeded_quota_is_reported_by_this_check_only(scenario):
    deploy_bound_pvc(scenario, make_data_pvc())
    scenario.add_live(make_storage_class("standard", allowVolumeExpansion=True))
    reject_patches(scenario, {"code": 403, "message": "exceeded quota: storage"})
    findings = scenario.run_check(CHECK, make_data_pvc(size="4Gi"))
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert "exceeded quota: storage" in findings[0].problem
    assert scenario.run_check("rejected", make_data_pvc(size="4Gi")) == []


def test_rollback_keeps_the_expanded_size(scenario):
    deploy_bound_pvc(scenario, make_data_pvc())
    deploy_bound_pvc(scenario, make_data_pvc(size="4Gi"))
    assert summarize_findings(scenario.run_check(CHECK, rollback_to=1)) == [
        (Severity.NOTE, SUBJECT, AmendRevision)
    ]


def test_unreadable_pvc_is_not_checked(scenario):
    scenario.cluster.forbidden_kinds.add("PersistentVolumeClaim")
    assert summarize_findings(scenario.run_check(CHECK, make_data_pvc())) == [
        (Severity.NOT_CHECKED, "")
    ]
