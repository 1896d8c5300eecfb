"""The default-class annotations and the immutable fields of a StorageClass."""

from postrender.yaml_io.data import Data, get_scalar_text
from postrender.yaml_io.fields import Tree

GROUP = "storage.k8s.io"
DEFAULT_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)
# The API server's defaults for the immutable fields.
IMMUTABLE_DEFAULTS = {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"}


def is_default(annotations: dict[str, Data]) -> bool:
    """Return whether `annotations` mark a StorageClass as the default."""
    return any(get_scalar_text(annotations.get(key)) == "true" for key in DEFAULT_ANNOTATIONS)


def get_immutable_fields(storage_class: Tree) -> dict[str, str]:
    """Return the immutable fields of `storage_class` by dotted path, with defaults applied."""
    fields = {"provisioner": storage_class["provisioner"].as_str()}
    fields |= {
        key: storage_class[key].as_str(default) for key, default in IMMUTABLE_DEFAULTS.items()
    }
    parameters = storage_class["parameters"].as_str_dict()
    return fields | {f"parameters.{key}": value for key, value in parameters.items()}
