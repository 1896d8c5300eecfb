"""The missing-crd check."""

from postrender.preflight.findings import Severity
from tests.support.objects import dump_yaml, make_crd, make_hook, make_resource, make_workload
from tests.support.preflight import assert_contains, summarize_findings

CHECK = "missing-crd"
THING = make_resource("example.com/v1", "Thing", "a")


def make_crd_document(directory):
    crd = dump_yaml(make_crd("Thing", "example.com")).removeprefix("---\n")
    return f"# Source: chart/{directory}/crd.yaml\n{crd}"


def test_unserved_kind_is_one_error(scenario):
    findings = scenario.run_check(CHECK, THING, make_resource("example.com/v1", "Thing", "b"))
    assert summarize_findings(findings) == [(Severity.ERROR, "Thing a and 1 more")]
    assert_contains(findings[0].problem, "Thing", "example.com/v1")


def test_served_kind_and_test_hook_pass(scenario):
    assert scenario.run_check(CHECK, make_workload(), make_hook(THING, "test")) == []


def test_crd_in_crds_directory_passes(scenario):
    assert scenario.run_check(CHECK, make_crd_document("crds"), THING) == []


def test_crd_in_templates_serves_only_hooks(scenario):
    crd = make_crd_document("templates")
    assert summarize_findings(scenario.run_check(CHECK, crd, THING)) == [
        (Severity.ERROR, "Thing a")
    ]
    assert scenario.run_check(CHECK, crd, make_hook(THING, "post-install")) == []
