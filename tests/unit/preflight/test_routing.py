"""The assignment of dry-run results to checks."""

import pytest

from postrender.preflight.routing import route_dry_run
from tests.support.objects import make_pvc, make_stateful_set, make_storage_class, make_workload

CHECK = "routing"
INVALID = {"code": 422, "details": {"causes": [{"field": "spec", "message": "immutable"}]}}
OVER_QUOTA = {"code": 403, "message": "exceeded quota: storage"}
DENIED = {"code": 403, "message": "denied by a policy"}


@pytest.mark.parametrize(
    ("desired", "status", "expected"),
    [
        (make_storage_class("fast"), INVALID, "class-changed"),
        (make_stateful_set(), INVALID, "claim-changed"),
        (make_workload(kind="Job", api="batch/v1"), INVALID, "job-changed"),
        (make_workload(), INVALID, "rejected"),
        (make_workload(), OVER_QUOTA, "rejected"),
        (make_pvc("data", "fast"), INVALID, "claim-changed"),
        (make_pvc("data", "fast"), OVER_QUOTA, "claim-changed"),
        (make_pvc("data", "fast"), DENIED, "rejected"),
        (make_pvc("data", "fast"), None, None),
    ],
)
def test_update_is_routed_by_kind_and_status(scenario, desired, status, expected):
    scenario.add_live(desired)
    if status:
        scenario.cluster.reject_writes(
            desired["kind"], status, lambda request: request.verb == "patch"
        )
    (change,) = scenario.create_context(desired).comparison.changes
    assert route_dry_run(change) == expected
