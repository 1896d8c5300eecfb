"""Simulates the CSI driver and the kubelet for the test cluster's real controllers."""

from tests.support.objects import make_resource, make_storage_class
from tests.support.process import wait_until

DRIVER = "ebs.csi.aws.com"
DEFAULT_CLASS = make_storage_class(
    "standard",
    {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    provisioner=DRIVER,
    allowVolumeExpansion=True,
)


def start_pods(cluster, namespace):
    """Bind PVCs and start pods until every StatefulSet in `namespace` is rolled out."""

    def are_pods_ready():
        reconcile_once(cluster, namespace)
        return all(map(_is_rolled_out, cluster.list_objects("statefulsets", namespace).values()))

    wait_until(are_pods_ready)
    reconcile_once(cluster, namespace)


def reconcile_once(cluster, namespace):
    """Bind each unbound PVC in `namespace`, and mark each pending pod as ready."""
    for name, pvc in cluster.list_objects("persistentvolumeclaims", namespace).items():
        if pvc["status"]["phase"] != "Bound":
            _bind_pvc(cluster, namespace, name, pvc)
    for name, pod in cluster.list_objects("pods", namespace).items():
        if pod["status"]["phase"] == "Pending":
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            cluster.call_api("PATCH", "pods", f"{name}/status", namespace, {"status": status})


def finish_resizing(cluster, namespace):
    """Report every expansion and volume attribute change in `namespace` as complete."""
    for name, pvc in cluster.list_objects("persistentvolumeclaims", namespace).items():
        attributes_class = pvc["spec"].get("volumeAttributesClassName")
        capacity = pvc["spec"]["resources"]["requests"]
        set_pvc_status(
            cluster,
            namespace,
            name,
            capacity=capacity,
            currentVolumeAttributesClassName=attributes_class,
        )


def set_pvc_status(cluster, namespace, name, **status):
    """Merge the fields `status` into the status of the PVC `name` in `namespace`."""
    cluster.call_api(
        "PATCH", "persistentvolumeclaims", f"{name}/status", namespace, {"status": status}
    )


def _bind_pvc(cluster, namespace, name, pvc):
    volume, pvc_spec = f"pvc-{pvc['metadata']['uid']}", pvc["spec"]
    capacity = pvc_spec["resources"]["requests"]
    spec = {
        "capacity": capacity,
        "accessModes": pvc_spec["accessModes"],
        "storageClassName": pvc_spec.get("storageClassName"),
        "csi": {"driver": DRIVER, "volumeHandle": volume},
        "claimRef": {"namespace": namespace, "name": name},
    }
    cluster.call_api(
        "POST", "persistentvolumes", body=make_resource("v1", "PersistentVolume", volume, spec=spec)
    )
    cluster.call_api(
        "PATCH", "persistentvolumes", f"{volume}/status", body={"status": {"phase": "Bound"}}
    )
    cluster.call_api(
        "PATCH", "persistentvolumeclaims", name, namespace, {"spec": {"volumeName": volume}}
    )
    set_pvc_status(cluster, namespace, name, phase="Bound", capacity=capacity)


def _is_rolled_out(stateful_set):
    status, desired_replicas = stateful_set["status"], stateful_set["spec"]["replicas"]
    counts = {status.get(key, 0) for key in ("replicas", "readyReplicas", "updatedReplicas")}
    is_observed = status.get("observedGeneration") == stateful_set["metadata"]["generation"]
    return is_observed and counts == {desired_replicas}
