"""Objects that leave the manifest, but that are still in use or belong to another release."""

import pytest

from tests.integration.data.assertions import assert_pvcs_kept, extract_allow_flags, get_pvc_uids
from tests.integration.data.manifests import get_container, make_database
from tests.support.findings import assert_finding
from tests.support.objects import dump_yaml, make_config_map, make_hook, make_secret
from tests.support.process import write_chart


@pytest.mark.parametrize("arguments", [["upgrade"], ["rollback", "1"], ["uninstall"]], ids=" ".join)
def test_stateful_set_that_another_release_took_stays(release, deploy, arguments):
    database = make_database(whenDeleted="Delete")
    deploy(make_config_map())
    deploy(make_config_map(), make_config_map("removed"), database)
    other_chart = write_chart(release.directory / "other", dump_yaml(database))
    release.run_helm("install", "other", other_chart, "--take-ownership")
    uids, workload_uids = get_pvc_uids(release), release.get_uids("statefulsets", "pods")
    annotations = release.list_objects("statefulsets")["db"]["metadata"]["annotations"]

    release.set_objects(make_config_map()).run(*arguments)
    assert "removed" not in release.list_objects("configmaps")
    assert release.get_uids("statefulsets", "pods") == workload_uids
    assert release.list_objects("statefulsets")["db"]["metadata"]["annotations"] == annotations
    assert_pvcs_kept(release, uids)


def test_secret_in_use_that_becomes_a_hook_is_refused(release, deploy):
    release.configure("configHash: {salt: e5Jq0vXw7uLk2RbN}")
    database, secret = make_database(), make_secret("password")
    get_container(database)["envFrom"] = [{"secretRef": {"name": "password"}}]
    deploy(database, secret)
    uids = get_pvc_uids(release)

    release.set_objects(database, make_hook(secret, "pre-install,pre-upgrade"))
    stderr = release.assert_refused("upgrade")
    assert_finding(stderr, "data-loss", "Secret password", "helm.sh/hook", ("StatefulSet", "db"))
    release.run("upgrade", *extract_allow_flags(stderr))
    assert_pvcs_kept(release, uids)
