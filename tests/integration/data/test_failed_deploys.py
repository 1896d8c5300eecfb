"""An undo, `--atomic` and `--cleanup-on-fail` delete only what the failed command created."""

import pytest

from tests.integration.data.assertions import assert_pvc_loss, assert_pvcs_kept, get_pvc_uids
from tests.integration.data.faults import VERIFY_HOOK, run_with_failing_hook
from tests.integration.data.manifests import (
    create_bound_pvc,
    make_data_pvc,
    make_database,
    make_namespace,
    modify_selector,
)
from tests.support.findings import assert_message
from tests.support.helm import on_one_helm
from tests.support.objects import make_config_map
from tests.support.policies import bind_role
from tests.support.release import FAILURE_FLAGS
from tests.support.simulated_node import start_pods

CLEANUP = "--cleanup-on-fail"


def test_recreated_stateful_set_keeps_its_pvcs_when_the_wait_times_out(release, deploy):
    deploy(make_database(replicas=2, whenDeleted="Delete"))
    uids = get_pvc_uids(release)
    release.set_objects(modify_selector(make_database(replicas=2, whenDeleted="Delete")))
    release.run("upgrade", "--recreate=StatefulSet/db", CLEANUP, "--wait", "--timeout=2s", code=1)
    assert_pvcs_kept(release, uids)
    spec = release.list_objects("statefulsets")["db"]["spec"]
    assert spec["selector"]["matchLabels"] == {"app": "db"}
    assert spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete"


@pytest.fixture
def restored_pvc_uids(release):
    """Create the PVC `data-db-0`, as a restore from a backup does."""
    create_bound_pvc(release, "data-db-0")
    return get_pvc_uids(release)


def test_atomic_install_keeps_a_restored_pvc(release, restored_pvc_uids):
    release.set_objects(make_config_map(), make_database(whenDeleted="Delete"), VERIFY_HOOK)
    run_with_failing_hook(release, "install", release.atomic_flag)
    assert_pvcs_kept(release, restored_pvc_uids)
    assert release.get_uids("statefulsets", "configmaps", "secrets") == {}


def test_atomic_upgrade_keeps_a_restored_pvc(release, deploy, restored_pvc_uids):
    deploy(make_config_map())
    release.set_objects(make_config_map(), make_database(whenDeleted="Delete"), VERIFY_HOOK)
    run_with_failing_hook(release, "upgrade", release.atomic_flag)
    assert_pvcs_kept(release, restored_pvc_uids)
    assert release.list_objects("statefulsets") == {}
    assert release.get_revision_statuses()[2:] == ["deployed"]


def test_cleanup_keeps_a_restored_pvc(release, deploy, restored_pvc_uids):
    deploy(make_config_map())
    release.set_objects(make_config_map(), make_database(whenDeleted="Delete"), VERIFY_HOOK)
    run_with_failing_hook(release, "upgrade", CLEANUP)
    assert_pvcs_kept(release, restored_pvc_uids)
    assert release.list_objects("statefulsets") == {}
    assert release.get_revision_statuses() == ["deployed", "failed"]


def test_failed_scale_up_keeps_a_restored_pvc(release, deploy):
    deploy(make_database(whenScaled="Delete"))
    create_bound_pvc(release, "data-db-1")
    uids = get_pvc_uids(release)
    release.set_objects(make_database(replicas=2, whenScaled="Delete"), VERIFY_HOOK)
    run_with_failing_hook(release, "upgrade", release.atomic_flag)
    assert_pvcs_kept(release, uids)
    assert release.list_objects("statefulsets")["db"]["spec"]["replicas"] == 1
    assert release.get_revision_statuses()[-1] == "deployed"


@on_one_helm
@pytest.mark.parametrize(
    ("flags", "expected_status"),
    [
        pytest.param([CLEANUP], "failed", id="cleanup"),
        pytest.param(["--rollback-on-failure"], "deployed", id="atomic"),
        pytest.param([CLEANUP, "--rollback-on-failure"], "deployed", id="both"),
    ],
)
def test_failed_upgrade_removes_new_objects_and_keeps_adopted_ones(
    release, cluster, deploy, flags, expected_status
):
    deploy(make_config_map())
    adopted_namespace = cluster.create_namespace()
    create_bound_pvc(release, "data", namespace=adopted_namespace)
    create_bound_pvc(release, "adopted")
    cluster.create(make_config_map("adopted"), namespace=release.namespace)
    uids, config_map_uids = get_pvc_uids(release), release.get_uids("configmaps")
    other_uids = get_pvc_uids(release, adopted_namespace)

    release.set_objects(
        *map(make_config_map, ("conf", "adopted", "new")),
        *map(make_data_pvc, ("adopted", "new")),
        make_namespace(adopted_namespace),
        VERIFY_HOOK,
    )
    run_with_failing_hook(release, "upgrade", "--take-ownership", *flags)
    assert_pvcs_kept(release, uids)
    assert_pvcs_kept(release, other_uids, adopted_namespace)
    assert get_pvc_uids(release) == uids
    assert release.get_uids("configmaps") == config_map_uids
    assert release.get_revision_statuses()[-1] == expected_status


def test_atomic_install_uninstalls_and_keeps_adopted_objects(release, cluster):
    create_bound_pvc(release, "data")
    cluster.create(make_config_map("adopted"), namespace=release.namespace)
    uids, config_map_uids = get_pvc_uids(release), release.get_uids("configmaps")
    config_maps = map(make_config_map, ("adopted", "new"))
    release.set_objects(*config_maps, make_data_pvc(), VERIFY_HOOK)
    run_with_failing_hook(release, "install", "--take-ownership", release.atomic_flag)
    assert_pvcs_kept(release, uids)
    assert release.get_uids("configmaps") == config_map_uids
    assert release.list_objects("secrets") == {}


@on_one_helm
def test_atomic_install_with_a_generated_name_is_refused(release, restored_pvc_uids):
    """Without a release name, Helm itself would uninstall after a failure."""
    release.set_objects(make_database(whenDeleted="Delete"))
    flags = ("--generate-name", release.atomic_flag, "--timeout=1s")
    stderr = release.run_helm("storagegen", "install", release.chart, *flags, code=1).stderr
    assert_pvcs_kept(release, restored_pvc_uids)
    assert_pvc_loss(stderr, "data-db-0")


@on_one_helm
def test_atomic_reinstall_keeps_the_pvc_of_a_failed_install(release, cluster):
    release.set_objects(make_data_pvc()).run("install", *FAILURE_FLAGS, code=1)
    start_pods(cluster, release.namespace)
    uids = get_pvc_uids(release)
    release.set_objects(make_data_pvc(), VERIFY_HOOK)
    output = run_with_failing_hook(release, "install", release.atomic_flag)
    assert_message(output, f"PersistentVolumeClaim {release.namespace}/data")
    assert_pvcs_kept(release, uids)


@on_one_helm
@pytest.mark.parametrize("flag", [CLEANUP, "--rollback-on-failure"])
def test_identity_that_cannot_list_pvcs_loses_no_restored_pvc(
    release, deploy, restored_pvc_uids, flag
):
    deploy(make_config_map())
    bind_role(release.cluster, release.namespace, "*", "secrets,configmaps,statefulsets,pods,jobs")
    release.set_objects(make_config_map(), make_database(whenDeleted="Delete"))
    release.run("upgrade", flag, "--kube-as-user=limited", *FAILURE_FLAGS, code=1)
    assert_pvcs_kept(release, restored_pvc_uids)
