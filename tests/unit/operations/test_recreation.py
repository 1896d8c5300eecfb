"""How long a deletion may take."""

from postrender.operations import recreation, waiting
from tests.support.deploy_scenario import create_clients
from tests.unit.operations.pods import LONG_AGO, create_cluster, make_database


def test_deletion_timeout_includes_the_grace_period_of_the_pods(monkeypatch):
    timeouts = []
    monkeypatch.setattr(waiting, "wait_until_done", lambda *args: timeouts.append(args[1]))
    database = make_database()
    database["metadata"]["deletionTimestamp"].set(LONG_AGO)
    database["spec"]["template"]["spec"]["terminationGracePeriodSeconds"].set(600)
    recreation.get_after_deletion(create_clients(create_cluster(database)), database.ref)
    assert timeouts == [660]
