"""The claim-changed check, for StatefulSets and the PVCs of their claim templates."""

import pytest

from postrender.operations.modify_pvcs import ModifyPvcs
from postrender.operations.patch_fields import PatchFields
from postrender.operations.replace_stateful_set import ReplaceStatefulSet
from postrender.operations.roll_pods import RollPods
from postrender.operations.wait_for_volumes import WaitForVolumes
from postrender.preflight.action import Mode
from postrender.preflight.findings import Severity
from tests.support.objects import (
    make_claim_template,
    make_pv,
    make_resource,
    make_stateful_set,
    make_storage_class,
)
from tests.support.preflight import RELEASE, assert_contains, make_bound_pvc, summarize_findings

CHECK = "claim-changed"
SUBJECT = "StatefulSet apps/db"
REPLACEMENT = (Severity.NOTE, SUBJECT, ReplaceStatefulSet)
BLOCKED_PVCS = (Severity.ERROR, "PersistentVolumeClaim apps/data-db-0 and 1 more")
RESIZE_REFUSED = {"code": 403, "message": "only dynamically provisioned pvc can be resized"}


def make_database(size="2Gi", **spec):
    return make_stateful_set(claims=[make_claim_template(size=size, **spec)])


def add_pod(scenario):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}}]
    metadata = {"labels": {"app": "db"}}
    scenario.add_live(make_resource("v1", "Pod", "db-0", metadata, spec={"volumes": volumes}))


@pytest.fixture(autouse=True)
def deployed_database(scenario):
    scenario.deploy(make_database(), make_storage_class("standard"))
    for ordinal in range(2):
        scenario.add_live(make_bound_pvc(f"data-db-{ordinal}", size="2Gi", volumeName="pv"))


def test_unchanged_stateful_set_passes(scenario):
    add_pod(scenario)
    assert scenario.run_check(CHECK, make_database()) == []


def test_expansion_patches_each_pvc_and_waits(scenario):
    findings = scenario.run_check(CHECK, make_database("4Gi"), flags=["--wait"])
    assert summarize_findings(findings) == [
        REPLACEMENT,
        (Severity.NOTE, SUBJECT, ModifyPvcs, WaitForVolumes),
    ]
    changes = findings[1].operations[0].changes
    assert [(change.pvc.name, change.size) for change in changes] == [
        ("data-db-0", "4Gi"),
        ("data-db-1", "4Gi"),
    ]


def test_expansion_is_an_error_for_plain_helm(scenario):
    assert (
        summarize_findings(scenario.run_check(CHECK, make_database("4Gi"), mode=Mode.CHECK))
        == [(Severity.ERROR, SUBJECT)] * 2
    )


def test_shrinking_is_an_error(scenario):
    findings = scenario.run_check(CHECK, make_database("1Gi"))
    assert summarize_findings(findings) == [REPLACEMENT, (Severity.ERROR, SUBJECT)]
    assert_contains(findings[1].problem, "data-db-0", "2Gi", "1Gi")
    assert '"capacity": "2Gi"' in findings[1].remedy


def test_class_without_expansion_blocks_the_pvcs(scenario):
    scenario.cluster.reject_writes("PersistentVolumeClaim", RESIZE_REFUSED)
    findings = scenario.run_check(CHECK, make_database("4Gi"))
    assert summarize_findings(findings) == [REPLACEMENT, BLOCKED_PVCS]
    assert_contains(findings[1].remedy, "standard", "allowVolumeExpansion")


def test_class_that_gains_expansion_is_patched_first(scenario):
    scenario.cluster.reject_writes("PersistentVolumeClaim", RESIZE_REFUSED)
    storage_class = make_storage_class("standard", allowVolumeExpansion=True)
    findings = scenario.run_check(CHECK, make_database("4Gi"), storage_class)
    assert summarize_findings(findings) == [
        REPLACEMENT,
        (Severity.NOTE, SUBJECT, ModifyPvcs, PatchFields),
    ]


@pytest.mark.parametrize(("limit", "expected"), [("8Gi", []), ("7Gi", [BLOCKED_PVCS])])
def test_quota_applies_to_the_total_expansion(scenario, limit, expected):
    spec, status = {"hard": {"requests.storage": limit}}, {"used": {"requests.storage": "4Gi"}}
    scenario.add_live(make_resource("v1", "ResourceQuota", "storage", spec=spec, status=status))
    assert summarize_findings(scenario.run_check(CHECK, make_database("4Gi")))[2:] == expected


@pytest.mark.parametrize(
    ("driver", "expected"), [("ebs", (Severity.NOTE, SUBJECT, ModifyPvcs)), ("efs", BLOCKED_PVCS)]
)
def test_attributes_class_must_match_the_pv_driver(scenario, driver, expected):
    scenario.add_live(make_pv("pv", "standard", csi={"driver": "ebs"}))
    attributes_class = make_resource(
        "storage.k8s.io/v1", "VolumeAttributesClass", "gold", driverName=driver
    )
    findings = scenario.run_check(
        CHECK, make_database(volumeAttributesClassName="gold"), attributes_class
    )
    assert summarize_findings(findings) == [REPLACEMENT, expected]


def test_unreadable_pvcs_are_an_error(scenario):
    scenario.cluster.forbidden_kinds.add("PersistentVolumeClaim")
    assert summarize_findings(scenario.run_check(CHECK, make_database("4Gi"))) == [
        REPLACEMENT,
        (Severity.ERROR, SUBJECT),
    ]


def test_new_volume_mode_requires_recreate_flag(scenario):
    findings = scenario.run_check(CHECK, make_database(volumeMode="Block"))
    assert summarize_findings(findings) == [(Severity.ERROR, SUBJECT)]
    assert "--recreate StatefulSet/db" in findings[0].remedy


def test_partitioned_rollout_prevents_replacement(scenario):
    live, desired = make_database(), make_database(storageClassName="fast")
    for stateful_set in (live, desired):
        stateful_set["spec"]["updateStrategy"] = {"rollingUpdate": {"partition": 1}}
    scenario.add_live(
        live | {"status": {"currentRevision": "1", "updateRevision": "2"}}, owner=RELEASE
    )
    assert summarize_findings(scenario.run_check(CHECK, desired)) == [
        REPLACEMENT,
        (Severity.ERROR, SUBJECT),
    ]


@pytest.mark.parametrize(
    ("mounts", "expected"),
    [
        (["data", "logs"], (Severity.NOTE, SUBJECT, RollPods)),
        (["data"], (Severity.WARNING, SUBJECT)),
    ],
)
def test_added_template_restarts_pods_only_during_a_rollout(scenario, mounts, expected):
    add_pod(scenario)
    templates = [make_claim_template(size="2Gi"), make_claim_template("logs")]
    findings = scenario.run_check(CHECK, make_stateful_set(mounts=mounts, claims=templates))
    assert summarize_findings(findings) == [REPLACEMENT, expected]
    assert "db-0" in findings[1].problem
