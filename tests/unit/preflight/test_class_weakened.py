"""The class-weakened check."""

import pytest

from postrender.preflight.findings import Severity
from tests.support.objects import make_storage_class
from tests.support.preflight import summarize_findings

CHECK = "class-weakened"
PLAIN = make_storage_class("fast", provisioner="ebs.csi.aws.com")
PROTECTIONS = [
    ({"reclaimPolicy": "Retain"}, "Retain"),
    ({"parameters": {"encrypted": "true"}}, "encryption"),
]


@pytest.mark.parametrize(("fields", "protection"), PROTECTIONS)
def test_removed_protection_is_an_error(scenario, fields, protection):
    scenario.deploy(PLAIN | fields)
    findings = scenario.run_check(CHECK, PLAIN)
    assert summarize_findings(findings) == [(Severity.ERROR, "StorageClass fast")]
    assert protection in findings[0].problem


@pytest.mark.parametrize("fields", [fields for fields, _ in PROTECTIONS])
def test_added_or_kept_protection_passes(scenario, fields):
    scenario.deploy(PLAIN)
    assert scenario.run_check(CHECK, PLAIN | fields) == []
    scenario.deploy(PLAIN | fields)
    assert scenario.run_check(CHECK, PLAIN | fields) == []
