"""Finds the pods that block their StatefulSet because they lack the PVC of an added template."""

from collections.abc import Iterator

from postrender.cluster.interface import ForbiddenError
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.operations.roll_pods import RollPods, is_missing_pvc, list_pods
from postrender.preflight.checks.claim_changed.immutable_fields import requires_new_pods
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange
from postrender.preflight.findings import Finding, Severity
from postrender.system.console import format_list


def check_pods_missing_pvcs(
    context: PreflightContext, change: ObjectChange[StatefulSet]
) -> Iterator[Finding]:
    """Plan or suggest a restart of the pods that lack a PVC after `change` or an earlier deploy."""
    live, predicted = change.live, change.predicted
    if not (live and change.deployed) or requires_new_pods(live, predicted):
        return
    adds_template = bool(predicted.claim_templates.keys() - live.claim_templates.keys())
    needs_rollout = live.is_rolling_out or (
        change.deployed["spec"]["template"].value != change.desired["spec"]["template"].value
    )
    if not (adds_template or (needs_rollout and live.claim_templates)):
        return
    try:
        pods = list_pods(live, context.reader)
    except ForbiddenError:
        if adds_template:
            raise
        return
    if not (names := [pod.name for pod in pods if is_missing_pvc(pod, predicted)]):
        return
    problem = f"its controller is blocked until {format_list(names)} have the added PVC"
    is_manual_rollout = predicted.is_updated_on_delete or predicted.partition
    if needs_rollout and not is_manual_rollout:
        changes_template = not live.has_pod_template_of(change.result.object or predicted)
        operation = RollPods(live, tuple(pods), changes_template)
        yield context.make_repair_finding(live, problem, operation)
    else:
        command = f"kubectl delete pod {names[0]} -n {live.namespace}"
        remedy = f"restart them in order at a convenient time, starting with `{command}`"
        yield Finding(Severity.WARNING, str(live), problem, remedy)
