"""Updates that conflict with a live object: immutable fields, field managers and manual edits."""

import json

from tests.integration.manifests import REVISION_MARKER, make_role_binding, make_service
from tests.support.cluster import TOKENS
from tests.support.findings import assert_finding, assert_message, get_recovery_log
from tests.support.helm import on_one_helm
from tests.support.objects import (
    CONTROL_PLANE,
    dump_yaml,
    get_pod_spec,
    make_claim_template,
    make_config_map,
    make_crd,
    make_pv,
    make_pvc,
    make_resource,
    make_secret,
    make_stateful_set,
    make_storage_class,
    make_workload,
)
from tests.support.policies import bind_role
from tests.support.process import run_storagegen
from tests.support.release import FAILURE_FLAGS, extract_config, extract_flags, make_job
from tests.support.simulated_node import start_pods

START_TIME = "2030-01-01T00:00:00Z"


def make_deployment(**selector_labels):
    deployment = make_workload()
    deployment["spec"]["selector"]["matchLabels"] |= selector_labels
    deployment["spec"]["template"]["metadata"]["labels"] |= selector_labels
    return deployment


OLD_OBJECTS = [
    make_deployment(),
    make_job(),
    make_service(),
    make_role_binding("view"),
    make_config_map("frozen", immutable=True, data={"a": "1"}),
    make_secret("frozen", immutable=True, stringData={"a": "hunter-one"}),
]
NEW_OBJECTS = [
    make_deployment(tier="web"),
    make_job(container={"image": "v2"}),
    make_service(clusterIP="None"),
    make_role_binding("edit"),
    make_config_map("frozen", immutable=True, data={"a": "2"}),
    make_secret("frozen", immutable=True, stringData={"a": "hunter-two"}),
]


def get_immutable_values(release):
    names = "deployment/web job/migrate service/web rolebinding/web cm/frozen secret/frozen"
    deployment, job, service, binding, config_map, secret = release.get(*names.split())["items"]
    return {
        "tier": deployment["spec"]["selector"]["matchLabels"].get("tier"),
        "image": get_pod_spec(job)["containers"][0]["image"],
        "is_headless": service["spec"]["clusterIP"] == "None",
        "role": binding["roleRef"]["name"],
        "setting": config_map["data"]["a"],
        "password": secret["data"]["a"],
    }


def test_immutable_changes_are_refused_and_the_suggested_flags_complete_them(release):
    release.set_objects(REVISION_MARKER, *OLD_OBJECTS).run("install")
    release.run_kubectl("scale", "deployment/web", "--replicas=3")
    release.run_kubectl("label", "deployment/web", "service/web", "team=a")
    conditions = [{"type": name, "status": "True"} for name in ("FailureTarget", "Failed")]
    failed_status = {"startTime": START_TIME, "failed": 1, "conditions": conditions}
    release.patch_object("jobs", "migrate/status", {"status": failed_status})
    old_values = get_immutable_values(release)

    stderr = release.set_objects(REVISION_MARKER, *NEW_OBJECTS).assert_refused("upgrade")
    assert_finding(
        stderr, "rejected", "Deployment web", ("spec.selector.matchLabels.tier", "unset", "web")
    )
    assert_finding(stderr, "job-changed", "Job migrate", ("containers[migrate].image", "web", "v2"))
    assert_finding(stderr, "rejected", "ConfigMap frozen", ("data.a", "1", "2"))
    assert "hunter" not in stderr
    assert "aHVudGVy" not in stderr  # "hunter" in base64
    flags = extract_flags(stderr)
    assert len(flags) == 2 * len(NEW_OBJECTS)

    stderr = release.run("upgrade", *flags, *FAILURE_FLAGS, code=1).stderr
    assert_message(get_recovery_log(stderr), f"Service {release.namespace}/web")
    assert get_immutable_values(release) == old_values
    assert release.list_objects("jobs")["migrate"]["spec"]["suspend"]

    release.run("upgrade", *flags)
    assert get_immutable_values(release) == {
        "tier": "web",
        "image": "v2",
        "is_headless": True,
        "role": "edit",
        "setting": "2",
        "password": "aHVudGVyLXR3bw==",
    }
    deployment = release.list_objects("deployments")["web"]
    assert (deployment["spec"]["replicas"], deployment["metadata"]["labels"]["team"]) == (3, "a")
    assert release.list_objects("services")["web"]["metadata"]["labels"]["team"] == "a"

    uids = release.get_uids("deployments", "jobs", "services")
    release.run("upgrade", *flags)
    assert release.get_uids("deployments", "jobs", "services") == uids
    release.run("rollback", "1", *extract_flags(release.assert_refused("rollback", "1")))
    # Revision 1 does not set clusterIP, so the live value remains.
    assert get_immutable_values(release) == old_values | {"is_headless": True}


@on_one_helm
def test_recreate_rejects_data_bearing_and_unknown_objects(release):
    release.set_objects(make_service()).run("install")
    release.set_objects(
        make_service(),
        make_pvc("a", "a"),
        make_pv("a", "a"),
        make_resource("v1", "Namespace", "a"),
        make_crd("Thing", "a.io"),
    )
    for name, kind in (
        ("pvc/a", "PersistentVolumeClaim"),
        ("PersistentVolume/a", "PersistentVolume"),
        ("namespaces/a", "Namespace"),
        ("crd/things.a.io", "CustomResourceDefinition"),
    ):
        stderr = release.run("upgrade", "--recreate", name, code=2).stderr
        assert_message(stderr, ("--recreate", name, kind))
    stderr = release.run("upgrade", "--recreate=Service/wbe", code=2).stderr
    assert_message(stderr, ("Service/wbe", "Service/web"))
    release.set_objects(make_service(clusterIP="None")).run("upgrade", "--recreate=svc/web")


def test_placement_of_a_started_job_needs_recreate(release, cluster):
    suspended_job = make_job("suspended")
    suspended_job["spec"]["suspend"] = True
    release.set_objects(make_job("plain"), suspended_job).run("install")
    release.patch_object("jobs", "suspended/status", {"status": {"startTime": START_TIME}})
    cluster.create(make_resource("v1", "Node", "master", {"labels": {CONTROL_PLANE: ""}}))
    release.configure(f"controlPlane: [{{match: {{}}, nodeSelector: {{{CONTROL_PLANE}: ''}}}}]")
    flags = extract_flags(release.assert_refused("upgrade"))
    assert flags == ["--recreate", "Job/plain", "--recreate", "Job/suspended"]


def test_bound_pvc_keeps_its_class_and_size(release, cluster, default_class):
    cluster.create(make_storage_class("fixed"))
    release.set_objects(make_pvc("a", None), make_pvc("b", "fixed"), make_pvc("c", "standard"))
    release.run("install")
    start_pods(cluster, release.namespace)
    release.configure(
        "volumeClaims: [{match: {name: b}, capacity: 2Gi}, {match: {name: c}, capacity: 500Mi}]"
    )
    stderr = release.assert_refused("upgrade")
    assert_finding(
        stderr,
        "claim-changed",
        "PersistentVolumeClaim b",
        ("1Gi", "2Gi"),
        "fixed",
        "allowVolumeExpansion",
    )
    assert_finding(stderr, "claim-changed", "PersistentVolumeClaim c", ("1Gi", "500Mi"))

    # Helm 3's patch includes the null storageClassName, which would unset the defaulted class.
    release.configure("")
    is_refused = bool(release.run("upgrade", "--dry-run", code=None).returncode)
    assert bool(release.run_plain("upgrade", code=None).returncode) == is_refused
    if release.helm.name == "helm3":
        release.configure(f"volumeClaims: [{extract_config(release.assert_refused('upgrade'))}]")
        release.run("upgrade")


def test_field_conflict_suggests_force_conflicts(release):
    deployment = make_workload(metadata={"annotations": {"source": "chart"}})
    deployment["spec"]["replicas"] = 1
    release.set_objects(REVISION_MARKER, deployment).run("install")
    release.run_kubectl("scale", "deployment/web", "--replicas=3")
    release.run_kubectl("annotate", "deployment/web", "source=kubectl", "--overwrite")
    flags = []
    if release.helm.name == "helm4":
        stderr = release.assert_refused("upgrade")
        assert_finding(stderr, "rejected", "Deployment web", ("spec.replicas", "kubectl"))
        flags = extract_flags(stderr)
        assert flags == ["--force-conflicts"]
    release.run("upgrade", *flags)
    assert release.list_objects("deployments")["web"]["spec"]["replicas"] == 1


@on_one_helm
def test_switch_to_server_side_apply_does_not_conflict_with_helms_own_fields(release):
    def set_volume(**source):
        release.set_objects(make_workload(volumes=[{"name": "v", **source}]), REVISION_MARKER)

    set_volume(emptyDir={})
    release.run("install", "--server-side=false")
    set_volume(configMap={"name": "c"})
    release.run("upgrade", "--server-side=true")


def test_patch_is_validated_against_manual_edits(release):
    release.set_objects(make_workload()).run("install")
    release.run_kubectl("set", "env", "deployment/web", "A=1")
    variable = {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    release.set_objects(make_workload(container={"env": [variable]}))
    server_message = "may not be specified when `value` is not empty"
    assert_finding(release.assert_refused("upgrade"), "rejected", "Deployment web", server_message)
    release.run_plain("upgrade", code=1)


def test_force_is_validated_as_a_replacement(release, cluster, default_class):
    release.set_objects(make_pvc("data", "standard")).run("install")
    start_pods(cluster, release.namespace)
    is_helm_3 = release.helm.name == "helm3"
    flags = ["--force"] if is_helm_3 else ["--force-replace", "--server-side=false"]
    stderr = release.assert_refused("upgrade", *flags)
    assert_finding(stderr, "claim-changed", "PersistentVolumeClaim data", "volumeName")
    release.run_plain("upgrade", *flags, code=1)


def test_finding_survives_a_later_forbidden_read(helm, cluster, namespace, default_class, tmp_path):
    cluster.create(make_stateful_set(claims=[make_claim_template()]), namespace=namespace)
    bind_role(cluster, namespace, "get,list", "statefulsets")
    expanded = make_stateful_set(claims=[make_claim_template(size="2Gi")])
    manifest = dump_yaml(expanded, make_pvc("other", "standard"))
    arguments = ("check", "-n", namespace, "-o", "json", "--kube-token", TOKENS["limited"])
    result = run_storagegen(*arguments, stdin=manifest, env=helm.env, cwd=tmp_path, code=1)
    report = json.loads(result.stdout)
    assert report["checks"]["claim-changed"] == "failed"
    assert report["checks"]["rejected"] == "not checked"
    assert_message("\n".join(finding["problem"] for finding in report["findings"]), ("1Gi", "2Gi"))
