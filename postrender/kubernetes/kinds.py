"""References to the collections of well-known kinds, each typed with its view."""

from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.kubernetes.views.pod import Pod
from postrender.kubernetes.views.pv import PersistentVolume
from postrender.kubernetes.views.pvc import PersistentVolumeClaim
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.yaml_io.data import Data

CONFIG_MAPS: ObjectRef = ObjectRef("v1", "ConfigMap")
CRDS: ObjectRef = ObjectRef("apiextensions.k8s.io/v1", "CustomResourceDefinition")
DEPLOYMENTS: ObjectRef = ObjectRef("apps/v1", "Deployment")
JOBS: ObjectRef = ObjectRef("batch/v1", "Job")
NAMESPACES: ObjectRef = ObjectRef("v1", "Namespace")
PODS: ObjectRef[Pod] = ObjectRef("v1", "Pod")
PVCS: ObjectRef[PersistentVolumeClaim] = ObjectRef("v1", "PersistentVolumeClaim")
PVS: ObjectRef[PersistentVolume] = ObjectRef("v1", "PersistentVolume")
SECRETS: ObjectRef = ObjectRef("v1", "Secret")
SERVICES: ObjectRef = ObjectRef("v1", "Service")
STATEFUL_SETS: ObjectRef[StatefulSet] = ObjectRef("apps/v1", "StatefulSet")
STORAGE_CLASSES: ObjectRef[StorageClass] = ObjectRef("storage.k8s.io/v1", "StorageClass")

_VIEWS: dict[tuple[str, str], type[ApiObject]] = {
    (collection.group, collection.kind): view
    for collection, view in (
        (PODS, Pod),
        (PVCS, PersistentVolumeClaim),
        (PVS, PersistentVolume),
        (STATEFUL_SETS, StatefulSet),
        (STORAGE_CLASSES, StorageClass),
    )
}


def parse_object(data: Data) -> ApiObject:
    """Wrap the JSON object `data` in the typed view of its kind, or in a plain `ApiObject`."""
    group = data["apiVersion"].rpartition("/")[0]
    return _VIEWS.get((group, data["kind"]), ApiObject)(data)
