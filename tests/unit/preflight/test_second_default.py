"""The second-default check."""

import pytest

from postrender.operations.patch_fields import PatchFields
from postrender.preflight.findings import Severity
from tests.support.objects import DEFAULT_CLASS_ANNOTATION, make_resource, make_storage_class
from tests.support.preflight import OTHER_RELEASE, summarize_findings

CHECK = "second-default"
DEFAULT = {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}}
GP3 = make_storage_class("gp3", DEFAULT)
NAMED_DEFAULT = "{aws: {}, storageClasses: {default: gp3}}"
SUBJECT = "StorageClass gp3"


def make_default_snapshot_class(name, driver):
    metadata = {"annotations": {"snapshot.storage.kubernetes.io/is-default-class": "true"}}
    return make_resource(
        "snapshot.storage.k8s.io/v1", "VolumeSnapshotClass", name, metadata, driver=driver
    )


def test_default_that_leaves_the_release_passes(scenario):
    scenario.deploy(make_storage_class("old", DEFAULT))
    assert scenario.run_check(CHECK, GP3) == []


def test_two_desired_defaults_are_a_warning(scenario):
    findings = scenario.run_check(CHECK, GP3, make_storage_class("io2", DEFAULT))
    assert summarize_findings(findings) == [(Severity.WARNING, SUBJECT)]
    assert "io2" in findings[0].problem


def test_live_default_is_a_warning(scenario):
    scenario.add_live(make_storage_class("old", DEFAULT))
    findings = scenario.run_check(CHECK, GP3)
    assert summarize_findings(findings) == [(Severity.WARNING, SUBJECT)]
    assert f"storageclass old --overwrite {DEFAULT_CLASS_ANNOTATION}=false" in findings[0].remedy


def test_named_default_replaces_the_live_default(scenario):
    scenario.add_live(make_storage_class("old", DEFAULT))
    assert summarize_findings(scenario.run_check(CHECK, GP3, config=NAMED_DEFAULT)) == [
        (Severity.NOTE, SUBJECT, PatchFields)
    ]


@pytest.mark.parametrize(
    ("owner", "labels", "expected_manager"),
    [
        (OTHER_RELEASE, {}, "apps/other"),
        (None, {"kustomize.toolkit.fluxcd.io/name": "storage"}, "Flux"),
    ],
)
def test_default_of_another_manager_is_not_patched(scenario, owner, labels, expected_manager):
    scenario.add_live(make_storage_class("old", DEFAULT | {"labels": labels}), owner=owner)
    findings = scenario.run_check(CHECK, GP3, config=NAMED_DEFAULT)
    assert summarize_findings(findings) == [(Severity.WARNING, SUBJECT)]
    assert expected_manager in findings[0].remedy


def test_default_snapshot_classes_conflict_only_within_a_driver(scenario):
    scenario.add_live(make_default_snapshot_class("old", "ebs"))
    assert scenario.run_check(CHECK, make_default_snapshot_class("new", "efs")) == []
    findings = scenario.run_check(CHECK, make_default_snapshot_class("new", "ebs"))
    assert summarize_findings(findings) == [(Severity.WARNING, "VolumeSnapshotClass new")]


def test_forbidden_storage_classes_do_not_hide_snapshot_classes(scenario):
    scenario.add_live(make_default_snapshot_class("old", "ebs"))
    scenario.cluster.forbidden_kinds.add("StorageClass")
    findings = scenario.run_check(CHECK, GP3, make_default_snapshot_class("new", "ebs"))
    assert summarize_findings(findings) == [
        (Severity.NOT_CHECKED, ""),
        (Severity.WARNING, "VolumeSnapshotClass new"),
    ]
