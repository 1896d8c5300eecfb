"""Losses that reach a PVC through a CRD, a Namespace, a hook, a List or a failure plan."""

import pytest

from tests.integration.data.assertions import PVCS
from tests.integration.data.manifests import (
    KEEP,
    OPERATOR_KIND,
    make_custom_resource,
    make_owner_metadata,
    make_pvc_user,
)
from tests.support.cluster import TOKENS
from tests.support.findings import parse_findings
from tests.support.helm import on_one_helm
from tests.support.objects import (
    get_pod_spec,
    make_claim_template,
    make_config_map,
    make_crd,
    make_hook,
    make_pv,
    make_pvc,
    make_resource,
    make_stateful_set,
)
from tests.support.process import wait_until
from tests.support.release import FAILURE_FLAGS
from tests.support.simulated_node import reconcile_once, set_pvc_status, start_pods


def list_lost_pvcs(stderr):
    findings = parse_findings(stderr, "data-loss", "error")
    return sorted(finding.subject.rpartition("/")[2] for finding in findings)


# Helm 4 flattens a List, and its server-side apply rejects control characters.
@pytest.mark.parametrize("helm", ["helm3"], indirect=True)
def test_keep_data_leaves_other_documents_unchanged(release):
    kept = make_resource("v1", "List", "", KEEP, items=[make_pvc("listed", "standard")])
    control_characters = make_config_map(data={"a": "\x7f \x9b"})
    mixed = make_resource(
        "v1", "List", "", items=[make_pvc("plain", "standard"), control_characters]
    )
    release.set_objects(kept, mixed, control_characters | {"metadata": {"name": "b"}}).run(
        "install"
    )
    reconcile_once(release.cluster, release.namespace)
    release.run("uninstall", "--keep-data")
    assert set(release.list_objects(PVCS)) == {"listed", "plain"}
    assert release.list_objects("configmaps") == {}


@on_one_helm
def test_cascade_orphan_does_not_protect_the_objects_of_a_deleted_crd(release, cluster):
    crd = make_crd("Database", "orphan.example.com")
    release.set_objects(crd).run("install")
    cluster.wait_for_crds()
    release.set_objects(crd, make_resource("orphan.example.com/v1", "Database", "db"))
    release.run("upgrade")
    metadata = make_owner_metadata(release.get("databases.orphan.example.com", "db"))
    cluster.create(make_pvc("db-1", "standard", metadata=metadata), namespace=release.namespace)
    reconcile_once(cluster, release.namespace)

    assert list_lost_pvcs(release.run("uninstall", "--cascade=orphan", code=1).stderr) == ["db-1"]
    release.run("uninstall", "--keep-data", "--cascade=orphan")
    assert not cluster.get("crd", crd["metadata"]["name"])["metadata"].get("deletionTimestamp")
    wait_until(lambda: "ownerReferences" not in release.list_objects(PVCS)["db-1"]["metadata"], 60)


@on_one_helm
def test_cluster_scoped_owner_reaches_other_namespaces(release, cluster):
    cluster.create(make_crd("Tenant", "example.com", scope="Cluster"))
    cluster.wait_for_crds()
    tenant = make_resource("example.com/v1", "Tenant", "a")
    release.set_objects(make_config_map(), tenant).run("install")
    metadata = make_owner_metadata(cluster.get("tenants", "a"))
    other_namespace = cluster.create_namespace()
    cluster.create(make_resource("v1", "Namespace", "tenant-a", metadata))
    cluster.create(make_pvc("owned", "standard", metadata=metadata), namespace=other_namespace)
    cluster.create(make_pvc("inside", "standard"), namespace="tenant-a")
    for namespace in (other_namespace, "tenant-a"):
        reconcile_once(cluster, namespace)

    assert list_lost_pvcs(release.run("uninstall", code=1).stderr) == ["inside", "owned"]
    stderr = release.set_objects(make_config_map()).run("upgrade", code=1).stderr
    assert list_lost_pvcs(stderr) == ["inside", "owned"]


@on_one_helm
def test_unreadable_owner_counts_only_within_its_api_domain(release, cluster):
    def make_custom(group, kind):
        return make_resource(f"{group}/v1", kind, "a")

    unreadable, related, unrelated = kinds = [
        ("workloads.db.example", "Instance"),
        ("apps.db.example", "Cluster"),
        ("monitoring.example", "Probe"),
    ]
    cluster.create(*(make_crd(kind, group) for group, kind in kinds))
    cluster.wait_for_crds()
    cluster.create(make_custom(*unreadable), namespace=release.namespace)
    metadata = make_owner_metadata(release.get("instances", "a"))
    cluster.create(make_pvc("data", "standard", metadata=metadata), namespace=release.namespace)
    reconcile_once(cluster, release.namespace)
    rule = {"apiGroups": ["", related[0], unrelated[0]], "resources": ["*"], "verbs": ["*"]}
    role = make_resource("rbac.authorization.k8s.io/v1", "Role", "deployer", rules=[rule])
    cluster.create(role, namespace=release.namespace)
    release.run_kubectl("create", "rolebinding", "deployer", "--role=deployer", "--user=limited")
    env = {"KUBECONFIG": cluster.write_kubeconfig("limited", {"token": TOKENS["limited"]})}

    release.set_objects(make_custom(*related), make_custom(*unrelated)).run("install", env=env)
    release.set_objects(make_custom(*related)).run("upgrade", env=env)
    stderr = release.set_objects(make_config_map()).run("upgrade", env=env, code=1).stderr
    assert list_lost_pvcs(stderr) == ["data"]
    assert "may own it through Instance a" in stderr


@pytest.mark.parametrize("new_name", ["db", "renamed"])
def test_stateful_set_that_is_a_hook_keeps_its_volume(release, new_name):
    def set_hook(database):
        return release.set_objects(
            make_config_map(), make_hook(database, "pre-install,pre-upgrade")
        )

    set_hook(make_stateful_set(claims=[make_claim_template()])).run("install")
    start_pods(release.cluster, release.namespace)
    assert list_lost_pvcs(release.run("upgrade", "--dry-run").stderr) == []
    ephemeral = make_stateful_set(new_name)
    get_pod_spec(ephemeral)["volumes"] = [{"name": "data", "emptyDir": {}}]
    assert list_lost_pvcs(set_hook(ephemeral).run("upgrade", code=1).stderr) == ["data-db-0"]


@pytest.mark.parametrize("helm", ["helm3"], indirect=True)  # Helm 4 applies over the old hook
def test_remedy_for_a_remaining_hook_deletes_no_pvc(release):
    hook = make_hook(make_pvc("data", "standard"), "pre-install,pre-upgrade", "never")
    release.set_objects(make_config_map(), hook).run("install")
    assert "kubectl delete" in release.assert_refused("upgrade")
    reconcile_once(release.cluster, release.namespace)

    stderr = release.assert_refused("upgrade")
    assert ("kubectl delete" in stderr, "--no-hooks" in stderr) == (False, True)
    release.run("upgrade", "--no-hooks")
    assert "data" in release.list_objects(PVCS)


@on_one_helm
def test_resource_of_an_unknown_operator_loses_its_claim_template(release, cluster):
    def set_monitor(**spec):
        return release.set_objects(make_resource("example.com/v1", "Monitor", "db", spec=spec))

    cluster.create(make_crd("Monitor", "example.com"))
    cluster.wait_for_crds()
    set_monitor(storage={"template": make_claim_template()}).run("install")
    database = make_stateful_set(claims=[make_claim_template()])
    database["metadata"] |= make_owner_metadata(release.get("monitors", "db"))
    cluster.create(database, namespace=release.namespace)
    start_pods(cluster, release.namespace)

    set_monitor(storage={"template": make_claim_template(size="2Gi")}).run("upgrade")
    for spec in ({"replicas": 1}, {"storage": {"template": make_claim_template("renamed")}}):
        assert list_lost_pvcs(set_monitor(**spec).run("upgrade", code=1).stderr) == ["data-db-0"]


@on_one_helm
def test_finalizer_that_deletes_pvcs_counts(release, cluster, operator_crd):
    resource = make_custom_resource()
    resource["metadata"]["finalizers"] = ["percona.com/delete-pxc-pvc"]
    release.set_objects(resource).run("install")
    database = make_stateful_set(claims=[make_claim_template()])
    database["metadata"] |= make_owner_metadata(release.get(OPERATOR_KIND, "pg"))
    cluster.create(database, namespace=release.namespace)
    start_pods(cluster, release.namespace)

    for flags in ([], ["--keep-data", "--cascade=orphan"]):
        assert list_lost_pvcs(release.run("uninstall", *flags, code=1).stderr) == ["data-db-0"]
    release.set_objects(make_custom_resource()).run("upgrade")
    release.run("uninstall")
    assert "data-db-0" in release.list_objects(PVCS)


@on_one_helm
def test_removed_prometheus_shard_follows_when_deleted(release, cluster):
    def set_prometheus(shard_count, policy):
        spec = {"shards": shard_count, "storage": {"volumeClaimTemplate": make_claim_template()}}
        spec["persistentVolumeClaimRetentionPolicy"] = {"whenDeleted": policy}
        prometheus = make_resource("monitoring.coreos.com/v1", "Prometheus", "main", spec=spec)
        return release.set_objects(prometheus)

    cluster.create(make_crd("Prometheus", "monitoring.coreos.com"))
    cluster.wait_for_crds()
    set_prometheus(2, "Delete").run("install")
    names = ["data-prometheus-main-0", "data-prometheus-main-shard-1-0"]
    cluster.create(*(make_pvc(name, "standard") for name in names), namespace=release.namespace)
    reconcile_once(cluster, release.namespace)

    assert list_lost_pvcs(set_prometheus(1, "Retain").run("upgrade", code=1).stderr) == names[1:]
    set_prometheus(2, "Retain").run("upgrade")
    set_prometheus(1, "Retain").run("upgrade")


@on_one_helm
def test_removed_crd_names_the_pvcs_of_its_objects_in_other_namespaces(release, cluster):
    crd = make_crd("Store", "example.com")
    release.set_objects(make_config_map(), crd).run("install")
    cluster.wait_for_crds()
    namespace = cluster.create_namespace()
    cluster.create(make_resource("example.com/v1", "Store", "a"), namespace=namespace)
    metadata = make_owner_metadata(cluster.get("stores", "a", "-n", namespace))
    cluster.create(make_pvc("a-1", "standard", metadata=metadata), namespace=namespace)
    reconcile_once(cluster, namespace)

    flag = f"--allow=data-loss=CustomResourceDefinition/{crd['metadata']['name']}"
    stderr = release.set_objects(make_config_map()).run("upgrade", flag, code=1).stderr
    assert list_lost_pvcs(stderr) == ["a-1"]


@on_one_helm
def test_atomic_does_not_unmount_a_pvc_that_it_keeps(release):
    release.set_objects(make_pvc_user(None)).run("install")
    release.set_objects(make_pvc_user("data"), make_pvc("data", "standard"))
    release.run("upgrade", *FAILURE_FLAGS, code=1)
    reconcile_once(release.cluster, release.namespace)

    stderr = release.run("upgrade", release.atomic_flag, *FAILURE_FLAGS, code=1).stderr
    assert "the release stays failed" in stderr
    (volume,) = get_pod_spec(release.list_objects("deployments")["web"])["volumes"]
    assert volume["persistentVolumeClaim"] == {"claimName": "data"}


@on_one_helm
def test_atomic_keeps_a_new_pvc_that_bound_an_existing_volume(release, cluster):
    cluster.create(make_pv("restored", "standard", persistentVolumeReclaimPolicy="Delete"))
    release.set_objects(make_pvc_user("data"), make_pvc("data", "standard", volumeName="restored"))
    with release.start("install", release.atomic_flag, "--timeout=4s") as process:
        wait_until(lambda: release.list_objects(PVCS))
        set_pvc_status(cluster, release.namespace, "data", phase="Bound")
        assert process.wait() == 1
    assert not release.list_objects(PVCS)["data"]["metadata"].get("deletionTimestamp")
    assert release.list_objects("deployments") == {}
