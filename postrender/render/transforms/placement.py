"""Applies each `controlPlane` and `placement` rule to the workloads that it selects."""

import re

from postrender.config.sections.placement import PlacementRule
from postrender.config.selector import Selector
from postrender.errors import Error
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.workloads import KNATIVE, WorkloadCatalog
from postrender.render.context import HELM_3_HOOK_REASON, RenderContext
from postrender.render.placement import add_node_constraints, add_tolerations
from postrender.render.transforms.base import Transform
from postrender.system.diagnostics import Diagnostic

_UNKNOWN_KIND_REASON = "the path of this kind's pod template is unknown; add it to `workloads`"
# Fields of a `spec` which suggest that an operator runs pods for it.
_POD_FIELDS = ("affinity", "instances", "nodeSelector", "podTemplate", "replicas", "tolerations")


class PlacementTransform(Transform):
    """Adds tolerations, node selectors and the control-plane pin."""

    def __init__(self, rules: list[PlacementRule], workloads: WorkloadCatalog) -> None:
        self._rules = rules
        self._workloads = workloads

    def apply(self, stream: ManifestStream, context: RenderContext) -> None:
        for rule in self._rules:
            matched = self._find_workloads(rule.selector, stream)
            unsupported = _find_unsupported_resources(rule.selector, stream, set(matched))
            has_target = any(context.edits_hooks or not workload.is_hook for workload in matched)
            if not (has_target or rule.is_optional):
                raise self._make_no_target_error(rule.selector, stream, matched, unsupported)
            if not matched:
                context.add_diagnostic(None, f"{rule.location}: matches nothing, and is optional")
            for resource in filter(context.can_edit, unsupported):
                message = f"not placed by {rule.location}: {_UNKNOWN_KIND_REASON}"
                context.add_diagnostic(resource, message, is_warning=True)
            for workload in filter(context.can_edit, matched):
                self._apply_rule(rule, workload, context)

    def build_hook_warnings(self, hooks: ManifestStream) -> list[Diagnostic]:
        """Return a warning for each of `hooks` that a rule selects, but that Helm 3 withholds."""
        matched = [*self._find_workloads(rule.selector, hooks) for rule in self._rules]
        return [
            Diagnostic(f"not edited: {HELM_3_HOOK_REASON}", subject=hook, is_warning=True)
            for hook in dict.fromkeys(matched)
        ]

    def _find_workloads(self, selector: Selector, stream: ManifestStream) -> list[Resource]:
        return list(filter(selector.matches, self._workloads.find(stream, selector.kind)))

    def _make_no_target_error(
        self,
        selector: Selector,
        stream: ManifestStream,
        hooks: list[Resource],
        unsupported: list[Resource],
    ) -> Error:
        if hooks:
            return selector.make_error(
                f"can't edit {hooks[0]}: {HELM_3_HOOK_REASON}; add `optional: true`"
            )
        if unsupported:
            return selector.make_error(f"can't edit {unsupported[0]}: {_UNKNOWN_KIND_REASON}")
        return selector.make_no_match_error(self._workloads.find(stream))

    def _apply_rule(self, rule: PlacementRule, workload: Resource, context: RenderContext) -> None:
        templates = self._workloads.require_pod_templates(workload)
        pod_specs = [template["spec"] for template in templates]
        pod_specs += self._workloads.get_operator_placements(workload)
        if (
            reason := self._get_skip_reason(rule, workload)
            if pod_specs
            else "it has no pod template"
        ):
            context.add_diagnostic(workload, f"not placed: {reason}", is_warning=True)
            return
        context.add_diagnostic(workload, f"placed by {rule.location}")
        # A broad rule must not remove a node agent from the workers, so it has to name the kind.
        keeps_all_nodes = _is_node_agent(workload) and rule.selector.kind != workload.kind
        if keeps_all_nodes and rule.placement.constrains_nodes:
            message = f"stays on every node: the rule needs `kind: {workload.kind}` to constrain it"
            context.add_diagnostic(workload, message, is_warning=True)
        for pod_spec in pod_specs:
            add_tolerations(pod_spec, rule.placement)
            if not keeps_all_nodes:
                add_node_constraints(pod_spec, rule.placement)

    def _get_skip_reason(self, rule: PlacementRule, workload: Resource) -> str:
        is_explicit = rule.selector.kind or self._workloads.is_configured(workload)
        if workload.group == KNATIVE and not is_explicit:
            return (
                "Knative rejects placement unless its kubernetes.podspec-* features are on; if "
                f"they are, give the rule `kind: {workload.kind}`"
            )
        return ""


def _find_unsupported_resources(
    selector: Selector, stream: ManifestStream, workloads: set[Resource]
) -> list[Resource]:
    """Return the matches of `selector` that may have pods, but are not among `workloads`."""
    candidates = (
        stream.iter_resources({selector.kind})
        if selector.kind
        else filter(_has_pod_fields, stream.iter_resources())
    )
    return [
        resource
        for resource in candidates
        if resource not in workloads and resource.group and selector.matches(resource)
    ]


def _is_node_agent(workload: Resource) -> bool:
    if workload.kind == "PrometheusAgent":
        return workload["spec"]["mode"].as_str() == "DaemonSet"
    return workload.kind == "DaemonSet"


def _has_pod_fields(resource: Resource) -> bool:
    document = resource.document
    if document.is_core or resource.kind == "CustomResourceDefinition":
        return False
    # A text search avoids parsing most documents. An item of a List is already parsed.
    if not (resource.path or re.search("|".join(_POD_FIELDS).encode(), document.raw)):
        return False
    spec = resource["spec"].value
    return isinstance(spec, dict) and not spec.keys().isdisjoint(_POD_FIELDS)
