"""An upgrade or a rollback that would delete a bound PVC, or other data, is refused."""

import time

import pytest

from tests.integration.data.assertions import (
    PVCS,
    assert_pvc_loss,
    assert_pvcs_kept,
    extract_allow_flags,
    get_pvc_uids,
    get_uid,
    list_loss_subjects,
    wait_for_pvcs,
)
from tests.integration.data.manifests import (
    OPERATOR_GROUP,
    OPERATOR_KIND,
    create_bound_pvc,
    make_custom_resource,
    make_data_pvc,
    make_database,
    make_namespace,
    make_owner_metadata,
    make_pvc_user,
    simulate_operator,
)
from tests.support.findings import assert_finding, assert_message
from tests.support.gateway import make_status_response
from tests.support.helm import on_one_helm
from tests.support.objects import make_config_map, make_crd, make_hook, make_pv, make_resource
from tests.support.policies import bind_role
from tests.support.process import wait_until
from tests.support.release import extract_commands


def test_data_bearing_objects_are_not_deleted_and_the_remedies_keep_them(release, cluster, deploy):
    populated, empty = f"{release.namespace}-populated", f"{release.namespace}-empty"
    deploy(make_config_map())
    deploy(
        make_data_pvc(),
        make_pvc_user(),
        make_pv("static", "manual"),
        make_namespace(populated),
        make_namespace(empty),
        make_config_map("also-removed", {"namespace": empty}),
        make_crd("Thing", "example.com"),
        make_crd("Unused", "example.com"),
        make_database(replicas=2, whenDeleted="Delete"),
        make_database("retained"),
    )
    thing = make_resource("example.com/v1", "Thing", "a")
    cluster.create(make_config_map("unmanaged"), thing, namespace=populated)
    uids = get_pvc_uids(release)

    stderr = release.set_objects(make_config_map()).assert_refused("upgrade")
    expected_subjects = [
        "CustomResourceDefinition things.example.com",
        f"Namespace {populated}",
        "PersistentVolume static",
        "PersistentVolumeClaim data",
        "PersistentVolumeClaim data-db-0",
        "PersistentVolumeClaim data-db-1",
    ]
    assert list_loss_subjects(stderr) == expected_subjects
    assert_pvc_loss(stderr, "data", "Deployment", "web")
    assert_pvc_loss(stderr, "data-db-1", "StatefulSet", "db")
    unmanaged = f"ConfigMap {populated}/unmanaged"
    assert_finding(stderr, "data-loss", f"Namespace {populated}", unmanaged)
    assert list_loss_subjects(release.assert_refused("rollback", "1")) == expected_subjects
    release.run("upgrade", "--dry-run=server", *extract_allow_flags(stderr))

    for command in dict.fromkeys(extract_commands(stderr)):
        release.run_remedy(command)
    release.run("upgrade")
    assert_pvcs_kept(release, uids)
    assert cluster.get("thing", "a", "-n", populated)


@on_one_helm
def test_unbound_pvc_is_deleted_silently_and_a_bound_one_with_allow(release, deploy):
    deploy(make_data_pvc("bound"))
    release.set_objects(make_data_pvc("bound"), make_data_pvc("pending")).run("upgrade")
    stderr = release.set_objects(make_config_map()).run("upgrade", "--allow", "data-loss").stderr
    assert list_loss_subjects(stderr, "warning") == ["PersistentVolumeClaim bound"]
    assert get_pvc_uids(release) == {}


@on_one_helm
def test_scale_down_is_refused_only_if_it_deletes_pvcs(release, deploy):
    deploy(make_database(replicas=3))
    uids = get_pvc_uids(release)
    assert "data-loss" not in deploy(make_database(replicas=2))
    assert_pvcs_kept(release, uids)

    stderr = release.set_objects(make_database(whenScaled="Delete")).assert_refused("upgrade")
    finding = assert_pvc_loss(stderr, "data-db-1", "StatefulSet", "db")
    assert "whenScaled: Delete" in finding.problem
    assert "PersistentVolumeClaim data-db-0" not in list_loss_subjects(stderr)
    assert_pvcs_kept(release, uids)

    release.run("upgrade", *extract_allow_flags(stderr))
    wait_until(lambda: "data-db-1" not in get_pvc_uids(release))
    assert_pvcs_kept(release, {"data-db-0": uids["data-db-0"]})


@on_one_helm
def test_transitive_owner_of_a_pvc_is_not_deleted(release, cluster, deploy):
    deploy(*map(make_config_map, ("conf", "operand", "idle")))
    child = make_config_map("child", make_owner_metadata(release.get("configmap", "operand")))
    cluster.create(child, namespace=release.namespace)
    create_bound_pvc(release, "data", make_owner_metadata(release.get("configmap", "child")))
    uids = get_pvc_uids(release)

    stderr = release.set_objects(make_config_map()).assert_refused("upgrade")
    assert_message(assert_pvc_loss(stderr, "data").problem, ("ConfigMap", "operand"))
    release.run_remedy(*extract_commands(stderr))
    release.run("upgrade")
    assert sorted(release.list_objects("configmaps")) == ["child", "conf", "operand"]
    assert_pvcs_kept(release, uids)


@pytest.mark.usefixtures("operator_crd")
def test_hook_that_owns_a_pvc_is_not_recreated(release, deploy):
    deploy(make_config_map(), make_hook(make_custom_resource(), "pre-install,pre-upgrade"))
    simulate_operator(release)
    uids = get_pvc_uids(release)

    stderr = release.assert_refused("upgrade")
    assert "--no-hooks" in assert_pvc_loss(stderr, "pg-1", "pg").remedy
    release.run("upgrade", "--no-hooks")
    assert_pvcs_kept(release, uids)

    owner_uid = get_uid(release, OPERATOR_KIND, "pg")
    release.run("upgrade", *extract_allow_flags(stderr))
    assert get_uid(release, OPERATOR_KIND, "pg") != owner_uid


@on_one_helm
@pytest.mark.usefixtures("operator_crd")
def test_throttled_discovery_hides_no_resource_of_a_removed_namespace(release, deploy, gateway):
    name = f"{release.namespace}-data"
    deploy(make_config_map(), make_namespace(name))
    release.cluster.create(make_custom_resource(), namespace=name)
    create_bound_pvc(release, "data", namespace=name)
    uids, throttle_times = get_pvc_uids(release, name), []

    def throttle_discovery(request, forward):
        if request.url.startswith(f"/apis/{OPERATOR_GROUP}"):
            throttle_times.append(time.monotonic())
            if throttle_times[-1] < throttle_times[0] + 4:
                return make_status_response(429)
        return forward()

    gateway.rule = throttle_discovery
    # With the PVC allowed, only the custom resource can stop the upgrade.
    flag = "--allow=data-loss=PersistentVolumeClaim/data"
    stderr = release.set_objects(make_config_map()).assert_refused("upgrade", flag, env=gateway.env)
    assert_finding(stderr, "data-loss", f"Namespace {name}", f"{OPERATOR_KIND} {name}/pg")
    assert_pvcs_kept(release, uids, name)


@on_one_helm
def test_pvc_in_a_removed_namespace_is_found_when_other_kinds_are_forbidden(
    release, cluster, deploy
):
    name = f"{release.namespace}-data"  # of the namespace, the user and the role
    deploy(make_config_map(), make_namespace(name))
    create_bound_pvc(release, "data", namespace=name)
    uids = get_pvc_uids(release, name)
    resources = f"--resource=namespaces,secrets,configmaps,{PVCS}"
    cluster.run_kubectl("create", "clusterrole", name, "--verb=*", resources)
    cluster.run_kubectl("create", "clusterrolebinding", name, "--clusterrole", name, "--user", name)

    release.set_objects(make_config_map())
    stderr = release.assert_refused("upgrade", "--kube-as-user", name)
    assert_message(assert_pvc_loss(stderr, "data").problem, f"Namespace {name}")
    assert_pvcs_kept(release, uids, name)


@on_one_helm
def test_identity_that_cannot_list_pvcs_is_refused_only_where_data_is_at_risk(release, deploy):
    database = make_database(whenDeleted="Delete")
    deploy(make_config_map(), database)
    uids = get_pvc_uids(release)
    bind_role(release.cluster, release.namespace, "*", "secrets,configmaps,statefulsets,pods")
    identity = "--kube-as-user=limited"
    release.set_objects(make_config_map(data={"a": "2"}), database).run("upgrade", identity)

    release.set_objects(make_config_map())
    for verb in ("upgrade", "uninstall"):
        stderr = release.assert_refused(verb, identity)
        assert list_loss_subjects(stderr) == ["PersistentVolumeClaim data-db-0"]
    assert_pvcs_kept(release, uids)
    release.run("uninstall", identity, *extract_allow_flags(stderr))
    wait_for_pvcs(release, {})


@pytest.fixture
def owned_pvc_uids(release, deploy, operator_crd):
    """Deploy a `v1beta1` resource that owns a PVC, and put its `v1` in the chart."""
    deploy(make_custom_resource(version="v1beta1"))
    simulate_operator(release)
    release.set_objects(make_custom_resource(version="v1"))
    return get_pvc_uids(release)


@pytest.mark.parametrize("helm", ["helm4.1.0"], indirect=True)
def test_api_version_change_is_refused_on_a_helm_that_deletes_the_object(release, owned_pvc_uids):
    stderr = release.assert_refused("upgrade")
    finding = assert_pvc_loss(stderr, "pg-1", "pg")
    assert_message(finding.problem + " " + finding.remedy, "4.1.1")
    assert_pvcs_kept(release, owned_pvc_uids)


def test_api_version_change_keeps_the_object_on_other_helms(release, owned_pvc_uids):
    assert "data-loss" not in release.run("upgrade").stderr
    assert_pvcs_kept(release, owned_pvc_uids)
