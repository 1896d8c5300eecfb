"""What the views read from the status of a PVC and of a workload."""

import pytest

from postrender.kubernetes.kinds import parse_object
from postrender.kubernetes.views.rollout import is_rollout_pending
from tests.support.objects import make_claim_template, make_pvc, make_resource

INTERNAL = "rpc error: code = Internal desc = bad superblock"
IN_USE = "rpc error: code = FailedPrecondition desc = mounted"


@pytest.mark.parametrize(
    ("allocated", "state", "condition_type", "message", "expected"),
    [
        ("2Gi", "NodeResizeInProgress", "NodeResizeError", INTERNAL, INTERNAL),
        ("2Gi", "NodeResizeInProgress", "NodeResizeError", IN_USE, ""),
        ("2Gi", "NodeResizePending", "NodeResizeError", INTERNAL, ""),
        ("2Gi", "ControllerResizeInProgress", "ControllerResizeError", INTERNAL, ""),
        ("2Gi", "ControllerResizeInfeasible", "ControllerResizeError", INTERNAL, INTERNAL),
        ("9Ti", "ControllerResizeInfeasible", "ControllerResizeError", INTERNAL, ""),
    ],
)
def test_only_a_final_error_of_the_current_request_is_a_failure(
    allocated, state, condition_type, message, expected
):
    status = {
        "capacity": {"storage": "1Gi"},
        "allocatedResources": {"storage": allocated},
        "allocatedResourceStatuses": {"storage": state},
        "conditions": [{"type": condition_type, "status": "True", "message": message}],
    }
    pvc = parse_object(
        make_pvc("data", "fast") | make_claim_template(size="2Gi") | {"status": status}
    )
    assert (pvc.failure_message, pvc.last_error_message) == (expected, message)
    assert pvc.needs_remount == (message == IN_USE)


def make_counts(total, updated, available):
    return {"replicas": total, "updatedReplicas": updated, "availableReplicas": available}


PARTITIONED = {"updateStrategy": {"rollingUpdate": {"partition": 1}}}
SCHEDULED = {"desiredNumberScheduled": 2, "numberAvailable": 2}


@pytest.mark.parametrize(
    ("kind", "spec", "status", "expected"),
    [
        ("Deployment", {}, make_counts(2, 2, 2), False),
        ("Deployment", {}, make_counts(2, 2, 2) | {"observedGeneration": 1}, True),
        ("Deployment", {}, make_counts(3, 2, 2), True),
        ("Deployment", {}, make_counts(2, 2, 1), True),
        ("Deployment", {"paused": True}, make_counts(2, 0, 2), False),
        ("StatefulSet", {}, make_counts(2, 1, 2), True),
        ("StatefulSet", PARTITIONED, make_counts(2, 1, 2), False),
        ("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, make_counts(2, 0, 2), False),
        ("DaemonSet", {}, SCHEDULED | {"updatedNumberScheduled": 1}, True),
        ("DaemonSet", {}, SCHEDULED | {"updatedNumberScheduled": 2}, False),
        ("Rollout", {}, {"observedGeneration": "1"}, True),
        ("Rollout", {}, {"observedGeneration": "7c9f"}, False),
        ("Rollout", {}, {"conditions": [{"type": "Ready", "status": "False"}]}, True),
    ],
)
def test_rollout_status(kind, spec, status, expected):
    api_version = "argoproj.io/v1alpha1" if kind == "Rollout" else "apps/v1"
    workload = make_resource(api_version, kind, "web", spec={"replicas": 2, **spec})
    workload["metadata"]["generation"] = 2
    workload["status"] = {"observedGeneration": 2, **status}
    assert is_rollout_pending(parse_object(workload)) == expected
