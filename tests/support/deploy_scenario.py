"""An upgrade on the fake cluster that needs every kind of repair, run by the real executor."""

import itertools
from types import SimpleNamespace

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import WriteRequest
from postrender.deploy.executor import Executor
from postrender.deploy.lock import ReleaseLock, get_lock_ref
from postrender.deploy.planner import plan_deploy
from postrender.errors import Error
from postrender.helm.command import HelmCommand
from postrender.helm.process import HelmError
from postrender.helm.release import Release
from postrender.helm.storage import ClusterStorage
from postrender.kubernetes.kinds import PVCS, SECRETS, STATEFUL_SETS, STORAGE_CLASSES, parse_object
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.objects import ObjectRef
from postrender.operations.base import ReleaseClients
from postrender.operations.helm_runner import HelmInvocation
from postrender.operations.run_helm import RunHelm
from postrender.preflight.action import Mode
from postrender.preflight.context import DesiredManifest, PreflightRequest, StoredRevisions
from postrender.render.context import RenderContext
from tests.support.fake_cluster import FakeCluster, FakeHelm
from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    build_plan,
    dump_yaml,
    make_claim_template,
    make_config_map,
    make_pvc,
    make_resource,
    make_stateful_set,
    make_storage_class,
    make_workload,
)

RELEASE = Release("apps", "web")
LOCK = get_lock_ref(RELEASE, SECRETS)
FAST_CLASS = STORAGE_CLASSES.with_name("fast")
DATABASE = STATEFUL_SETS.with_namespace("apps").with_name("db")
WEB = ObjectRef("apps/v1", "Deployment", "apps", "web")

_RENDER_PLAN = build_plan("storageClasses: {default: fast}")
_COMMAND = HelmCommand("upgrade", ())
_run_numbers = itertools.count()


def make_chart(version):
    """Every object differs between versions, and three of them in an immutable field."""
    metadata = {
        "labels": {"storagegen/managed": "true"},
        "annotations": {DEFAULT_CLASS_ANNOTATION: "true"},
    }
    fast = make_storage_class(
        "fast", metadata, parameters={"v": f"v{version}"}, allowVolumeExpansion=True
    )
    template = make_claim_template(size=f"{version}Gi", storageClassName="fast")
    database = make_stateful_set(claims=[template])
    database["spec"]["persistentVolumeClaimRetentionPolicy"] = {"whenDeleted": "Delete"}
    web = make_workload()
    web["spec"]["selector"] = {"matchLabels": {"v": f"v{version}"}}
    namespaced = [make_config_map(data={"v": f"v{version}"}), database, web]
    for item in namespaced:
        item["metadata"]["namespace"] = "apps"
    return [fast, *namespaced]


def create_installed_cluster():
    """Version 1, with annotations of another manager, another default class and two PVCs."""
    cluster = FakeCluster()
    FakeHelm(cluster, RELEASE).deploy(1, make_chart(1))
    fields = {"f:metadata": {"f:annotations": {"f:unmanaged": {}}}}
    for ref in (FAST_CLASS, DATABASE, WEB):
        metadata = cluster.objects[ref]["metadata"]
        metadata["annotations"]["unmanaged"].set("kept")
        metadata["managedFields"].append({"manager": "other", "fieldsV1": fields})
    others = [make_storage_class("gp2", {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}})]
    others.append(make_resource("v1", "Namespace", "apps"))
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db"}
    owner["uid"] = cluster.objects[DATABASE].uid
    for ordinal in range(2):
        pvc = make_pvc(f"data-db-{ordinal}", "fast") | {"status": {"phase": "Bound"}}
        pvc["metadata"] |= {"namespace": "apps", "ownerReferences": [owner]}
        others.append(pvc)
    for other in map(parse_object, others):
        cluster.write(WriteRequest("create", other.ref, other.data, "other"))
    cluster.reset()
    return cluster


class CallbackRunner:
    """A `HelmRunner` that calls a function in place of Helm."""

    def __init__(self, callback):
        self._callback = callback

    def run(self, invocation):
        self._callback()

    def validate(self, invocation):
        """The fake Helm has no dry run."""


def create_clients(cluster, emit=lambda event: None):
    storage = ClusterStorage(RELEASE, cluster, SECRETS)
    return ReleaseClients(RELEASE, cluster, storage, CallbackRunner(lambda: None), emit, 1)


def plan_upgrade(cluster, version):
    storage = create_clients(cluster).storage
    base = storage.read_revision(storage.read_history().deployed)
    request = PreflightRequest(
        _COMMAND,
        Mode.DEPLOY,
        RELEASE,
        _RENDER_PLAN,
        CachedClusterReader(cluster),
        is_helm_3=True,
        recreates=frozenset(["Deployment/web"]),
    )
    desired = DesiredManifest(ManifestStream(dump_yaml(*make_chart(version)).encode()))
    context = request.create_context(desired, StoredRevisions(base))
    return plan_deploy(context, (), [RunHelm(HelmInvocation(_COMMAND))], RenderContext())


def run_upgrade(cluster, version=2, helm=None, plan_rollback=None, lease=600, emit=lambda _: None):
    """`helm` replaces Helm, and is called with the revision, the objects and the run's id."""
    clients, run_id = create_clients(cluster, emit), f"run-{next(_run_numbers)}"
    executor = Executor(clients, ReleaseLock(clients, LOCK, run_id, lease, lambda: None))
    with executor.hold_lock():
        history = clients.storage.read_history()
        if history.status.is_pending:
            raise HelmError("another operation is in progress")
        plan = plan_upgrade(cluster, version)
        if not plan.report.ok:
            raise Error("refused")
        deploy = helm or FakeHelm(cluster, RELEASE).deploy
        runner = CallbackRunner(lambda: deploy(history.latest + 1, make_chart(version), run_id))
        policy = SimpleNamespace(
            rolls_back=bool(plan_rollback), plan_cleanup=list, plan_rollback=plan_rollback
        )
        executor.execute(plan.operations, history, runner, policy)


def make_failing_helm(cluster):
    def fail_upgrade(number, objects, run_id):
        FakeHelm(cluster, RELEASE).record(number, objects, "failed", run_id)
        raise HelmError("helm upgrade failed")

    return fail_upgrade


def expire_lease(cluster):
    cluster.reset()
    if lock := cluster.objects.get(LOCK):
        lock["metadata"]["annotations"]["storagegen/lease-seconds"].set("0")


def count_calls(action):
    action(cluster := create_installed_cluster())
    return len(cluster.calls)


def read_state(cluster):
    objects = {ref: each.data for ref, each in cluster.objects.items()}
    database = objects[DATABASE]["spec"]
    other_class = objects[STORAGE_CLASSES.with_name("gp2")]
    return {
        "class": objects[FAST_CLASS]["parameters"]["v"],
        "selector": objects[WEB]["spec"]["selector"]["matchLabels"]["v"],
        "template": _get_size(database["volumeClaimTemplates"][0]),
        "retention": database["persistentVolumeClaimRetentionPolicy"],
        "other default": other_class["metadata"]["annotations"][DEFAULT_CLASS_ANNOTATION],
        "unmanaged": [
            objects[ref]["metadata"]["annotations"].get("unmanaged")
            for ref in (FAST_CLASS, DATABASE, WEB)
        ],
        "pvcs": [
            (data["metadata"]["uid"], _get_size(data))
            for ref, data in objects.items()
            if ref.has_kind(PVCS)
        ],
    }


def get_expected_state(initial_state, version=2):
    return initial_state | {
        "class": f"v{version}",
        "selector": f"v{version}",
        "template": f"{version}Gi",
        "other default": "false",
        "pvcs": [(uid, f"{version}Gi") for uid, _ in initial_state["pvcs"]],
    }


def _get_size(claim):
    return claim["spec"]["resources"]["requests"]["storage"]
