"""One editable Kubernetes object in a manifest stream."""

from functools import cached_property

from postrender.kubernetes.manifest.source_text import SourceText
from postrender.yaml_io.data import Data, FieldPath
from postrender.yaml_io.fields import Field, Tree, format_location

SKIP_ANNOTATION = "storagegen/skip"
HOOK_ANNOTATION = "helm.sh/hook"


class Resource(Tree):
    """An object whose fields are addressed as in `resource["spec"]["replicas"]`.

    Its identity, labels and annotations are read from the header, without parsing the body.
    """

    def __init__(self, document: SourceText, kind: str, path: FieldPath = ()) -> None:
        self.document = document
        self.kind = kind
        self.path = path  # within the document; empty unless this is an item of a List

    @cached_property
    def original(self) -> Data:
        """The data before any edit."""
        return Field(Tree(self.document.data, ""), self.path).value

    @cached_property
    def data(self) -> Data:
        return self.original

    @property
    def is_edited(self) -> bool:
        return "data" in self.__dict__ and self.data is not self.original

    def get_original_field(self, field: Field) -> Field:
        """Return the field at the path of `field` in the unedited data."""
        return Field(Tree(self.original, str(self)), field.path)

    @cached_property
    def header(self) -> Tree:
        """At least `apiVersion`, `kind` and `metadata`, before any edit."""
        data = self.original if self.path else self.document.parse_header()
        header = _Header(data, self)
        if not self.path and "kind" not in data:
            raise header["kind"].make_error(
                "is inside a quoted scalar or a flow collection, so the object has no kind"
            )
        return header

    @property
    def api_version(self) -> str:
        if (api_version := self.header["apiVersion"].as_str()) or not self.path:
            return api_version
        # The items of a typed list may inherit its `apiVersion`.
        return Resource(self.document, "List", self.path[:-2]).api_version

    @cached_property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @cached_property
    def name(self) -> str:
        return self.header["metadata"]["name"].as_str()

    @cached_property
    def namespace(self) -> str:
        return self.header["metadata"]["namespace"].as_str()

    @cached_property
    def labels(self) -> dict[str, str]:
        return self.header["metadata"]["labels"].as_str_dict()

    @cached_property
    def is_hook(self) -> bool:
        return HOOK_ANNOTATION in self.header["metadata"]["annotations"].as_dict()

    @cached_property
    def is_exempt(self) -> bool:
        return self.header["metadata"]["annotations"][SKIP_ANNOTATION].as_bool()

    def matches_namespace(self, namespace: str) -> bool:
        """Return whether the object may be in `namespace`. An empty `namespace` matches any.

        An object without a namespace is installed in the release namespace, which a post-renderer
        does not know.
        """
        return not namespace or self.namespace in ("", namespace)

    def __str__(self) -> str:
        return format_object_name(self.kind, self.namespace, self.name)

    def locate(self, path: FieldPath) -> str:
        """Return the object, its stream location and `path`, for an error message."""
        return format_location(f"{self} ({self.document.format_location()})", path)


class _Header(Tree):
    """The header of a resource. Its errors omit the name, which may be the invalid field."""

    def __init__(self, data: Data, resource: Resource) -> None:
        self.data = data
        self._resource = resource

    def locate(self, path: FieldPath) -> str:
        return format_location(
            f"{self._resource.kind} ({self._resource.document.format_location()})", path
        )


def format_object_name(kind: str, namespace: str, name: str) -> str:
    """Format `kind`, `namespace` and `name` as `Kind namespace/name`, or as `Kind name`."""
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"
