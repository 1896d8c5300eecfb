"""The class-changed check."""

from postrender.operations.recreate_object import RecreateObject
from postrender.preflight.action import Mode
from postrender.preflight.findings import Severity
from tests.support.objects import make_pv, make_pvc, make_storage_class
from tests.support.preflight import MANAGED, OTHER_RELEASE, assert_contains, summarize_findings

CHECK = "class-changed"
SUBJECT = "StorageClass fast"


def make_ebs_class(iops, metadata=MANAGED):
    parameters = {"type": "gp3", "iops": iops}
    return make_storage_class(
        "fast", metadata, provisioner="ebs.csi.aws.com", parameters=parameters
    )


def test_mutable_field_change_passes(scenario):
    scenario.deploy(make_ebs_class("3000"))
    assert scenario.run_check(CHECK, make_ebs_class("3000") | {"allowVolumeExpansion": True}) == []


def test_generated_class_is_recreated(scenario):
    scenario.deploy(make_ebs_class("3000"))
    findings = scenario.run_check(CHECK, make_ebs_class("4000"))
    assert summarize_findings(findings) == [(Severity.NOTE, SUBJECT, RecreateObject)]
    assert_contains(findings[0].problem, "parameters.iops", "3000", "4000")


def test_recreation_is_an_error_for_plain_helm(scenario):
    scenario.deploy(make_ebs_class("3000"))
    assert summarize_findings(
        scenario.run_check(CHECK, make_ebs_class("4000"), mode=Mode.CHECK)
    ) == [(Severity.ERROR, SUBJECT)]


def test_class_of_another_release_is_not_recreated(scenario):
    scenario.add_live(make_ebs_class("3000"), owner=OTHER_RELEASE)
    findings = scenario.run_check(CHECK, make_ebs_class("4000"), recreates=["StorageClass/fast"])
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]


def test_chart_class_requires_recreate_flag(scenario):
    scenario.deploy(make_ebs_class("3000", metadata=None))
    desired = make_ebs_class("4000", metadata=None)
    findings = scenario.run_check(CHECK, desired)
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert "--recreate StorageClass/fast" in findings[0].remedy
    findings = scenario.run_check(CHECK, desired, recreates=["StorageClass/fast"])
    assert summarize_findings(findings) == [(Severity.NOTE, SUBJECT, RecreateObject)]


def test_finalizer_prevents_recreation(scenario):
    scenario.deploy(make_ebs_class("3000", MANAGED | {"finalizers": ["example.com/hold"]}))
    findings = scenario.run_check(CHECK, make_ebs_class("4000"))
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert "example.com/hold" in findings[0].remedy


def test_existing_volumes_get_a_suggested_rule(scenario):
    scenario.deploy(make_ebs_class("3000"), make_pvc("data", "fast"))
    scenario.add_live(make_pv("pv-1", "fast", claimRef={"namespace": "apps", "name": "data"}))
    _, warning = scenario.run_check(CHECK, make_ebs_class("4000"), make_pvc("data", "fast"))
    assert warning.severity is Severity.WARNING
    assert "apps/data" in warning.problem
    assert_contains(warning.remedy, '"name": "data"', '"iops": "4000"')


def test_unreadable_volumes_are_a_note(scenario):
    scenario.deploy(make_ebs_class("3000"))
    scenario.cluster.forbidden_kinds.add("PersistentVolume")
    assert summarize_findings(scenario.run_check(CHECK, make_ebs_class("4000"))) == [
        (Severity.NOTE, SUBJECT, RecreateObject),
        (Severity.NOTE, SUBJECT),
    ]


def test_unreadable_class_is_not_checked(scenario):
    scenario.cluster.forbidden_kinds.add("StorageClass")
    assert summarize_findings(scenario.run_check(CHECK, make_ebs_class("4000"))) == [
        (Severity.NOT_CHECKED, "")
    ]
