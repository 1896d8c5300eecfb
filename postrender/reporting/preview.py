"""The report of `diff`: what a deploy would change."""

from dataclasses import dataclass

from postrender.kubernetes.manifest.resource import format_object_name
from postrender.preflight.report import PreflightReport
from postrender.reporting.manifest_diff import ChangeKind
from postrender.yaml_io.data import Data


@dataclass
class _ObjectEntry:
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return format_object_name(self.kind, self.namespace, self.name)


@dataclass
class ObjectDiff(_ObjectEntry):
    """The change that a deploy makes to one object."""

    change: ChangeKind
    messages: list[str]
    diff: list[str]

    def to_json(self) -> Data:
        """Return this diff as an item of `objects` in `diff -o json`."""
        return {
            "kind": self.kind,
            "namespace": self.namespace,
            "name": self.name,
            "change": self.change.value,
            "notes": self.messages,
            "diff": self.diff,
        }


@dataclass
class PodChange(_ObjectEntry):
    """Whether the pods of a workload restart. If not, the last of `reasons` says why not."""

    restarts: bool
    reasons: list[str]

    def to_json(self) -> Data:
        """Return this change as an item of `pods` in `diff -o json`."""
        return {
            "kind": self.kind,
            "namespace": self.namespace,
            "name": self.name,
            "restarts": self.restarts,
            "reasons": self.reasons,
        }


@dataclass
class Preview:
    """The changes, the operations and the preflight findings of a planned deploy."""

    release: str
    has_changes: bool
    summary: dict[str, int]
    objects: list[ObjectDiff]
    pods: list[PodChange]
    operations: list[str]
    warnings: list[str]
    report: PreflightReport

    @property
    def is_empty(self) -> bool:
        """Whether the deploy passes the preflight checks and changes nothing."""
        return self.report.ok and not self.has_changes

    def to_json(self) -> Data:
        """Return the output of `diff -o json`."""
        return {
            "release": self.release,
            "changed": self.has_changes,
            "summary": self.summary,
            "objects": [entry.to_json() for entry in self.objects],
            "pods": [pod_change.to_json() for pod_change in self.pods],
            "steps": self.operations,
            "warnings": self.warnings,
            **self.report.to_json(),
        }
