"""A rollback without `--wait`, under the real StatefulSet controller."""

from tests.integration.stateful_sets import make_database
from tests.support.helm import on_one_helm
from tests.support.objects import get_pod_spec
from tests.support.process import wait_until


@on_one_helm
def test_rollback_replaces_only_the_stuck_pod(deploy, release):
    def get_image(pod_name):
        pod = release.list_objects("pods").get(pod_name)
        return pod and pod["spec"]["containers"][0]["image"]

    deploy(make_database())
    uids, broken = release.get_uids("pods"), make_database()
    get_pod_spec(broken)["containers"][0]["image"] = "broken"
    release.set_objects(broken).run("upgrade")
    wait_until(lambda: get_image("db-1") == "broken")

    release.run("rollback")

    wait_until(lambda: get_image("db-1") == get_image("db-0"), 10)
    assert release.get_uids("pods")["pods", "db-0"] == uids["pods", "db-0"]
