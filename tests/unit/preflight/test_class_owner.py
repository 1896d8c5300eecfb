"""The class-owner check."""

import pytest

from postrender.helm.release import Release
from postrender.preflight.action import Mode
from postrender.preflight.findings import Severity
from tests.support.objects import make_storage_class
from tests.support.preflight import MANAGED, OTHER_RELEASE, RELEASE, summarize_findings

CHECK = "class-owner"
FAST = make_storage_class("fast", MANAGED)
SUBJECT = "StorageClass fast"


def test_new_or_owned_class_passes(scenario):
    assert scenario.run_check(CHECK, FAST) == []
    scenario.add_live(FAST, owner=RELEASE)
    assert scenario.run_check(CHECK, FAST) == []


def test_manually_recreated_class_passes(scenario):
    scenario.deploy(FAST)
    scenario.add_live(FAST)
    assert scenario.run_check(CHECK, FAST) == []


@pytest.mark.parametrize(
    ("owner", "expected_remedy"),
    [
        (None, "storageClasses.exclude"),
        (OTHER_RELEASE, "owner: other"),
        (Release("staging", "web"), "-n staging"),
    ],
)
def test_foreign_class_is_an_error(scenario, owner, expected_remedy):
    scenario.add_live(FAST, owner=owner)
    findings = scenario.run_check(CHECK, FAST)
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert expected_remedy in findings[0].remedy


def test_take_ownership_is_a_warning(scenario):
    scenario.add_live(FAST, owner=OTHER_RELEASE)
    findings = scenario.run_check(CHECK, FAST, flags=["--take-ownership"])
    assert summarize_findings(findings) == [(Severity.WARNING, SUBJECT)]
    assert "apps/other" in findings[0].problem


def test_unknown_release_is_not_checked(scenario):
    scenario.add_live(FAST, owner=RELEASE)
    findings = scenario.run_check(CHECK, FAST, mode=Mode.CHECK, release=Release("apps", ""))
    assert summarize_findings(findings) == [(Severity.NOT_CHECKED, SUBJECT)]
