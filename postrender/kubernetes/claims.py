"""The fields that PVCs, PVs and claim templates have in common."""

from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.yaml_io.fields import Field

BETA_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
SIZE_PATH = ("spec", "resources", "requests", "storage")
ATTRIBUTES_CLASS_PATH = ("spec", "volumeAttributesClassName")


def find_stateful_sets(stream: ManifestStream) -> list[Resource]:
    """Return the StatefulSets in `stream`, including those of OpenKruise."""
    resources = stream.iter_resources({"StatefulSet"})
    return [resource for resource in resources if resource.group in ("apps", "apps.kruise.io")]


def get_storage_class_name(claim: Field) -> str:
    """Return the StorageClass name of `claim`, a PVC or PV. The beta annotation has precedence."""
    spec_name = claim["spec"]["storageClassName"].as_str()
    return claim["metadata"]["annotations"][BETA_CLASS_ANNOTATION].as_str(spec_name)


def uses_default_class(claim: Field) -> bool:
    """Return whether `claim` gets the default StorageClass, which an empty name disables."""
    return claim["spec"]["storageClassName"].value is None and not get_storage_class_name(claim)
