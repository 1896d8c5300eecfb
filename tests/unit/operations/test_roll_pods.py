"""Which pod `RollPods` evicts next, if any."""

import pytest

from postrender.errors import Error
from postrender.operations.events import PodRestartBlocked
from postrender.operations.roll_pods import RollPods
from tests.support.deploy_scenario import create_clients
from tests.unit.operations.pods import (
    BUDGET_REFUSAL,
    create_cluster,
    list_removed,
    make_database,
    make_pod,
)

UNREADY = {"ready_since": None}
UPDATED = {"has_pvc": True}
JUST_READY = {"ready_since": "2999-01-01T00:00:00Z"}
TERMINATING = {"deletionTimestamp": "2020-01-01T00:00:00Z"}

CASES = {
    "lowest first": ([{}, {}, {}], ["db-0"]),
    "next ordinal": ([UPDATED, {}, {}], ["db-1"]),
    "higher pod is unready": ([{}, {}, UNREADY], []),
    "lower pod is unready": ([UPDATED | UNREADY, {}, {}], []),
    "lower pod is not yet available": ([UPDATED | JUST_READY, {}, {}], []),
    "another pod is terminating": ([{}, TERMINATING, {}], []),
    "unready pod goes first": ([UNREADY, {}, UNREADY], ["db-0"]),
    "unready pod waits for a lower one": ([UPDATED | UNREADY, UNREADY, {}], []),
    "scale-up": ([{}, {}], ["db-0"]),
}


@pytest.mark.parametrize(("pod_options", "expected"), CASES.values(), ids=CASES)
def test_next_eviction(pod_options, expected):
    database = make_database(minReadySeconds=5)
    pods = [make_pod(ordinal, **options) for ordinal, options in enumerate(pod_options)]
    cluster = create_cluster(database, *pods)
    RollPods(database, pods, changes_template=False).poll_during_helm(create_clients(cluster))
    assert list_removed(cluster, pods) == expected


def test_pod_that_disappears_during_the_rollout_blocks_it():
    database, pods = make_database(), [make_pod(ordinal) for ordinal in range(3)]
    cluster = create_cluster(database, *pods[:2])
    RollPods(database, pods, changes_template=False).poll_during_helm(create_clients(cluster))
    assert list_removed(cluster, pods[:2]) == []


def test_no_pod_is_evicted_before_helm_applies_the_template():
    database, pods = make_database(replicas=1), [make_pod(0)]
    cluster = create_cluster(database, *pods)
    RollPods(database, pods, changes_template=True).poll_during_helm(create_clients(cluster))
    assert list_removed(cluster, pods) == []


def test_budget_passes_validation_and_is_reported_once_until_the_timeout():
    database, pods, events = make_database(replicas=1), [make_pod(0)], []
    cluster = create_cluster(database, *pods)
    cluster.reject_writes("Pod", BUDGET_REFUSAL)
    operation, clients = RollPods(database, pods, False), create_clients(cluster, events.append)
    operation.validate(clients)
    with pytest.raises(Error, match=BUDGET_REFUSAL["message"]):
        operation.execute(clients)
    assert [each.pod for each in events if isinstance(each, PodRestartBlocked)] == [pods[0].ref]
