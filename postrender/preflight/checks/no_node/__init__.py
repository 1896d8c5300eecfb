"""no-node: the labels or the taints of every node exclude a workload's pods."""

import json
from collections.abc import Iterator

from postrender.config.sections.placement import CONTROL_PLANE
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.objects import ObjectRef
from postrender.preflight.checks.no_node.scheduling import Node, NodeSelector
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity, make_finding
from postrender.yaml_io.fields import Field

_NODES: ObjectRef = ObjectRef("v1", "Node")
_NODE_SAMPLE_SIZE = 50  # enough to find an untainted node for pods with no node selector


def check_no_node(context: PreflightContext) -> Iterator[Finding]:
    """Report each workload in `context` whose pods cannot be scheduled."""
    pods = [
        (workload, pod_spec, NodeSelector.from_pod_spec(pod_spec))
        for workload, pod_spec in _iter_pod_specs(context)
    ]
    if not pods:
        return
    selectors = {selector for _, _, selector in pods}
    limit = _NODE_SAMPLE_SIZE if all(selector.is_unconstrained for selector in selectors) else 0
    nodes = list(map(Node.from_object, context.reader.list_objects(_NODES, limit=limit)))
    has_all_nodes = len(nodes) != limit
    matching_nodes = {selector: list(filter(selector.matches, nodes)) for selector in selectors}
    for workload, pod_spec, selector in pods:
        candidates = matching_nodes[selector]
        if any(not node.find_untolerated_keys(pod_spec) for node in candidates):
            continue
        if candidates and has_all_nodes:
            problem, remedy = _describe_taints(candidates, pod_spec)
        elif not selector.is_unconstrained:
            problem, remedy = _describe_unmatched_selector(selector, nodes)
        else:
            continue
        # These cases are normal in a cluster that is being built or that has an autoscaler.
        is_node_expected = selector.is_unconstrained or not (nodes or selector.is_pinned)
        if is_node_expected or not _can_leave_pods_pending(context, workload):
            yield make_finding(Severity.WARNING, workload, problem, remedy)
        else:
            remedy += ". If such a node will be added later, pass --allow no-node"
            yield make_finding(Severity.ERROR, workload, problem, remedy)


def _iter_pod_specs(context: PreflightContext) -> Iterator[tuple[Resource, Field]]:
    stream, workloads = context.desired.stream, context.render_plan.workloads
    operator_placements = [
        (workload, placement)
        for workload in workloads.find(stream)
        for placement in workloads.get_operator_placements(workload)
    ]
    for workload, pod_spec in (*workloads.iter_pod_specs(stream), *operator_placements):
        # A chart may have a DaemonSet for nodes that the cluster lacks, such as Windows nodes.
        if context.is_applied(workload) and (
            workload.kind != "DaemonSet" or _is_constrained_by_config(context, pod_spec)
        ):
            yield workload, pod_spec


def _is_constrained_by_config(context: PreflightContext, pod_spec: Field) -> bool:
    """Return whether `pod_spec` shows the effect of a DaemonSet placement rule.

    The rule cannot be observed as it applies, because `check` receives a rendered stream.
    """
    labels = pod_spec["nodeSelector"].as_str_dict()
    is_pinned = NodeSelector.from_pod_spec(pod_spec).is_pinned
    return any(
        (placement.pin and is_pinned) or placement.node_selector.items() & labels.items()
        for placement in context.render_plan.daemon_set_placements
    )


def _can_leave_pods_pending(context: PreflightContext, workload: Resource) -> bool:
    is_idle = workload.kind == "DaemonSet" or workload["spec"]["replicas"].as_str() == "0"
    return not (is_idle or context.is_unchanged(workload, ("spec",)))


def _describe_taints(candidates: list[Node], pod_spec: Field) -> tuple[str, str]:
    """Return the problem and the remedy, for the node with the fewest untolerated taints."""
    keys = min((node.find_untolerated_keys(pod_spec) for node in candidates), key=len)
    tolerations = json.dumps([{"key": key, "operator": "Exists"} for key in keys])
    problem = f"every matching node is tainted; the closest match has {', '.join(keys)}"
    return problem, f"add `tolerations: {tolerations}` to its rule, or to one in `placement`"


def _describe_unmatched_selector(selector: NodeSelector, nodes: list[Node]) -> tuple[str, str]:
    """Return the problem and the remedy."""
    if not selector.is_pinned:
        remedy = "correct the selector, or label a node"
    elif any(CONTROL_PLANE in node.labels for node in nodes):
        remedy = "the label's value differs between distributions; `pin: true` accepts any value"
    else:
        remedy = "this cluster lists no control-plane node, like any managed one; remove the pin"
    return f"no node satisfies {selector}", remedy
