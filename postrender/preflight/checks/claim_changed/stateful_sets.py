"""Plans to replace a StatefulSet whose immutable fields change, while its pods keep running."""

from collections.abc import Iterator
from dataclasses import replace

from postrender.cluster.interface import ApiResult, ForbiddenError, StatusReason
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.operations.replace_stateful_set import ReplaceStatefulSet, copy_replaced_fields
from postrender.preflight.check_names import CheckName
from postrender.preflight.checks.claim_changed.claim_templates import check_claim_templates
from postrender.preflight.checks.claim_changed.immutable_fields import (
    describe_immutable_changes,
    requires_new_pods,
)
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange, submit_dry_run
from postrender.preflight.findings import Finding, Severity, make_finding
from postrender.preflight.rejections import (
    check_finalizers,
    make_recreate_finding,
    make_rejection_finding,
)
from postrender.preflight.routing import route_dry_run
from postrender.system.console import format_list


def check_immutable_fields(
    context: PreflightContext, change: ObjectChange[StatefulSet]
) -> Iterator[Finding]:
    """Report the immutable fields that `change` modifies, with the operations that apply them."""
    change.require_readable()
    if not (live := change.live):
        return
    # A read-only user gets no dry-run result, and often no base revision, so compare the fields.
    is_dry_run_reliable = not change.is_forbidden and bool(
        context.action.runs_operations or context.revisions.base
    )
    predicted = change.predicted if is_dry_run_reliable else change.intended
    differences = describe_immutable_changes(live, predicted)
    is_rejected = route_dry_run(change) is CheckName.CLAIM_CHANGED
    if not (is_rejected or (differences and not is_dry_run_reliable)):
        return
    problem = f"immutable fields change: {format_list(differences) or change.result.message}"
    if requires_new_pods(live, predicted):
        yield make_recreate_finding(context, change, problem)
    else:
        yield from _plan_replacement(context, change, live, predicted, problem)
    try:
        yield from check_claim_templates(context, live, predicted)
    except ForbiddenError as error:
        problem = f"its PVCs may have to change too, but cannot be read: {error}"
        remedy = "deploy as a user who may list and patch them"
        yield make_finding(Severity.ERROR, live, problem, remedy)


def _plan_replacement(
    context: PreflightContext,
    change: ObjectChange[StatefulSet],
    live: StatefulSet,
    predicted: StatefulSet,
    problem: str,
) -> Iterator[Finding]:
    result = _submit_remaining_update(context, change, live)
    if result.reason is StatusReason.IMMUTABLE:
        problem = f"the API server rejects the update: {result.message}"
        yield make_recreate_finding(context, change, problem)
        return
    if finalizer_finding := check_finalizers(live, problem):
        yield finalizer_finding
        return
    if effects := _describe_deferred_effects(live, predicted):
        problem += f". A pod gets {' and '.join(effects)} only when it restarts"
    yield context.make_repair_finding(live, problem, ReplaceStatefulSet(live, predicted))
    if result.reason in (StatusReason.REJECTED, StatusReason.WEBHOOK_UNAVAILABLE):
        yield make_rejection_finding(change.desired, result)
    if live.is_rolling_out and live.partition and predicted.partition:
        yield make_finding(
            Severity.ERROR,
            live,
            "has a partitioned rollout in progress, whose state a replacement would lose: a pod "
            "below the partition would restart at the new version",
            "finish or revert the rollout first, or pass --allow claim-changed",
        )


def _describe_deferred_effects(live: StatefulSet, predicted: StatefulSet) -> list[str]:
    effects = []
    if live.service_name != predicted.service_name:
        effects.append("its new DNS name")
    if added_names := _list_added_templates(live, predicted):
        effects.append(f"the volume {format_list(added_names)}")
    return effects


def _list_added_templates(live: StatefulSet, predicted: StatefulSet) -> list[str]:
    return [name for name in predicted.claim_templates if name not in live.claim_templates]


def _submit_remaining_update(
    context: PreflightContext, change: ObjectChange[StatefulSet], live: StatefulSet
) -> ApiResult:
    """Dry-run what Helm sends after the replacement. The immutable fields hid its errors."""
    strategy = context.action.strategy
    strategy = replace(strategy, forces_conflicts=strategy.server_side)
    desired = copy_replaced_fields(live, change.desired)
    predicted = copy_replaced_fields(live, change.predicted)
    for name in _list_added_templates(live, change.predicted):
        for stateful_set in (desired, predicted):  # a volume mount needs a volume of that name
            volumes = stateful_set["spec"]["template"]["spec"]["volumes"]
            volumes.append({"name": name, "emptyDir": {}})
    result, _ = submit_dry_run(desired, live, predicted, context.reader, strategy)
    return result
