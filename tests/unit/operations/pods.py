"""A StatefulSet and its pods on the fake cluster."""

from postrender.kubernetes.kinds import parse_object
from tests.support.fake_cluster import FakeCluster
from tests.support.objects import make_claim_template, make_resource, make_stateful_set

LONG_AGO = "2020-01-01T00:00:00Z"
BUDGET_REFUSAL = {"code": 429, "message": "the disruption budget needs 2 healthy pods"}


def make_database(**spec):
    """Return the StatefulSet `db` of three pods, in a rollout from revision `old` to `new`."""
    database = make_stateful_set(claims=[make_claim_template()])
    database["metadata"]["namespace"] = "apps"
    database["spec"] |= {"replicas": 3, **spec}
    return parse_object(database | {"status": {"currentRevision": "old", "updateRevision": "new"}})


def make_pod(ordinal, *, revision="old", ready_since=LONG_AGO, has_pvc=False, **metadata):
    """Return the pod `ordinal` of `db`, which is unready if `ready_since` is None."""
    name = f"db-{ordinal}"
    labels = make_database()["spec"]["selector"]["matchLabels"].as_dict()
    labels = labels | {"controller-revision-hash": revision}
    volumes = [{"persistentVolumeClaim": {"claimName": f"data-{name}"}}] if has_pvc else []
    ready = {"type": "Ready", "status": str(bool(ready_since)), "lastTransitionTime": ready_since}
    pod = make_resource("v1", "Pod", name, spec={"volumes": volumes})
    pod["metadata"] |= {"namespace": "apps", "uid": name, "labels": labels, **metadata}
    return parse_object(pod | {"status": {"conditions": [ready]}})


def create_cluster(*objects):
    cluster = FakeCluster()
    cluster.objects = {each.ref: each for each in objects}
    return cluster


def list_removed(cluster, pods):
    """Return the names of those of `pods` that `cluster` no longer has."""
    return [pod.name for pod in pods if pod.ref not in cluster.objects]
