"""A release's identity, and the labels and annotations with which Helm tracks its objects."""

from dataclasses import dataclass

from postrender.kubernetes.generated import KEEP_ANNOTATION
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.yaml_io.fields import Tree

_MANAGED_BY_LABEL = "app.kubernetes.io/managed-by"
_NAME_ANNOTATION = "meta.helm.sh/release-name"
_NAMESPACE_ANNOTATION = "meta.helm.sh/release-namespace"


@dataclass(frozen=True)
class Release:
    """The namespace and name of a Helm release."""

    namespace: str
    name: str  # empty if it is unknown

    def __str__(self) -> str:
        return f"release {self.namespace}/{self.name}"

    @classmethod
    def from_owned_object(cls, live: ApiObject) -> Release | None:
        """Return the release that owns `live`, or None if Helm does not manage it."""
        annotations = live.annotations
        owner = cls(
            annotations.get(_NAMESPACE_ANNOTATION, ""), annotations.get(_NAME_ANNOTATION, "")
        )
        return owner if live.labels.get(_MANAGED_BY_LABEL) == "Helm" and owner.name else None

    def add_ownership_metadata(self, desired: ApiObject) -> None:
        """Add to `desired` the label and annotations that Helm sets on this release's objects."""
        metadata = desired["metadata"]
        metadata["labels"][_MANAGED_BY_LABEL].set("Helm")
        metadata["annotations"].update(
            {_NAME_ANNOTATION: self.name, _NAMESPACE_ANNOTATION: self.namespace}
        )


def is_kept(live: ApiObject) -> bool:
    """Return whether Helm keeps `live` when it is removed from the release."""
    return live.annotations.get(KEEP_ANNOTATION) == "keep"


def is_kept_on_uninstall(resource: Resource) -> bool:
    """Return whether `helm uninstall` keeps `resource` of the stored manifest.

    Helm reads only the top of each document, so for an item of a List it reads the List.
    """
    top = Tree(resource.document.data, str(resource)) if resource.path else resource.header
    return top["metadata"]["annotations"][KEEP_ANNOTATION].as_str().strip().lower() == "keep"


def format_keep_command(ref: ObjectRef) -> str:
    """Return the kubectl command that makes `is_kept` true for the object `ref`."""
    return f"{ref.format_kubectl_command('annotate')} {KEEP_ANNOTATION}=keep"
