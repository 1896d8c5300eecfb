"""`find_data_loss` on volume maps that are built from manifests."""

import random
from dataclasses import replace

import pytest

from postrender.kubernetes.kinds import parse_object
from postrender.kubernetes.volumes.loss import LossKind, find_data_loss
from postrender.kubernetes.volumes.prometheus import parse_prometheus_resource
from postrender.kubernetes.volumes.volume_map import build_volume_map
from postrender.kubernetes.volumes.workload import parse_workload
from tests.support.objects import make_claim_template, make_pvc, make_resource, make_workload

DELETED, UNMOUNTED, SHADOWED = LossKind.DELETED, LossKind.UNMOUNTED, LossKind.SHADOWED
SUB_PATH, MOVED, LEFT = (
    LossKind.SUB_PATH_CHANGED,
    LossKind.MOUNT_PATH_CHANGED,
    LossKind.USER_REMOVED,
)


def make_container(name, *mounts, **options):
    """Each of `mounts` is `VOLUME:PATH` or `VOLUME:PATH:SUB_PATH`. `options` go into each."""
    keys = ("name", "mountPath", "subPath")
    entries = [dict(zip(keys, mount.split(":"), strict=False)) | options for mount in mounts]
    return {"name": name, "image": name, "volumeMounts": entries}


def make_user(*mounts, name="web", kind="Deployment", containers=(), init=(), **spec):
    """The volume `tmp` is an emptyDir, and each other one is the PVC of its name."""
    volumes = [{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in "ab"]
    workload = make_workload(name, kind, volumes=[*volumes, {"name": "tmp", "emptyDir": {}}])
    workload["spec"]["template"]["spec"] |= {
        "containers": list(containers) or [make_container(name, *mounts)],
        "initContainers": list(init),
    }
    workload["spec"] |= spec
    return workload


def make_database(name="db", template="data", mount="/data", **spec):
    templates = [make_claim_template(template)]
    return make_user(
        f"{template}:{mount}", name=name, kind="StatefulSet", volumeClaimTemplates=templates, **spec
    )


def make_prometheus(name="main", **spec):
    storage = {"volumeClaimTemplate": {"spec": {}}}
    return make_resource(
        "monitoring.coreos.com/v1", "Prometheus", name, spec={"storage": storage} | spec
    )


def classify_losses(pvc_names, before, after, deleted=()):
    def build_map(names, objects, known):
        workloads = []
        for each in map(parse_object, objects):
            workload = parse_prometheus_resource(each) or parse_workload(
                each, [each["spec"]["template"]["spec"]]
            )
            workloads.append(replace(workload, is_added=(each.ref.kind, each.name) not in known))
        return build_volume_map(
            [parse_object(make_pvc(name, "standard")) for name in names], workloads
        )

    known = {(each["kind"], each["metadata"]["name"]) for each in before}
    remaining = [name for name in pvc_names if name not in deleted]
    losses = find_data_loss(build_map(pvc_names, before, known), build_map(remaining, after, known))
    return {loss.volume.pvc.name: loss.kind for loss in losses}


WEB, BACKUP = make_user("a:/data"), make_user("a:/data", name="backup", kind="Job")
VIEWER = make_user("a:/data", name="viewer")
SIDECAR = make_container("exporter", "a:/data")
STANDALONE_CASES = {
    "unchanged": ([WEB], [WEB], None),
    "trailing slash": ([WEB], [make_user("a:/data/:.")], None),
    "emptyDir": ([WEB], [make_user("tmp:/data")], UNMOUNTED),
    "another bound PVC": ([WEB], [make_user("b:/data")], UNMOUNTED),
    "mount dropped": ([WEB], [make_user()], UNMOUNTED),
    "subPath added": ([WEB], [make_user("a:/data:db")], SUB_PATH),
    "path and subPath": ([WEB], [make_user("a:/srv:db")], SUB_PATH),
    "path": ([WEB], [make_user("a:/srv")], MOVED),
    "path, with an emptyDir at the old one": ([WEB], [make_user("a:/old", "tmp:/data")], UNMOUNTED),
    "parent of the subPath": ([make_user("a:/data/db:db")], [WEB], None),
    "only a job still mounts it": ([WEB, BACKUP], [make_user(), BACKUP], UNMOUNTED),
    "only an init container does": ([WEB], [make_user(init=[SIDECAR])], UNMOUNTED),
    "only a sidecar does": (
        [make_user(containers=[make_container("web", "a:/data"), SIDECAR])],
        [make_user(containers=[make_container("web", "tmp:/data"), SIDECAR])],
        UNMOUNTED,
    ),
    "only a sidecar does, and the container has no mount": (
        [make_user(containers=[make_container("web", "a:/data"), SIDECAR])],
        [make_user(containers=[make_container("web"), SIDECAR])],
        UNMOUNTED,
    ),
    "a reader drops its mount": (
        [make_user(containers=[make_container("web", "a:/data", readOnly=True), SIDECAR])],
        [make_user(containers=[make_container("web"), SIDECAR])],
        None,
    ),
    "sidecar replaced by an unrelated one": (
        [make_user(containers=[make_container("web", "a:/data"), SIDECAR])],
        [make_user(containers=[make_container("web", "a:/data"), make_container("proxy")])],
        None,
    ),
    "another volume below the mount": ([WEB], [make_user("a:/data", "b:/data/db")], SHADOWED),
    "its own directory below the mount": ([WEB], [make_user("a:/data", "a:/data/db:db")], None),
    "init container removed": (
        [make_user("a:/data:db", init=[SIDECAR])],
        [make_user("a:/data:db")],
        None,
    ),
    "sidecar removed": (
        [make_user(containers=[make_container("web", "a:/data"), SIDECAR])],
        [WEB],
        None,
    ),
    "container renamed": ([WEB], [make_user(containers=[make_container("app", "a:/data")])], None),
    "container renamed, with a subPath": (
        [WEB],
        [make_user(containers=[make_container("app", "a:/data:db")])],
        SUB_PATH,
    ),
    "a writer stops sharing it": ([WEB, VIEWER], [make_user(), VIEWER], UNMOUNTED),
    "two users renamed, and one gets an emptyDir": (
        [WEB, VIEWER],
        [
            make_user(name="new-web", containers=[make_container("web", "tmp:/data")]),
            make_user(name="new-viewer", containers=[make_container("viewer", "a:/data")]),
        ],
        UNMOUNTED,
    ),
    "job removed": ([WEB, BACKUP], [WEB], None),
    "workload renamed": ([WEB], [make_user("a:/data", name="app")], None),
    "workload renamed, with a subPath": ([WEB], [make_user("a:/data:db", name="app")], SUB_PATH),
    "workload renamed, with an emptyDir": ([WEB], [make_user("tmp:/data", name="app")], UNMOUNTED),
    "becomes a StatefulSet": ([WEB], [make_database("web", mount="/srv")], UNMOUNTED),
    "workload removed": ([WEB], [], LEFT),
    "workload removed, and an unrelated one added": (
        [WEB],
        [make_user("tmp:/tmp", name="app")],
        LEFT,
    ),
}


@pytest.mark.parametrize("case", STANDALONE_CASES)
def test_standalone_pvc(case):
    before, after, expected = STANDALONE_CASES[case]
    assert classify_losses(["a", "b"], before, after).get("a") == expected


TWO = make_database(replicas=2)
BOTH_UNMOUNTED = {"data-db-0": UNMOUNTED, "data-db-1": UNMOUNTED}
TEMPLATE_CASES = {
    "scale-down": (TWO, make_database(replicas=0), {}),
    "scale-up": (TWO, make_database(replicas=9), {}),
    "first ordinal removed": (TWO, make_database(replicas=1, ordinals={"start": 1}), {}),
    "ordinals shifted": (
        TWO,
        make_database(replicas=2, ordinals={"start": 1}),
        {"data-db-0": UNMOUNTED},
    ),
    "StatefulSet renamed": (TWO, make_database("main", "storage"), BOTH_UNMOUNTED),
    "template renamed": (TWO, make_database(template="storage"), BOTH_UNMOUNTED),
    "renamed at zero replicas": (
        make_database(replicas=0),
        make_database("main"),
        BOTH_UNMOUNTED | {"data-db-7": UNMOUNTED},
    ),
}


@pytest.mark.parametrize("case", TEMPLATE_CASES)
def test_claim_template(case):
    before, after, expected = TEMPLATE_CASES[case]
    assert (
        classify_losses(["data-db-0", "data-db-1", "data-db-7", "data-db-x"], [before], [after])
        == expected
    )


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (make_prometheus(replicas=0), None),
        (make_prometheus("renamed"), UNMOUNTED),
        (make_prometheus(storage=None), UNMOUNTED),
        (make_prometheus(storage={"emptyDir": {}, "volumeClaimTemplate": {}}), UNMOUNTED),
        (make_prometheus(storage={"volumeClaimTemplate": {"metadata": {"name": "a"}}}), UNMOUNTED),
        (make_prometheus(storage={"disableMountSubPath": True}), SUB_PATH),
    ],
)
def test_prometheus_resource(after, expected):
    names = [f"prometheus-main-db-prometheus-main{shard}-0" for shard in ("", "-shard-1")]
    losses = classify_losses(names, [make_prometheus()], [after])
    assert [losses.get(name) for name in names] == [expected, expected]


def resolve_storage(mounts, path):
    """The oracle: the volume and the directory that a process finds at `path`."""
    entries = [[*mount.split(":"), ""][:3] for mount in mounts]
    covering = [entry for entry in entries if f"{path}/".startswith(f"{entry[1]}/")]
    volume, mount_path, sub_path = max(
        covering, key=lambda entry: len(entry[1]), default=("", path, "")
    )
    return volume, f"{sub_path}{path.removeprefix(mount_path)}".strip("/")


@pytest.mark.parametrize("seed", range(5))
def test_loss_is_reported_exactly_if_a_path_shows_other_data(seed):
    rng = random.Random(seed)

    def choose_mounts():
        paths = rng.sample(["/data", "/data/db", "/srv"], rng.randint(1, 3))
        return [
            f"{rng.choice(['a', 'a', 'b', 'tmp'])}:{path}:{rng.choice(['', '', 'db'])}"
            for path in paths
        ]

    for _ in range(200):
        old, new = choose_mounts(), choose_mounts()
        deleted = rng.sample("ab", rng.choice([0, 0, 0, 1]))
        losses = classify_losses(["a", "b"], [make_user(*old)], [make_user(*new)], deleted)
        paths = [mount.split(":")[1] for mount in old + new]
        changed = {
            resolve_storage(old, p)[0]
            for p in paths
            if resolve_storage(old, p) != resolve_storage(new, p)
        }
        assert set(losses) == (changed - {"tmp", ""}) | set(deleted), (old, new)
        assert all(losses[name] is DELETED for name in deleted)
        for volume, path, _ in (mount.split(":") for mount in old):
            if volume != "tmp" and any(mount.startswith(f"tmp:{path}:") for mount in new):
                assert losses[volume].is_error, (old, new)
