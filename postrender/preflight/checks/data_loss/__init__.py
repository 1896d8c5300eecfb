"""data-loss: Helm would complete the action, but would delete or unmount data."""

from collections.abc import Iterator

from postrender.helm.release import Release
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.preflight.checks.data_loss.contents import check_contents, check_unknown_dependents
from postrender.preflight.checks.data_loss.exemption import plan_exemption
from postrender.preflight.checks.data_loss.hooks import check_config_turned_hook
from postrender.preflight.checks.data_loss.messages import make_loss_finding, make_volume_finding
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity
from postrender.preflight.volumes.assessment import Assessment, assess_changes
from postrender.preflight.volumes.changes import Deletion, DeletionReason, PlannedChanges
from postrender.preflight.volumes.release_changes import (
    assess_release,
    collect_changes,
    read_baseline,
)
from postrender.system.console import format_list


def check_data_loss(context: PreflightContext) -> Iterator[Finding]:
    """Report each PVC that the action in `context` deletes or unmounts, or plan to keep it."""
    if context.revisions.base_unknown:
        yield context.revisions.base_unknown
    changes = collect_changes(context)
    assessment = assess_release(context, changes)
    abandoned = {live.ref.identity for live in changes.abandoned}
    for loss in assessment.losses:
        # An abandoned workload keeps running, and an uninstall lists the PVCs that remain.
        keeps_running = loss.workload and loss.workload.ref.identity in abandoned
        if loss.kind.is_error or not (keeps_running or context.action.is_uninstall):
            yield make_loss_finding(context, assessment, loss)

    exempt = {live.ref: live for live in changes.protected} | assessment.retention.exempt
    for deletion in changes.deletions:
        if deletion.live.ref in exempt:
            continue
        for finding in check_contents(context, deletion, assessment):
            if context.keeps_data and deletion.is_avoidable:
                exempt[deletion.live.ref] = deletion.live
            else:
                yield finding
    yield from check_unknown_dependents(context, changes, assessment.forecast)
    yield from check_config_turned_hook(context, changes)
    yield from _plan_retention(context, assessment, exempt)
    if context.action.command.is_atomic and not context.release.name:
        yield from _check_helms_own_uninstall(context, changes)


def _plan_retention(
    context: PreflightContext, assessment: Assessment, exempt: dict[ObjectRef, ApiObject]
) -> Iterator[Finding]:
    if operations := assessment.retention.operations:
        retained = assessment.retention.retained
        refs = sorted(retained - exempt.keys() or retained)
        problem = "will be protected from Kubernetes' garbage collection"
        yield context.make_repair_finding([*refs], problem, *operations)
    if exempt:
        owners = {Release.from_owned_object(live) for live in exempt.values()}
        problem = "will be protected from deletion by Helm"
        if foreign := sorted(map(str, owners - {context.release, None})):
            problem = f"{problem}, as the owner is now {format_list(foreign)}"
        operations = plan_exemption(context, list(exempt.values()))
        yield context.make_repair_finding([*exempt], problem, *operations)


def _check_helms_own_uninstall(
    context: PreflightContext, changes: PlannedChanges
) -> Iterator[Finding]:
    """With a generated release name, Helm runs --atomic itself, and nothing can keep a PVC."""
    uninstall = PlannedChanges(
        deletions=[Deletion(each.predicted, DeletionReason.UNINSTALLED) for each in changes.updates]
    )
    assessment = assess_changes(
        uninstall,
        context.render_plan.workloads,
        context.reader,
        keeps_data=False,
        baseline=read_baseline(context),
    )
    for ref in assessment.forecast.causes:
        problem = "would be deleted if this install failed, as Helm would then uninstall it"
        remedy = "give the release a name, so that storagegen plans that uninstall"
        volume = assessment.forecast.before.volumes[ref]
        yield make_volume_finding(context, Severity.ERROR, volume, problem, remedy)
