"""The missing-driver check."""

from postrender.preflight.findings import Severity
from tests.support.objects import make_resource, make_storage_class
from tests.support.preflight import summarize_findings

CHECK = "missing-driver"
EBS_CLASS = make_storage_class("gp3", provisioner="ebs.csi.aws.com")
EBS_DRIVER = make_resource("storage.k8s.io/v1", "CSIDriver", "ebs.csi.aws.com")


def test_missing_driver_is_a_warning(scenario):
    findings = scenario.run_check(CHECK, EBS_CLASS)
    assert summarize_findings(findings) == [(Severity.WARNING, "StorageClass gp3")]
    assert "ebs.csi.aws.com" in findings[0].problem


def test_desired_or_live_driver_passes(scenario):
    assert scenario.run_check(CHECK, EBS_CLASS, EBS_DRIVER) == []
    scenario.add_live(EBS_DRIVER)
    assert scenario.run_check(CHECK, EBS_CLASS) == []


def test_unknown_provisioner_passes(scenario):
    assert scenario.run_check(CHECK, make_storage_class("nfs")) == []
