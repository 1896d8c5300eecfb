"""The planner, against a cluster that fails at each call in turn."""

import pickle

import pytest

from postrender.cluster.interface import ForbiddenError, UnavailableError
from tests.support.deploy_scenario import count_calls, create_installed_cluster, plan_upgrade

READ_CALLS = ("get", "find", "list")


def test_operations_are_ordered_and_nothing_is_written():
    cluster = create_installed_cluster()
    assert [type(operation).__name__ for operation in plan_upgrade(cluster, 2).operations] == [
        *("PatchFields", "RecreateObject", "RecreateObject", "ReplaceStatefulSet"),
        *("ModifyPvcs", "RunHelm"),
    ]
    assert "write" not in cluster.calls


def test_every_operation_is_data():
    operations = plan_upgrade(create_installed_cluster(), 2).operations
    copies = pickle.loads(pickle.dumps(operations))  # a closure or a client would not survive this
    assert list(map(str, copies)) == list(map(str, operations))


@pytest.mark.parametrize("error_type", [UnavailableError, ForbiddenError])
def test_failed_read_is_never_reported_as_passed(error_type):
    reported_count = 0
    for index in range(count_calls(lambda cluster: plan_upgrade(cluster, 2))):
        cluster, failed_calls = create_installed_cluster(), []

        def fail_read(number, name, call, index=index, failed_calls=failed_calls):
            if number == index and name in READ_CALLS:
                failed_calls.append(name)
                raise error_type("injected")
            return call()

        cluster.reset(fail_read)
        try:
            statuses = set(plan_upgrade(cluster, 2).report.to_json()["checks"].values())
        except error_type:
            statuses = {"failed"}
        assert not failed_calls or statuses & {"failed", "not checked"}, index
        assert "write" not in cluster.calls
        reported_count += len(failed_calls)
    assert reported_count > 5
