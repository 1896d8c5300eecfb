"""The executor, against a cluster that fails at each call in turn."""

import random
from contextlib import suppress

import pytest

from postrender.cluster.interface import UnavailableError
from postrender.deploy.events import OperationStarted
from postrender.deploy.lock import LockLostError
from postrender.errors import Error
from postrender.helm.process import HelmError
from postrender.operations.events import ObjectRestored
from tests.support.deploy_scenario import (
    DATABASE,
    FAST_CLASS,
    LOCK,
    RELEASE,
    WEB,
    count_calls,
    create_clients,
    create_installed_cluster,
    expire_lease,
    get_expected_state,
    make_failing_helm,
    read_state,
    run_upgrade,
)
from tests.support.fake_cluster import FakeHelm, Killed, fail_from_call, reject_call_at

FAULTS = {
    "refusal": reject_call_at,
    "outage": lambda index: fail_from_call(index, UnavailableError),
    "kill": lambda index: fail_from_call(index, Killed),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_one_rerun_completes_after_a_fault_at_any_call(fault, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    for index in range(count_calls(run_upgrade)):
        initial_state = read_state(cluster := create_installed_cluster())
        cluster.reset(FAULTS[fault](index))
        with suppress(Error, Killed):
            run_upgrade(cluster)
        expire_lease(cluster)
        run_upgrade(cluster)
        assert read_state(cluster) == get_expected_state(initial_state), index
        assert LOCK not in cluster.objects, index


@pytest.mark.parametrize("seed", range(25))
def test_runs_killed_during_recovery_lose_nothing(seed):
    rng, initial_state = random.Random(seed), read_state(cluster := create_installed_cluster())
    for version in (2, 3, 4):
        cluster.reset(fail_from_call(rng.randrange(130), Killed))
        with suppress(Error, Killed):
            run_upgrade(
                cluster, version, make_failing_helm(cluster) if rng.random() < 0.5 else None
            )
        expire_lease(cluster)
    run_upgrade(cluster, 5)
    assert read_state(cluster) == get_expected_state(initial_state, 5)


def test_failure_undoes_all_but_the_expansion_before_the_failure_plan():
    initial_state, observed_states = read_state(cluster := create_installed_cluster()), []

    def plan_rollback():
        observed_states.append(read_state(cluster))
        return []

    with pytest.raises(HelmError):
        run_upgrade(cluster, helm=make_failing_helm(cluster), plan_rollback=plan_rollback)
    expected = initial_state | {"pvcs": get_expected_state(initial_state)["pvcs"]}
    assert observed_states == [read_state(cluster)] == [expected]


def test_events_report_each_operation_and_each_undo():
    cluster, events = create_installed_cluster(), []
    with pytest.raises(HelmError):
        run_upgrade(cluster, helm=make_failing_helm(cluster), emit=events.append)
    started = [(each.number, each.total) for each in events if isinstance(each, OperationStarted)]
    assert started == [(number, 6) for number in range(1, 7)]
    restored = [each.ref for each in events if isinstance(each, ObjectRestored)]
    assert restored == [DATABASE, FAST_CLASS, WEB, FAST_CLASS.with_name("gp2")]


def test_foreign_revision_is_neither_rolled_back_nor_marked_as_failed():
    def fail_on_foreign_revision(number, objects, run_id):
        FakeHelm(cluster, RELEASE).record(number, objects, "pending-upgrade", "")
        raise HelmError("release: already exists")

    cluster = create_installed_cluster()
    with pytest.raises(HelmError):
        run_upgrade(
            cluster, helm=fail_on_foreign_revision, plan_rollback=lambda: pytest.fail("rolled back")
        )
    assert create_clients(cluster).storage.read_history().status == "pending-upgrade"


def test_run_that_lost_the_lock_undoes_nothing():
    def run_second_upgrade(number, objects, run_id):
        expire_lease(cluster)
        run_upgrade(cluster, 3)
        raise HelmError("release: already exists")

    initial_state = read_state(cluster := create_installed_cluster())
    with pytest.raises((HelmError, LockLostError)):
        run_upgrade(cluster, helm=run_second_upgrade)
    assert read_state(cluster) == get_expected_state(initial_state, 3)


def test_live_run_keeps_its_lock():
    def start_second_run(number, objects, run_id):
        with pytest.raises(Error, match=LOCK.name):
            run_upgrade(cluster, 3)
        FakeHelm(cluster, RELEASE).deploy(number, objects, run_id)

    initial_state = read_state(cluster := create_installed_cluster())
    run_upgrade(cluster, helm=start_second_run, lease=5)
    assert read_state(cluster) == get_expected_state(initial_state)


def test_object_that_changed_after_the_plan_is_not_deleted():
    def edit_after_validation(number, name, call):
        if name == "write" and cluster.calls.count("write") == 2:
            cluster.objects[FAST_CLASS]["metadata"]["annotations"]["late"].set("edit")
        return call()

    cluster = create_installed_cluster()
    uid = cluster.objects[FAST_CLASS].uid
    cluster.reset(edit_after_validation)
    with pytest.raises(Error, match="StorageClass fast has changed"):
        run_upgrade(cluster)
    live = cluster.objects[FAST_CLASS]
    assert (live.uid, live.annotations["late"]) == (uid, "edit")
