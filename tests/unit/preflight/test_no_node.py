"""The no-node check."""

import pytest

from postrender.preflight.findings import Severity
from tests.support.objects import CONTROL_PLANE, make_resource, make_workload
from tests.support.preflight import assert_contains, summarize_findings

CHECK = "no-node"
ON_SSD = make_workload(nodeSelector={"disk": "ssd"})
SUBJECT = "Deployment web"


def make_node(labels, taint_key=None):
    taints = [{"key": taint_key, "effect": "NoSchedule"}] if taint_key else []
    return make_resource("v1", "Node", "worker", {"labels": labels}, spec={"taints": taints})


def test_matching_node_with_a_transient_taint_passes(scenario):
    scenario.add_live(make_node({"disk": "ssd"}, "node.kubernetes.io/not-ready"))
    assert scenario.run_check(CHECK, ON_SSD) == []


def test_unmatched_selector_is_an_error(scenario):
    scenario.add_live(make_node({"disk": "hdd"}))
    findings = scenario.run_check(CHECK, ON_SSD)
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert_contains(findings[0].problem, "disk", "ssd")


def test_taint_requires_a_toleration(scenario):
    scenario.add_live(make_node({"disk": "ssd"}, "dedicated"))
    findings = scenario.run_check(CHECK, ON_SSD)
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert '"key": "dedicated"' in findings[0].remedy
    tolerations = [{"key": "dedicated", "operator": "Exists"}]
    assert (
        scenario.run_check(
            CHECK, make_workload(nodeSelector={"disk": "ssd"}, tolerations=tolerations)
        )
        == []
    )


def test_empty_cluster_is_an_error_only_for_a_pin(scenario):
    assert summarize_findings(scenario.run_check(CHECK, ON_SSD)) == [(Severity.WARNING, SUBJECT)]
    assert summarize_findings(
        scenario.run_check(CHECK, make_workload(nodeSelector={CONTROL_PLANE: ""}))
    ) == [(Severity.ERROR, SUBJECT)]


def test_unchanged_workload_is_a_warning(scenario):
    scenario.add_live(make_node({}))
    scenario.deploy(ON_SSD)
    assert summarize_findings(scenario.run_check(CHECK, ON_SSD)) == [(Severity.WARNING, SUBJECT)]


def test_daemon_set_for_absent_nodes_passes(scenario):
    scenario.add_live(make_node({}))
    assert (
        scenario.run_check(CHECK, make_workload(kind="DaemonSet", nodeSelector={"os": "windows"}))
        == []
    )


@pytest.mark.parametrize(
    ("operator", "values", "is_schedulable"),
    [
        ("In", ["8"], True),
        ("NotIn", ["8"], False),
        ("Exists", [], True),
        ("DoesNotExist", [], False),
        ("Gt", ["4"], True),
        ("Lt", ["4"], False),
        ("Gt", ["many"], False),
    ],
)
def test_node_affinity_operators(scenario, operator, values, is_schedulable):
    scenario.add_live(make_node({"cores": "8"}))
    term = {"matchExpressions": [{"key": "cores", "operator": operator, "values": values}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    findings = scenario.run_check(CHECK, make_workload(affinity={"nodeAffinity": required}))
    assert summarize_findings(findings) == ([] if is_schedulable else [(Severity.ERROR, SUBJECT)])
