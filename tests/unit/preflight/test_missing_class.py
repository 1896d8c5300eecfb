"""The missing-class check."""

from postrender.preflight.findings import Severity
from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    make_claim_template,
    make_pv,
    make_pvc,
    make_stateful_set,
    make_storage_class,
)
from tests.support.preflight import RELEASE, make_bound_pvc, summarize_findings

CHECK = "missing-class"
DEFAULT = {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}}
PVC = make_pvc("data", "fast")
SUBJECT = "PersistentVolumeClaim data"


def test_missing_class_is_an_error(scenario):
    scenario.add_live(make_storage_class("standard"))
    findings = scenario.run_check(CHECK, PVC)
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert "fast" in findings[0].problem
    assert "standard" in findings[0].remedy


def test_desired_or_live_class_passes(scenario):
    assert scenario.run_check(CHECK, PVC, make_storage_class("fast")) == []
    scenario.add_live(make_storage_class("fast"))
    assert scenario.run_check(CHECK, PVC) == []


def test_class_that_leaves_the_release_is_missing(scenario):
    scenario.deploy(make_storage_class("fast"))
    assert summarize_findings(scenario.run_check(CHECK, PVC)) == [(Severity.ERROR, SUBJECT)]


def test_claim_template_without_a_class_needs_a_default(scenario):
    stateful_set = make_stateful_set(claims=[make_claim_template()])
    assert summarize_findings(scenario.run_check(CHECK, stateful_set)) == [
        (Severity.ERROR, "StatefulSet db")
    ]
    scenario.add_live(make_storage_class("standard", DEFAULT))
    assert scenario.run_check(CHECK, stateful_set) == []


def test_static_pv_makes_it_a_warning(scenario):
    scenario.add_live(make_pv("static", "fast"))
    assert summarize_findings(scenario.run_check(CHECK, PVC)) == [(Severity.WARNING, SUBJECT)]


def test_bound_pvc_makes_it_a_warning(scenario):
    scenario.add_live(make_bound_pvc("data", "fast"), owner=RELEASE)
    assert summarize_findings(scenario.run_check(CHECK, PVC)) == [(Severity.WARNING, SUBJECT)]


def test_unchanged_consumer_makes_it_a_warning(scenario):
    scenario.deploy(PVC)
    assert summarize_findings(scenario.run_check(CHECK, PVC)) == [(Severity.WARNING, SUBJECT)]


def test_losing_the_only_default_is_a_warning(scenario):
    scenario.deploy(make_storage_class("fast", DEFAULT))
    assert summarize_findings(scenario.run_check(CHECK, make_storage_class("fast"))) == [
        (Severity.WARNING, "StorageClass fast")
    ]
    assert (
        scenario.run_check(CHECK, make_storage_class("fast"), make_storage_class("new", DEFAULT))
        == []
    )
