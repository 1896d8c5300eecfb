"""`uninstall --keep-data` completes, and leaves the PVCs for the same release to adopt."""

import pytest

from tests.integration.data.assertions import (
    PVCS,
    assert_pvc_loss,
    assert_pvcs_kept,
    extract_allow_flags,
    get_pvc_uids,
)
from tests.integration.data.faults import is_deletion, kill_after_request
from tests.integration.data.manifests import (
    OPERATOR_KIND,
    make_custom_resource,
    make_data_pvc,
    make_database,
    make_namespace,
    make_pvc_user,
    simulate_operator,
)
from tests.support.findings import assert_message
from tests.support.helm import on_one_helm
from tests.support.objects import make_config_map
from tests.support.simulated_node import start_pods


def assert_uninstalled(release):
    """Assert that no workload, ConfigMap, release record or lock of `release` remains."""
    assert release.get_uids("deployments", "statefulsets", "configmaps", "secrets") == {}


def test_pvcs_stay_and_the_same_release_adopts_them(release, deploy):
    items = [make_data_pvc("listed"), make_config_map()]
    objects = (
        make_data_pvc(),
        make_pvc_user(),
        {"apiVersion": "v1", "kind": "List", "items": items},
        make_database(replicas=2, whenDeleted="Delete", whenScaled="Delete"),
    )
    deploy(*objects)
    uids = get_pvc_uids(release)
    assert sorted(uids) == ["data", "data-db-0", "data-db-1", "listed"]

    stderr = release.run("uninstall", "--keep-data").stderr
    assert_uninstalled(release)
    assert_pvcs_kept(release, uids)
    for name in uids:
        assert_message(stderr, name)

    deploy(*objects)
    assert get_pvc_uids(release) == uids
    # The adopted PVCs are protected as before, and an upgrade or an uninstall can delete them.
    stderr = release.assert_refused("uninstall")
    for name in uids:
        assert_pvc_loss(stderr, name)
    assert_pvc_loss(release.set_objects(*objects[2:]).assert_refused("upgrade"), "data")


def test_namespace_of_the_chart_stays_with_its_pvcs(release, cluster, deploy):
    name = f"{release.namespace}-data"
    metadata = {"namespace": name}
    database = make_database()
    database["metadata"] |= metadata
    objects = (make_namespace(name), make_data_pvc(metadata=metadata), database)
    deploy(*objects, make_config_map(metadata=metadata))
    start_pods(cluster, name)
    uids = get_pvc_uids(release, name)
    assert_pvc_loss(release.assert_refused("uninstall"), "data-db-0", "StatefulSet", "db")

    release.run("uninstall", "--keep-data")
    assert_uninstalled(release)
    assert cluster.list_objects("statefulsets", name) == {}
    assert cluster.list_objects("configmaps", name) == {}
    assert_pvcs_kept(release, uids, name)

    deploy(*objects)
    assert_pvcs_kept(release, uids, name)


@on_one_helm
@pytest.mark.usefixtures("operator_crd")
def test_pvc_that_an_operator_controls_cannot_be_kept(release, deploy):
    deploy(make_data_pvc(), make_custom_resource())
    simulate_operator(release)
    uids = get_pvc_uids(release)

    stderr = release.assert_refused("uninstall", "--keep-data")
    finding = assert_pvc_loss(stderr, "pg-1", "pg")
    assert_message(finding.problem, ("cannot be kept", OPERATOR_KIND, "pg"))
    assert_pvcs_kept(release, uids)

    release.run("uninstall", "--keep-data", *extract_allow_flags(stderr))
    assert_uninstalled(release)
    assert release.get(OPERATOR_KIND, "pg") is None
    assert_pvcs_kept(release, {"data": uids["data"]})


@on_one_helm
@pytest.mark.usefixtures("operator_crd")
def test_remedy_for_a_pvc_that_an_operator_controls_orphans_it(release, deploy):
    deploy(make_data_pvc(), make_custom_resource())
    simulate_operator(release)
    uids = get_pvc_uids(release)
    stderr = release.assert_refused("uninstall", "--keep-data")
    assert "--cascade=orphan" in assert_pvc_loss(stderr, "pg-1").remedy

    release.run("uninstall", "--keep-data", "--cascade=orphan")
    assert_uninstalled(release)
    # The garbage collector discovers a new CRD only every 30 seconds, so the owner may remain.
    owner = release.get(OPERATOR_KIND, "pg")
    assert not owner or owner["metadata"]["finalizers"] == ["orphan"]
    assert get_pvc_uids(release) == uids
    unblock_deletion = ("--type=merge", "-p", '{"metadata": {"finalizers": null}}')
    release.run_kubectl("patch", OPERATOR_KIND, "pg", *unblock_deletion, code=None)


def is_data_object_write(request):
    return request.is_write and any(plural in request.url for plural in (PVCS, "statefulsets"))


def is_release_record_write(request):
    return request.is_write and "sh.helm.release." in request.url


def is_stateful_set_deletion(request):
    return is_deletion(request, "statefulsets/db")


def is_release_record_deletion(request):
    return is_deletion(request, "sh.helm.release.v1.web.v1")


@on_one_helm
@pytest.mark.parametrize(
    "is_last_request",
    [
        is_data_object_write,
        is_release_record_write,
        is_stateful_set_deletion,
        is_release_record_deletion,
    ],
)
def test_killed_run_loses_nothing_and_one_rerun_completes(
    release, deploy, gateway, is_last_request
):
    deploy(make_data_pvc(), make_pvc_user(), make_config_map(), make_database(whenDeleted="Delete"))
    uids = get_pvc_uids(release)
    arguments = ("uninstall", "--keep-data", "--ignore-not-found")
    kill_after_request(release, gateway, is_last_request, *arguments)
    assert_pvcs_kept(release, uids)

    release.run(*arguments)
    assert_uninstalled(release)
    assert_pvcs_kept(release, uids)


@on_one_helm
def test_killed_run_leaves_no_field_conflict_for_the_next_upgrade(release, deploy, gateway):
    def is_policy_patch(request):
        return request.is_write and request.method == "PATCH" and b"Retain" in request.body

    deploy(make_database(whenDeleted="Delete"))
    kill_after_request(release, gateway, is_policy_patch, "uninstall", "--keep-data")
    release.run("upgrade")
    policy = release.get("statefulset", "db")["spec"]["persistentVolumeClaimRetentionPolicy"]
    assert policy["whenDeleted"] == "Delete"
