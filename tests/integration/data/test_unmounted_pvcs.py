"""An upgrade after which a workload would start on empty storage is refused."""

import pytest

from tests.integration.data.assertions import (
    assert_pvc_loss,
    assert_pvcs_kept,
    extract_allow_flags,
    get_pvc_uids,
    list_loss_subjects,
)
from tests.integration.data.manifests import (
    KEEP,
    create_bound_pvc,
    get_container,
    make_data_pvc,
    make_database,
    make_pvc_user,
)
from tests.support.findings import assert_message
from tests.support.helm import on_one_helm
from tests.support.objects import get_pod_spec, make_config_map
from tests.support.release import FAILURE_FLAGS, extract_commands
from tests.support.simulated_node import start_pods

pytestmark = on_one_helm


@pytest.mark.parametrize(
    "new_objects",
    [
        pytest.param([make_data_pvc("renamed", KEEP), make_pvc_user("renamed")], id="renamed"),
        pytest.param([make_database("web")], id="claim-template"),
    ],
)
def test_kept_pvc_is_not_replaced_by_an_empty_one(release, deploy, new_objects):
    deploy(make_data_pvc(metadata=KEEP), make_pvc_user())
    uids = get_pvc_uids(release)
    stderr = release.set_objects(*new_objects).assert_refused("upgrade")
    assert_pvc_loss(stderr, "data", "Deployment", "web")
    release.run("upgrade", *extract_allow_flags(stderr))
    assert_pvcs_kept(release, uids)


def test_remedy_for_a_renamed_pvc_does_not_lead_to_empty_storage(release, deploy):
    deploy(make_data_pvc(), make_pvc_user())
    uids = get_pvc_uids(release)
    release.set_objects(make_data_pvc("renamed"), make_pvc_user("renamed"))
    stderr = release.assert_refused("upgrade")
    assert_pvc_loss(stderr, "data", "Deployment", "web")
    for command in extract_commands(stderr):
        release.run_remedy(command)
    assert_pvc_loss(release.assert_refused("upgrade"), "data", "Deployment", "web")
    assert_pvcs_kept(release, uids)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_existing_claim_is_not_replaced_by_an_empty_dir(release, deploy, kind):
    create_bound_pvc(release, "restored")
    uids = get_pvc_uids(release)
    deploy(make_pvc_user("restored", kind=kind))
    stderr = release.set_objects(make_pvc_user(None, kind=kind)).assert_refused("upgrade")
    assert_pvc_loss(stderr, "restored", kind, "web")
    assert_pvcs_kept(release, uids)


def test_rollback_to_an_empty_dir_is_refused(release, deploy):
    deploy(make_pvc_user(None))
    create_bound_pvc(release, "restored")
    uids = get_pvc_uids(release)
    deploy(make_pvc_user("restored"))
    stderr = release.assert_refused("rollback")
    assert_pvc_loss(stderr, "restored", "Deployment", "web")
    release.run("rollback", *extract_allow_flags(stderr))
    assert_pvcs_kept(release, uids)


def test_new_sub_path_is_refused(release, deploy):
    database = make_database()
    deploy(make_data_pvc(), make_pvc_user(), database)
    uids = get_pvc_uids(release)
    get_container(database)["volumeMounts"][0]["subPath"] = "pgdata"
    release.set_objects(make_data_pvc(), make_pvc_user(subPath="uploads"), database)

    stderr = release.assert_refused("upgrade")
    assert_message(assert_pvc_loss(stderr, "data", "Deployment", "web").problem, "uploads")
    assert_message(assert_pvc_loss(stderr, "data-db-0", "StatefulSet", "db").problem, "pgdata")
    release.run("upgrade", *extract_allow_flags(stderr))
    assert_pvcs_kept(release, uids)


def test_new_mount_path_is_a_warning(release, deploy):
    deploy(make_data_pvc(), make_pvc_user())
    uids = get_pvc_uids(release)
    stderr = deploy(make_data_pvc(), make_pvc_user(mountPath="/srv"))
    finding = assert_pvc_loss(stderr, "data", "Deployment", "web", severity="warning")
    assert_message(finding.problem, "/data", "/srv")
    assert_pvcs_kept(release, uids)


def test_removed_workload_that_leaves_its_pvcs_is_a_warning(release, deploy):
    deploy(make_data_pvc(), make_pvc_user(), make_database())
    uids = get_pvc_uids(release)
    unrelated = make_database("cache", template_name="cache")
    get_container(unrelated)["image"] = "cache"
    stderr = deploy(make_data_pvc(), unrelated)
    assert_pvc_loss(stderr, "data", "Deployment", "web", severity="warning")
    assert_pvc_loss(stderr, "data-db-0", "StatefulSet", "db", severity="warning")
    assert_pvcs_kept(release, uids)


def test_renamed_workload_that_mounts_the_same_pvc_passes(release, deploy):
    deploy(make_data_pvc(), make_pvc_user())
    uids = get_pvc_uids(release)
    renamed = make_pvc_user(name="server", kind="StatefulSet")
    get_pod_spec(renamed)["volumes"][0]["name"] = "storage"
    get_container(renamed)["volumeMounts"][0]["name"] = "storage"
    assert "data-loss" not in deploy(make_data_pvc(), renamed, make_config_map())
    assert_pvcs_kept(release, uids)


def assert_database_unmounted(stderr):
    """Assert that `stderr` reports the two PVCs of the StatefulSet `db`, and nothing else."""
    names = ["data-db-0", "data-db-1"]
    assert list_loss_subjects(stderr) == [f"PersistentVolumeClaim {name}" for name in names]
    for name in names:
        assert_pvc_loss(stderr, name, "StatefulSet", "db")


def test_renamed_stateful_set_or_claim_template_is_refused(release, deploy):
    deploy(make_database(replicas=2))
    uids = get_pvc_uids(release)
    release.set_objects(make_database("primary", replicas=2))
    assert_database_unmounted(release.assert_refused("upgrade"))

    renamed_template = make_database(replicas=2, template_name="store")
    get_container(renamed_template)["volumeMounts"][0]["mountPath"] = "/data"
    release.set_objects(renamed_template)
    assert_database_unmounted(release.assert_refused("upgrade", "--recreate=sts/db"))
    assert_pvcs_kept(release, uids)


def test_rename_is_refused_on_reinstall_and_when_the_old_stateful_set_is_kept(release, cluster):
    release.set_objects(make_database(replicas=2, whenDeleted="Delete"))
    release.run("install", *FAILURE_FLAGS, code=1)
    start_pods(cluster, release.namespace)
    uids = get_pvc_uids(release)
    release.set_objects(make_database("primary", replicas=2))
    assert_database_unmounted(release.assert_refused("install"))
    release.run_kubectl("annotate", "statefulset", "db", "helm.sh/resource-policy=keep")
    assert_database_unmounted(release.assert_refused("upgrade"))
    assert_pvcs_kept(release, uids)
