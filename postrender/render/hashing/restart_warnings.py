"""Warnings about pods that restart on every upgrade because a hashed value is nondeterministic."""

import re
from collections.abc import Iterator

from postrender.kubernetes.manifest.resource import Resource, format_object_name
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.sources import SOURCE_KINDS, SourceKey
from postrender.render.context import RenderContext
from postrender.render.hashing.baseline import WorkloadIndex
from postrender.render.hashing.nondeterministic import find_nondeterministic_keys
from postrender.render.plan import RenderPlan
from postrender.system.diagnostics import Diagnostic
from postrender.yaml_io import emitter

type _SourceIdentity = tuple[str, str, str]  # kind, namespace and name


class ChangedKeys:
    """The hashed keys whose values an upgrade changes. If false, no reference render is needed."""

    def __init__(self, plan: RenderPlan, rendered: ManifestStream, context: RenderContext) -> None:
        self._rendered = rendered
        self._rules = plan.hash_rules
        self._context = context
        self._consumers: dict[SourceKey, list[Resource]] = {}
        for key, workload in self._iter_changes():
            self._consumers.setdefault(key, []).append(workload)

    def __bool__(self) -> bool:
        return bool(self._consumers)

    def build_warnings(self, reference_render: ManifestStream) -> list[Diagnostic]:
        """Return a warning for each source with a changed key that is nondeterministic.

        `reference_render` is the chart's output from a second Helm run with the same arguments.
        """
        keys_by_source: dict[_SourceIdentity, list[str]] = {}
        nondeterministic_keys = find_nondeterministic_keys(self._rendered, reference_render)
        for kind, namespace, name, key in sorted(nondeterministic_keys):
            source = kind, namespace or self._context.namespace, name
            if (*source, key) in self._consumers:
                keys_by_source.setdefault(source, []).append(key)
        reference_index = WorkloadIndex(self._rules, reference_render, self._context)
        return [
            self._build_warning(source, keys, reference_index)
            for source, keys in keys_by_source.items()
        ]

    def _iter_changes(self) -> Iterator[tuple[SourceKey, Resource]]:
        if not (self._context.deployed and self._rules.enabled):
            return
        deployed = WorkloadIndex(self._rules, self._context.deployed.manifest, self._context)
        desired = WorkloadIndex(self._rules, self._rendered, self._context)
        for workload in self._rules.workloads.find_rolling(self._rendered):
            for template in self._rules.workloads.get_pod_templates(workload):
                old_content = deployed.get_pod_template(workload, template).inputs.content
                new_content = desired.get_pod_template(workload, template).inputs.content
                for key in old_content.keys() & new_content.keys():
                    if key[0] in SOURCE_KINDS and old_content[key] != new_content[key]:
                        yield key, workload

    def _build_warning(
        self, source: _SourceIdentity, keys: list[str], reference_index: WorkloadIndex
    ) -> Diagnostic:
        kind, _, name = source
        consumers = dict.fromkeys([*self._consumers[(*source, key)] for key in keys])
        message = (
            f"the chart regenerates {', '.join(keys)} in {format_object_name(*source)} on each "
            f"render, so every upgrade restarts {', '.join(map(str, consumers))}. Set a constant "
            "in the chart's values or, if the pods can keep the old one, add to configHash.skip:\n"
            f"  - {_format_skip_rule(kind, name, keys)}"
        )
        if still_restarting := [
            str(workload)
            for workload in consumers
            if self._has_nondeterministic_template(workload, reference_index)
        ]:
            message += (
                f"\nEven then {', '.join(still_restarting)} will restart: its pod template is "
                "nondeterministic too."
            )
        return Diagnostic(message, is_warning=True)

    def _has_nondeterministic_template(
        self, workload: Resource, reference_index: WorkloadIndex
    ) -> bool:
        """The usual cause is a `checksum/*` annotation that the chart computes."""
        if not (counterpart := reference_index.find_counterpart(workload)):
            return False
        return any(
            workload.get_original_field(template).value
            != counterpart.get_original_field(template).value
            for template in self._rules.workloads.get_pod_templates(workload)
        )


def _format_skip_rule(kind: str, name: str, keys: list[str]) -> str:
    pattern = re.escape(name).replace(r"\-", "-")
    return f"{{kind: {kind}, name: {emitter.emit_flow(pattern)}, keys: {emitter.emit_flow(keys)}}}"
