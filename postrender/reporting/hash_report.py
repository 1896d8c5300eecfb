"""Reports each workload's config hash, and how each referenced source contributes to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.references import Keys
from postrender.kubernetes.sources import SOURCE_KINDS, ConfigSource
from postrender.render.context import RenderContext
from postrender.render.hashing.baseline import WorkloadIndex
from postrender.render.hashing.inputs import HashInputs
from postrender.render.hashing.rules import HashRules
from postrender.render.hashing.secret_generators import GeneratedSource
from postrender.reporting.restart_prediction import (
    IN_PLACE_REASON,
    RELOADED_REASON,
    is_updated_in_place,
    predict_restart,
)
from postrender.yaml_io.data import Data
from postrender.yaml_io.fields import Field

_UNSEEN_REASON = "not in the chart's output (see configHash.external)"
_HOOK_REASON = "it is a Helm hook, and hooks are never hashed"
_NEW_WORKLOAD_REASON = "it is not in the --since manifest; check that both use the same namespace"
_MAX_LISTED_KEYS = 3


class ReferenceStatus(StrEnum):
    """How a referenced source contributes to a hash. The values are part of the JSON output."""

    HASHED = "hashed"
    SKIPPED = "skipped"
    RELOADED = "reloaded"
    UNSEEN = "unseen"


@dataclass
class ReferenceReport:
    """A ConfigMap or a Secret that a workload references."""

    source: str
    status: ReferenceStatus
    keys: list[str]
    detail: str

    def to_json(self) -> Data:
        """Return this reference as an item of `hash.references` in `explain -o json`."""
        return {
            "source": self.source,
            "status": self.status.value,
            "keys": self.keys,
            "detail": self.detail,
        }


@dataclass
class HashReport:
    """The config hash of one workload."""

    value: str  # empty if the workload has no hash
    no_hash_reason: str
    references: list[ReferenceReport] = field(default_factory=list)
    restarts: bool | None = None  # None if there is no previous workload to compare with
    changes: list[str] = field(default_factory=list)

    def to_json(self) -> Data:
        """Return the `hash` value of an object in `explain -o json`."""
        return {
            "value": self.value,
            "reason": self.no_hash_reason,
            "references": [reference.to_json() for reference in self.references],
            "restarts": self.restarts,
            "changes": self.changes,
        }


class HashReporter:
    """Builds the hash reports for a rendered `stream`, comparing with `previous` if it is given."""

    def __init__(
        self,
        rules: HashRules,
        stream: ManifestStream,
        context: RenderContext,
        previous: ManifestStream | None,
    ) -> None:
        self._rules = rules
        self._index = WorkloadIndex(rules, stream, context)
        self._previous_index = WorkloadIndex(rules, previous, context) if previous else None
        self._workloads = set(rules.workloads.find(stream))
        self._rolling_workloads = set(rules.workloads.find_rolling(stream))
        self._hook_sources = {
            (source.kind, source.name)
            for source in stream.iter_resources(SOURCE_KINDS)
            if source.is_hook
        }

    def build_report(self, resource: Resource) -> HashReport | None:
        """Return the report for `resource`, or None if it is not a workload."""
        if resource not in self._rolling_workloads:
            if resource in self._workloads and self._get_templates(resource):
                return HashReport("", f"a {resource.kind} has no rolling update")
            return None
        report = self._describe_hash(resource)
        if not self._previous_index:
            if report.value and any(map(is_updated_in_place, self._get_templates(resource))):
                report.changes = [IN_PLACE_REASON]
        elif restart := predict_restart(self._rules, resource, self._previous_index, self._index):
            report.restarts, report.changes = restart.will_restart, restart.reasons
        else:
            report.changes = [_NEW_WORKLOAD_REASON]
        return report

    def _describe_hash(self, workload: Resource) -> HashReport:
        templates = self._get_templates(workload)
        pods = [self._index.get_pod_template(workload, template) for template in templates]
        value = " ".join(pod.annotation for pod in pods if pod.annotation)
        if reason := self._get_exemption_reason(workload):
            return HashReport(value, reason)
        if value:
            reason = ""
        elif any(pod.inputs.hashed for pod in pods):
            reason = "it was deployed without a hash, and gets one with its next change"
        else:
            reason = "it uses no ConfigMap or Secret that can be hashed"
        return HashReport(value, reason, [*self._iter_references(pod.inputs) for pod in pods])

    def _get_exemption_reason(self, workload: Resource) -> str:
        if not self._rules.enabled:
            return "configHash.enabled is false"
        reason = self._index.finder.get_exemption_reason(workload)
        return reason or ("" if self._get_templates(workload) else "it has no pod template")

    def _get_templates(self, workload: Resource) -> list[Field]:
        return self._rules.workloads.get_pod_templates(workload)

    def _iter_references(self, inputs: HashInputs) -> Iterator[ReferenceReport]:
        for source, keys in inputs.hashed:
            yield _describe_hashed_source(source, keys)
        for source, keys in inputs.skipped:
            status = ReferenceStatus.SKIPPED
            yield ReferenceReport(str(source), status, sorted(keys or ()), "it is exempted")
        for source in inputs.reloaded:
            is_partly_hashed = any(source is hashed_source for hashed_source, _ in inputs.hashed)
            subject = f"the rest of {source}" if is_partly_hashed else str(source)
            yield ReferenceReport(subject, ReferenceStatus.RELOADED, [], RELOADED_REASON)
        for (kind, name), keys in inputs.unseen.items():
            if (kind, name) in self._hook_sources:
                status, detail = ReferenceStatus.SKIPPED, _HOOK_REASON
            else:
                status, detail = ReferenceStatus.UNSEEN, _UNSEEN_REASON
            yield ReferenceReport(f"{kind} {name}", status, sorted(keys or ()), detail)


def format_keys(keys: list[str], max_keys: int) -> str:
    """Join the first `max_keys` of `keys` with commas, and count the others."""
    suffix = f" and {len(keys) - max_keys} more" if len(keys) > max_keys else ""
    return ", ".join(keys[:max_keys]) + suffix


def _describe_hashed_source(source: ConfigSource, keys: Keys) -> ReferenceReport:
    details = [] if source.resource else ["from outside the chart"]
    if isinstance(source, GeneratedSource):
        details.append(f"generated by {source.resource}")
    elif missing_keys := sorted((keys or frozenset()) - source.content.keys()):
        details.append(f"referenced keys not set: {format_keys(missing_keys, _MAX_LISTED_KEYS)}")
    used_keys = source.get_used_keys(keys)
    return ReferenceReport(str(source), ReferenceStatus.HASHED, used_keys, "; ".join(details))
