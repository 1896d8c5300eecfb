"""The class-dropped check."""

from postrender.helm.release import Release
from postrender.preflight.action import Mode
from postrender.preflight.findings import Severity
from tests.support.objects import make_storage_class
from tests.support.preflight import (
    MANAGED,
    OTHER_RELEASE,
    RELEASE,
    assert_contains,
    summarize_findings,
)

CHECK = "class-dropped"
GP3 = make_storage_class("gp3", MANAGED)
SUBJECT = "StorageClass gp3"


def test_class_that_is_still_generated_passes(scenario):
    scenario.deploy(GP3)
    assert scenario.run_check(CHECK, GP3) == []


def test_chart_class_and_foreign_class_pass(scenario):
    scenario.deploy(make_storage_class("chart"))
    scenario.add_live(GP3, owner=OTHER_RELEASE)
    assert scenario.run_check(CHECK) == []


def test_dropped_class_is_a_warning(scenario):
    scenario.deploy(GP3)
    findings = scenario.run_check(CHECK)
    assert summarize_findings(findings) == [(Severity.WARNING, SUBJECT)]
    assert "kubectl delete storageclass gp3" in findings[0].remedy


def test_class_with_a_new_config_owner_is_transferred(scenario):
    scenario.deploy(GP3)
    findings = scenario.run_check(CHECK, config="{aws: {}, owner: platform}")
    assert summarize_findings(findings) == [(Severity.WARNING, SUBJECT)]
    assert_contains(findings[0].remedy, "platform", "--take-ownership")


def test_unknown_release_is_not_checked(scenario):
    scenario.add_live(GP3, owner=RELEASE)
    findings = scenario.run_check(CHECK, mode=Mode.CHECK, release=Release("apps", ""))
    assert summarize_findings(findings) == [(Severity.NOT_CHECKED, SUBJECT)]
