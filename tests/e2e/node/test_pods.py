"""Recreations, restarts and rollbacks, with pods that take time to stop and to become ready."""

import itertools
from datetime import datetime

from tests.support.cluster import TOKENS
from tests.support.findings import assert_message, find_lines
from tests.support.helm import on_one_helm
from tests.support.node.workloads import (
    LOG_PATH,
    READY_PATH,
    make_running_deployment,
    make_running_job,
    make_running_stateful_set,
)
from tests.support.objects import (
    get_pod_spec,
    make_claim_template,
    make_config_map,
    make_hook,
    make_pvc,
    make_resource,
)
from tests.support.policies import bind_role
from tests.support.process import wait_until
from tests.support.release import extract_commands

PVCS = "persistentvolumeclaims"
RETENTION_POLICY = "persistentVolumeClaimRetentionPolicy"


def change_selector(workload):
    workload["spec"]["selector"]["matchLabels"]["tier"] = "new"
    workload["spec"]["template"]["metadata"]["labels"]["tier"] = "new"
    return workload


def make_budget(name="db", **spec):
    selector = make_running_stateful_set(name)["spec"]["selector"]
    return make_resource(
        "policy/v1", "PodDisruptionBudget", name, spec={"selector": selector, **spec}
    )


def add_claim_template(database):
    database["spec"]["volumeClaimTemplates"].append(
        make_claim_template("wal", "64Mi", storageClassName="ext4")
    )
    mounts = get_pod_spec(database)["containers"][0]["volumeMounts"]
    mounts.append({"name": "wal", "mountPath": "/wal"})
    return database


def wait_for_only_pod(node, release):
    (name,) = wait_until(lambda: release.list_objects("pods"))
    wait_until(lambda: node.is_pod_ready(release.namespace, name))
    return name


def list_writers(log):
    """Return the last event of each run of consecutive writes by one pod."""
    return [list(writes)[-1][1] for _, writes in itertools.groupby(log, lambda write: write[0])]


def get_ready_time(pod):
    (condition,) = (each for each in pod["status"]["conditions"] if each["type"] == "Ready")
    return datetime.fromisoformat(condition["lastTransitionTime"])


@on_one_helm
def test_recreation_and_its_undo_never_overlap_two_writers(node, release):
    pvc = make_pvc("data", "xfs")
    release.set_objects(pvc, make_running_deployment(shutdown_seconds=2)).run("install", "--wait")

    # The hook fails once the new pod has written, so the undo has a running pod to stop.
    script = f"until [ $(grep -c started {LOG_PATH}) = 2 ]; do sleep 0.2; done; exit 1"
    hook = make_hook(make_running_job(script=script, claim_name="data"), "post-upgrade")
    release.set_objects(pvc, change_selector(make_running_deployment(shutdown_seconds=2)), hook)
    release.run("upgrade", "--recreate=Deployment/web", code=1)

    release.run_kubectl("delete", "job", "migrate", "--cascade=foreground")
    log = node.read_volume_log(release.namespace, wait_for_only_pod(node, release))
    assert list_writers(log)[:-1] == ["stopped", "stopped"]


@on_one_helm
def test_hook_starts_after_the_pods_of_a_recreated_stateful_set_have_stopped(node, release):
    def make_database(replicas):
        spec = {RETENTION_POLICY: {"whenDeleted": "Delete", "whenScaled": "Delete"}}
        return make_running_stateful_set(replicas=replicas, shutdown_seconds=2, spec=spec)

    # A finalizer holds db-2, so the scale-down stays in progress and db-1 keeps owning its PVC.
    def set_finalizers(*names):
        release.patch_object("pods", "db-2", {"metadata": {"finalizers": names}})

    release.set_objects(make_database(3)).run("install", "--wait")
    uids = release.get_uids(PVCS)
    set_finalizers("example.com/hold")
    release.set_objects(make_database(1)).run_plain("upgrade")
    wait_until(lambda: "'Pod'" in str(release.list_objects(PVCS)["data-db-1"]["metadata"]), 20)

    job = make_running_job(script=f"tail -n1 {LOG_PATH} | grep stopped", claim_name="data-db-0")
    release.set_objects(change_selector(make_database(1)), make_hook(job, "pre-upgrade"))
    # data-loss predicts that the scale-down completes, although the recreation cancels it.
    with release.start("upgrade", "--recreate=StatefulSet/db", "--allow=data-loss") as process:
        wait_until(lambda: find_lines(release.log, "waiting", "pods") or process.poll() is not None)
        set_finalizers()
        assert process.wait(timeout=90) == 0, release.log
    assert release.get_uids(PVCS) == uids
    assert not any(
        "deletionTimestamp" in p["metadata"] for p in release.list_objects(PVCS).values()
    )


@on_one_helm
def test_restart_respects_readiness_the_budget_and_min_ready_seconds(node, release):
    def make_database(**options):
        spec = {"podManagementPolicy": "Parallel"}
        return make_running_stateful_set(replicas=3, ready=True, spec=spec, **options)

    def wait_for_message(*values):
        return wait_until(lambda: find_lines(release.log, *values), 30)

    def set_min_available(count):
        release.patch_object("poddisruptionbudgets", "db", {"spec": {"minAvailable": count}})

    release.set_objects(make_database()).run("install", "--wait")
    node.create(make_budget(minAvailable=1), namespace=release.namespace)
    node.set_pod_ready(release.namespace, "db-2", False)
    uids = release.get_uids("pods")

    release.set_objects(add_claim_template(make_database(min_ready_seconds=2)))
    stderr = release.run("upgrade", "--wait", "--timeout=2s", code=1).stderr
    assert_message(stderr, "db-0", ("db-2", "ready"))
    assert release.get_uids("pods") == uids

    # The pod template is already applied, and the second run continues while Helm waits.
    set_min_available(3)
    node.set_pod_ready(release.namespace, "db-2", True)
    with release.start("upgrade", "--wait", "--timeout=90s") as process:
        wait_for_message("db-0", "PodDisruptionBudget", "needs 3")
        assert release.get_uids("pods") == uids
        set_min_available(2)
        wait_for_message("evicted", "db-1")
        pods = release.list_objects("pods")
        assert process.wait(timeout=90) == 0, release.log

    evicted = next(
        each for each in pods["db-1"]["status"]["conditions"] if each["type"] == "DisruptionTarget"
    )
    evicted_at = datetime.fromisoformat(evicted["lastTransitionTime"])
    assert (evicted_at - get_ready_time(pods["db-0"])).total_seconds() >= 2
    assert not set(release.get_uids("pods").values()) & set(uids.values())


@on_one_helm
def test_restart_needs_the_eviction_permission_and_prints_a_remedy_for_a_budget(node, release):
    release.set_objects(make_running_stateful_set()).run("install", "--wait")
    node.create(make_budget(minAvailable=1), namespace=release.namespace)
    verbs = "get,list,create,update,patch,delete"
    bind_role(node, release.namespace, verbs, f"secrets,statefulsets,pods,{PVCS}")
    release.set_objects(add_claim_template(make_running_stateful_set()))
    limited_user = ("--kube-token", TOKENS["limited"])
    assert_message(release.assert_refused("upgrade", *limited_user), "db-0", "pods/eviction")

    release.run_kubectl("create", "role", "evict", "--verb=create", "--resource=pods/eviction")
    release.run_kubectl("create", "rolebinding", "evict", "--role=evict", "--user=limited")
    with release.start("upgrade", *limited_user) as process:
        (command,) = wait_until(lambda: set(extract_commands(release.log)), 30)
        release.run_remedy(command)
        assert process.wait(timeout=60) == 0, release.log
    wait_until(lambda: "wal-db-0" in release.list_objects(PVCS))


@on_one_helm
def test_atomic_rollback_replaces_the_stuck_pod_despite_an_exhausted_budget(node, release):
    budget = make_budget(maxUnavailable=1)
    release.set_objects(make_running_stateful_set(ready=True), budget).run("install", "--wait")
    pvc_uids = release.get_uids(PVCS)

    # The --timeout applies to the rollback too, so it must suffice for a pod to start.
    release.set_objects(make_running_stateful_set(ready=False), budget)
    stderr = release.run("upgrade", release.atomic_flag, "--timeout=10s", code=1).stderr

    assert release.get_revision_statuses()[-1] == "deployed", stderr
    assert len(find_lines(stderr, "replacing", "db-0")) == 1
    assert node.is_pod_ready(release.namespace, "db-0")
    assert release.get_uids(PVCS) == pvc_uids


@on_one_helm
def test_rollback_waits_for_the_pods_that_it_restarts_for_their_config(node, release):
    def set_config(name, mode):
        """Pods load `mode` at their start, and only `good` and `other` make them ready."""
        container = {"envFrom": [{"configMapRef": {"name": name}}]}
        workload = builders[name](name, ready=False, container=container)
        command = get_pod_spec(workload)["containers"][0]["command"]
        command[-1] = f'[ "$MODE" = bad ] || touch {READY_PATH}\n{command[-1]}'
        return workload, make_config_map(name, data={"MODE": mode})

    def list_pod_names():
        names = release.list_objects("pods")
        return sorted(name for name in names if node.is_pod_ready(release.namespace, name))

    builders = {
        "db": make_running_stateful_set,
        "web": lambda name, **options: make_running_deployment(name, claim_name=None, **options),
    }
    # Plain Helm adds no config hash, so no pod template differs between the revisions.
    release.set_objects(*set_config("db", "good"), *set_config("web", "good"))
    release.run_plain("install", "--wait")
    release.set_objects(*set_config("db", "bad"), *set_config("web", "other")).run_plain("upgrade")
    release.run_kubectl("delete", "pods", "--all")
    wait_until(lambda: list_pod_names() and "db-0" in release.list_objects("pods"))
    wait_until(lambda: release.list_objects("pods")["db-0"]["status"]["phase"] == "Running")

    release.run("rollback", "--wait", "--timeout=60s")

    modes = [node.run_in_pod(release.namespace, name, "echo $MODE") for name in list_pod_names()]
    assert modes == ["good\n", "good\n"]
