"""The claim-drift check."""

import pytest

from postrender.preflight.findings import Severity
from tests.support.objects import make_claim_template, make_stateful_set
from tests.support.preflight import assert_contains, make_bound_pvc, summarize_findings

CHECK = "claim-drift"
STATEFUL_SET = make_stateful_set(
    claims=[make_claim_template(size="2Gi", storageClassName="standard")]
)


@pytest.fixture(autouse=True)
def deployed_stateful_set(scenario):
    scenario.deploy(STATEFUL_SET)


def test_equal_quantities_pass(scenario):
    scenario.add_live(make_bound_pvc("data-db-0", size="2048Mi"))
    assert scenario.run_check(CHECK, STATEFUL_SET) == []


@pytest.mark.parametrize(
    ("class_name", "size", "expected_values", "expected_remedy"),
    [
        ("standard", "3Gi", ("3Gi", "2Gi"), '"capacity": "3Gi"'),
        ("standard", "1Gi", ("1Gi", "2Gi"), "kubectl patch pvc data-db-0 data-db-1 -n apps"),
        ("slow", "2Gi", ("slow", "standard"), "`attributes`"),
    ],
)
def test_drifted_pvcs_share_one_warning(
    scenario, class_name, size, expected_values, expected_remedy
):
    for ordinal in range(2):
        scenario.add_live(make_bound_pvc(f"data-db-{ordinal}", class_name, size=size))
    findings = scenario.run_check(CHECK, STATEFUL_SET)
    assert summarize_findings(findings) == [(Severity.WARNING, "StatefulSet apps/db")]
    assert_contains(findings[0].problem, "data-db-0", "data-db-1", *expected_values)
    assert expected_remedy in findings[0].remedy


@pytest.mark.parametrize("size", ["1Gi", "3Gi"])
def test_resized_template_is_not_drift(scenario, size):
    scenario.add_live(make_bound_pvc("data-db-0", size="2Gi"))
    template = make_claim_template(size=size, storageClassName="standard")
    assert scenario.run_check(CHECK, make_stateful_set(claims=[template])) == []
