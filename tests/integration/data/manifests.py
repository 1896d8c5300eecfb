"""Objects that hold, mount or own data."""

from tests.support.objects import (
    get_pod_spec,
    make_claim_template,
    make_pvc,
    make_resource,
    make_stateful_set,
    make_workload,
)
from tests.support.simulated_node import start_pods

SIZE = "7Gi"
KEEP = {"annotations": {"helm.sh/resource-policy": "keep"}}
OPERATOR_GROUP = "example.com"
OPERATOR_KIND = "Database"


def make_data_pvc(name="data", metadata=None):
    """Return the PVC `name` of `SIZE`, with extra `metadata`."""
    return make_pvc(name, "standard", size=SIZE, metadata=metadata)


def make_database(name="db", replicas=1, template_name="data", **retention_policy):
    """Return a StatefulSet that mounts its claim template `template_name` at `/template_name`."""
    template = make_claim_template(template_name, SIZE)
    database = make_stateful_set(name, [template_name], [template])
    database["spec"] |= {
        "replicas": replicas,
        "persistentVolumeClaimRetentionPolicy": retention_policy,
    }
    return database


def make_pvc_user(pvc_name="data", name="web", kind="Deployment", **mount):
    """Return a workload that mounts the PVC `pvc_name` at /data, or an emptyDir if it is None.

    `mount` holds extra fields of the volume mount.
    """
    source = {"persistentVolumeClaim": {"claimName": pvc_name}} if pvc_name else {"emptyDir": {}}
    container = {"volumeMounts": [{"name": "data", "mountPath": "/data", **mount}]}
    return make_workload(name, kind, container=container, volumes=[{"name": "data", **source}])


def make_namespace(name):
    """Return the Namespace `name`."""
    return make_resource("v1", "Namespace", name)


def make_custom_resource(name="pg", version="v1"):
    """Return an operator's custom resource, whose CRD the fixture `operator_crd` creates."""
    return make_resource(f"{OPERATOR_GROUP}/{version}", OPERATOR_KIND, name, spec={"instances": 1})


def make_owner_metadata(owner):
    """Return metadata with a controller reference to the live object `owner`."""
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": True,
    }
    return {"ownerReferences": [reference]}


def get_container(workload):
    """Return the first container of `workload`."""
    return get_pod_spec(workload)["containers"][0]


def modify_selector(workload):
    """Add a label to the immutable selector of `workload`, and return `workload`."""
    workload["spec"]["selector"]["matchLabels"]["generation"] = "second"
    workload["spec"]["template"]["metadata"]["labels"]["generation"] = "second"
    return workload


def create_bound_pvc(release, name, metadata=None, namespace=None):
    """Create and bind the PVC `name` outside of `release`, by default in its namespace."""
    namespace = namespace or release.namespace
    pvc = make_data_pvc(name, metadata)
    release.cluster.call_api("POST", "persistentvolumeclaims", namespace=namespace, body=pvc)
    start_pods(release.cluster, namespace)


def simulate_operator(release):
    """Create the PVC `pg-1` and a pod that mounts it, both controlled by the resource `pg`."""
    metadata = make_owner_metadata(release.get(OPERATOR_KIND, "pg"))
    pod_spec = get_pod_spec(make_pvc_user("pg-1"))
    pod = make_resource("v1", "Pod", "pg-1", metadata, spec=pod_spec)
    release.cluster.call_api("POST", "pods", namespace=release.namespace, body=pod)
    create_bound_pvc(release, "pg-1", metadata)
