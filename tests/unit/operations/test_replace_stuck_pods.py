"""Which pods `ReplaceStuckPods` removes, and how."""

import pytest

from postrender.operations.events import StuckPodKept
from postrender.operations.replace_stuck_pods import ReplaceStuckPods
from tests.support.deploy_scenario import create_clients
from tests.unit.operations.pods import (
    BUDGET_REFUSAL,
    LONG_AGO,
    create_cluster,
    list_removed,
    make_database,
    make_pod,
)


@pytest.mark.parametrize(
    ("revision", "ready_since", "partition", "expected"),
    [
        ("abandoned", None, 0, ["db-0"]),
        ("abandoned", None, 1, ["db-0"]),
        ("abandoned", LONG_AGO, 0, []),
        ("new", None, 0, []),
        ("old", None, 0, ["db-0"]),
        ("old", None, 1, []),
    ],
)
def test_only_unready_outdated_pods_are_removed(revision, ready_since, partition, expected):
    database = make_database(updateStrategy={"rollingUpdate": {"partition": partition}})
    pods = [make_pod(0, revision=revision, ready_since=ready_since)]
    cluster = create_cluster(database, *pods)
    ReplaceStuckPods(database, pods, changes_template=True).execute(create_clients(cluster))
    assert list_removed(cluster, pods) == expected


def test_successor_at_the_current_revision_is_not_removed_again():
    database, successor = make_database(), make_pod(0, ready_since=None, uid="successor")
    cluster = create_cluster(database, successor)
    operation = ReplaceStuckPods(database, [make_pod(0, ready_since=None)], changes_template=False)
    operation.poll_during_helm(create_clients(cluster))
    assert list_removed(cluster, [successor]) == []


def test_budget_protects_only_a_pod_that_was_ready_before_the_rollback():
    database, events = make_database(), []
    pods = [make_pod(ordinal, ready_since=None) for ordinal in range(2)]
    cluster = create_cluster(database, *pods)
    cluster.reject_writes("Pod", BUDGET_REFUSAL, lambda request: request.verb == "evict")
    operation = ReplaceStuckPods(database, [make_pod(0), pods[1]], changes_template=True)
    operation.execute(create_clients(cluster, events.append))
    assert list_removed(cluster, pods) == ["db-1"]
    assert StuckPodKept(pods[0].ref, BUDGET_REFUSAL["message"]) in events
