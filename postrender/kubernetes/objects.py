"""An API object, and the reference that addresses it. Each is typed with the other."""

from typing import NamedTuple, Self
lazy import shlex

from postrender.kubernetes.manifest.resource import format_object_name
from postrender.yaml_io.data import Data
from postrender.yaml_io.fields import Field, Tree

type ObjectIdentity = tuple[str, str, str, str]  # group, kind, namespace and name


class ObjectRef[View: ApiObject = ApiObject](NamedTuple):
    """A reference to one object, or to a collection if `name` is empty.

    `View` is the typed view that a read of this reference returns.
    """

    api_version: str
    kind: str
    namespace: str = ""
    name: str = ""

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def identity(self) -> ObjectIdentity:
        """The key that identifies the object across API versions."""
        return self.group, self.kind, self.namespace, self.name

    @property
    def is_custom_resource(self) -> bool:
        """Whether the API group is one that Kubernetes does not reserve for itself."""
        return "." in self.group and not self.group.endswith(".k8s.io")

    def to_json(self) -> list[str]:
        """Return the form in which a journal stores the reference."""
        return [self.api_version, self.kind, self.namespace, self.name]

    @classmethod
    def from_json(cls, record: list[str]) -> Self:
        """Return the reference that `to_json` stored as `record`."""
        api_version, kind, namespace, name = record
        return cls(api_version, kind, namespace, name)

    def has_kind(self, *collections: ObjectRef) -> bool:
        """Return whether the API group and kind equal those of one of `collections`."""
        return any(self.kind == other.kind and self.group == other.group for other in collections)

    def with_namespace(self, namespace: str) -> Self:
        """Return a copy in `namespace`."""
        return self._replace(namespace=namespace)

    def with_name(self, name: str) -> Self:
        """Return a copy that refers to the object `name`."""
        return self._replace(name=name)

    def format_kubectl_command(self, verb: str) -> str:
        """Return the shell-quoted `kubectl` command that applies `verb` to this object."""
        kind = f"{self.kind.lower()}.{self.group}".rstrip(".")
        scope = ["-n", self.namespace] if self.namespace else []
        return shlex.join(["kubectl", verb, kind, self.name, *scope])

    def __str__(self) -> str:
        return format_object_name(self.kind, self.namespace, self.name)


class OwnerReference(NamedTuple):
    """An entry of `metadata.ownerReferences`. `ref` has no namespace, as the entry has none."""

    ref: ObjectRef
    uid: str
    is_controller: bool


class Condition(NamedTuple):
    """An entry of `status.conditions`."""

    is_true: bool
    message: str
    last_transition_time: str


class ApiObject(Tree):
    """An object as the API server sends or receives it. Edits are copy-on-write."""

    def __init__(self, data: Data) -> None:
        metadata = data.get("metadata") or {}
        namespace, name = metadata.get("namespace") or "", metadata.get("name") or ""
        self.ref: ObjectRef[Self] = ObjectRef(data["apiVersion"], data["kind"], namespace, name)
        super().__init__(data, str(self.ref))

    def copy(self) -> Self:
        """Return a view of the same data, whose edits do not affect this one."""
        return type(self)(self.data)

    @property
    def root(self) -> Field:
        return Field(self)

    @property
    def name(self) -> str:
        return self.ref.name

    @property
    def namespace(self) -> str:
        return self.ref.namespace

    @property
    def uid(self) -> str:
        return self["metadata"]["uid"].as_str()

    @property
    def resource_version(self) -> str:
        return self["metadata"]["resourceVersion"].as_str()

    @property
    def labels(self) -> dict[str, str]:
        return self["metadata"]["labels"].as_str_dict()

    @property
    def annotations(self) -> dict[str, str]:
        return self["metadata"]["annotations"].as_str_dict()

    @property
    def finalizers(self) -> list[str]:
        return self["metadata"]["finalizers"].as_str_list()

    @property
    def is_terminating(self) -> bool:
        return bool(self["metadata"]["deletionTimestamp"].as_str())

    @property
    def is_generation_observed(self) -> bool:
        """Whether the object's controller has seen its latest spec."""
        observed = self["status"]["observedGeneration"].as_int()
        return observed >= self["metadata"]["generation"].as_int()

    @property
    def owner_references(self) -> list[OwnerReference]:
        return [
            OwnerReference(
                ObjectRef(
                    owner["apiVersion"].as_str(), owner["kind"].as_str(), "", owner["name"].as_str()
                ),
                owner["uid"].as_str(),
                owner["controller"].as_bool(),
            )
            for owner in self["metadata"]["ownerReferences"].get_items()
        ]

    @property
    def conditions(self) -> dict[str, Condition]:
        """The status conditions, by type."""
        return {
            entry["type"].as_str(): Condition(
                entry["status"].as_bool(),
                entry["message"].as_str(),
                entry["lastTransitionTime"].as_str(),
            )
            for entry in self["status"]["conditions"].get_items()
        }

    def has_condition(self, condition_type: str) -> bool:
        """Return whether the condition `condition_type` is present and true."""
        condition = self.conditions.get(condition_type)
        return bool(condition and condition.is_true)

    def is_owned_by(self, uid: str) -> bool:
        """Return whether an owner reference has `uid`."""
        return any(owner.uid == uid for owner in self.owner_references)

    def __str__(self) -> str:
        return str(self.ref)
