"""Determines who manages a live StorageClass, and which of its metadata the user wrote."""

from postrender import drivers
from postrender.helm.ownership import find_foreign_owner
from postrender.helm.release import Release
from postrender.kubernetes.generated import MANAGED_LABEL
from postrender.kubernetes.reconcilers import ADD_ON_MANAGER, ADD_ON_MODE, RECONCILERS
from postrender.kubernetes.storage_class import DEFAULT_ANNOTATIONS
from postrender.kubernetes.views.storage_class import StorageClass

# The prefixes of the labels and annotations that tools write for their own use.
_TOOL_KEY_PREFIXES = (
    MANAGED_LABEL,
    ADD_ON_MODE,
    *RECONCILERS,
    *DEFAULT_ANNOTATIONS,
    "app.kubernetes.io/managed-by",
    "argocd.argoproj.io/",
    "helm.sh/",
    "helm.toolkit.fluxcd.io/",
    "kubectl.kubernetes.io/",
    "kustomize.toolkit.fluxcd.io/",
    "meta.helm.sh/",
    "objectset.rio.cattle.io/",
)


def describe_owner(live: StorageClass, release_name: str) -> str:
    """Return who manages `live`; empty if it is unmanaged or belongs to release `release_name`."""
    if owner := find_foreign_owner(live, Release("", release_name)):
        return str(owner)
    if Release.from_owned_object(live):
        return ""
    # In every mode, the add-on manager recreates a class that was deleted.
    if ADD_ON_MODE in live.labels:
        return ADD_ON_MANAGER
    platform = drivers.find_platform(live.provisioner, live.name)
    return f"{platform}, by its name" if platform else ""


def drop_tool_metadata(metadata: dict[str, str]) -> dict[str, str]:
    """Return the labels or annotations `metadata`, sorted, without those that tools write."""
    return {
        key: value
        for key, value in sorted(metadata.items())
        if not key.startswith(_TOOL_KEY_PREFIXES)
    }
