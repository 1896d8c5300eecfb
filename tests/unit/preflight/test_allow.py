"""`--allow CHECK=KIND/NAME`, applied to findings."""

import pytest

from postrender.cluster.interface import ApiResource
from postrender.kubernetes.kinds import PVCS
from postrender.preflight.action import Mode
from postrender.preflight.allow import apply_allow_values
from postrender.preflight.findings import Finding, Severity, make_finding
from postrender.preflight.registry import run_checks
from tests.support.objects import (
    make_config_map,
    make_pvc,
    make_resource,
    make_storage_class,
    make_workload,
)
from tests.support.preflight import MANAGED, assert_contains, make_bound_pvc


class DiscoveryStub:
    def get_api_resources(self, api_version):
        return {PVCS.kind: ApiResource("persistentvolumeclaims", True, True, ("pvc",))}


def make_error(*names):
    refs = [PVCS.with_namespace("apps").with_name(name) for name in names]
    return make_finding(Severity.ERROR, refs, "would be deleted", "keep it")


def apply_values(errors, *allowed):
    results = apply_allow_values({"data-loss": errors, "rejected": []}, allowed, DiscoveryStub())
    return [*findings for findings in results.values()]


@pytest.mark.parametrize("kind", ["PersistentVolumeClaim", "persistentvolumeclaims", "pvc", "PVC"])
def test_only_the_error_of_the_named_object_becomes_a_warning(kind):
    findings = apply_values([make_error("a"), make_error("b")], f"data-loss={kind}/a")
    assert [finding.severity for finding in findings] == ["warning", "error"]


def test_error_of_several_objects_needs_each_name():
    errors = [make_error("a", "b")]
    (error,) = apply_values(errors, "data-loss=pvc/a")
    assert error.severity == "error"
    assert_contains(error.remedy, "--allow data-loss=PersistentVolumeClaim/b", "keep it")
    (warning,) = apply_values(errors, "data-loss=pvc/a", "data-loss=pvc/b")
    assert warning.severity == "warning"


@pytest.mark.parametrize("error", [Finding(Severity.ERROR, "", "is unreadable"), make_error("")])
def test_error_without_a_named_object_needs_the_whole_check(error):
    assert apply_values([error], "data-loss=pvc/a")[0] == error
    assert apply_values([error], "data-loss")[0].severity == "warning"


@pytest.mark.parametrize("value", ["data-loss=pvc/dta", "data-loss=pv/data", "rejected=pvc/data"])
def test_refusal_reports_a_value_that_matches_nothing(value):
    errors = [make_error(name) for name in ("log", "wal", "tmp", "index", "data")]
    *remaining, note = apply_values(errors, value, value)
    assert (remaining, note.severity) == (errors, "note")
    assert_contains(note.problem, value)
    assert_contains(note.remedy, "data-loss=PersistentVolumeClaim/data")


def test_value_that_matches_nothing_is_harmless_without_a_refusal():
    assert apply_values([], "data-loss=pvc/a") == []
    (warning,) = apply_values([make_error("b")], "data-loss=pvc/a", "data-loss")
    assert warning.severity == "warning"


def test_each_check_names_the_objects_of_its_errors(scenario):
    old_class = make_storage_class("fast", MANAGED, parameters={"a": "1"}, reclaimPolicy="Retain")
    scenario.deploy(old_class, make_bound_pvc("moved", "fast"))
    node = make_resource("v1", "Node", "worker")
    scenario.add_live(
        node, make_storage_class("foreign"), make_config_map("a"), make_config_map("b")
    )
    context = scenario.create_context(
        make_storage_class("fast", MANAGED, parameters={"a": "2"}),
        make_storage_class("foreign"),
        make_pvc("moved", "fast"),
        make_pvc("data", "absent"),
        make_config_map("a"),
        make_config_map("b"),
        make_resource("example.com/v1", "Thing", "x"),
        make_resource("example.com/v1", "Thing", "y"),
        make_workload(nodeSelector={"pool": "absent"}),
        mode=Mode.CHECK,
    )
    values = [
        "class-changed=StorageClass/fast",
        "class-weakened=StorageClass/fast",
        "class-owner=StorageClass/foreign",
        "missing-class=PersistentVolumeClaim/data",
        "rejected=ConfigMap/a",
        "rejected=ConfigMap/b",
        "missing-crd=Thing/x",
        "missing-crd=thing/y",
        "no-node=Deployment/web",
    ]
    report = run_checks(context, values)
    assert report.ok, report.format_text()
    for omitted in values:
        report = run_checks(context, [value for value in values if value != omitted])
        assert report.statuses[omitted.partition("=")[0]] == "failed", omitted
