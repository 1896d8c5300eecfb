"""The job-changed check."""

import pytest

from postrender.operations.recreate_object import RecreateObject
from postrender.preflight.findings import Severity
from tests.support.objects import make_workload
from tests.support.preflight import assert_contains, summarize_findings

CHECK = "job-changed"


def make_job(image):
    return make_workload("migrate", "Job", "batch/v1", container={"image": image})


@pytest.fixture(autouse=True)
def deployed_job(scenario):
    scenario.deploy(make_job("app:1"))


def test_unchanged_job_passes(scenario):
    assert scenario.run_check(CHECK, make_job("app:1")) == []


def test_changed_pod_template_is_an_error(scenario):
    findings = scenario.run_check(CHECK, make_job("app:2"))
    assert summarize_findings(findings) == [(Severity.ERROR, "Job apps/migrate")]
    assert_contains(findings[0].problem, "containers[migrate].image", "app:1", "app:2")
    assert "--recreate Job/migrate" in findings[0].remedy


def test_recreate_flag_plans_recreation(scenario):
    findings = scenario.run_check(CHECK, make_job("app:2"), recreates=["jobs/migrate"])
    assert summarize_findings(findings) == [(Severity.NOTE, "Job apps/migrate", RecreateObject)]


def test_forbidden_job_is_not_checked(scenario):
    scenario.cluster.forbidden_kinds.add("Job")
    assert summarize_findings(scenario.run_check(CHECK, make_job("app:2"))) == [
        (Severity.NOT_CHECKED, "Job apps/migrate")
    ]
