"""Turns a proposed action into its findings and its ordered operations. It writes nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from postrender.errors import UsageError, suggest_name
from postrender.operations.base import Operation
from postrender.operations.recreate_object import NEVER_RECREATED
from postrender.operations.run_helm import RunHelm
from postrender.preflight.action import ActionKind
from postrender.preflight.context import PreflightContext
from postrender.preflight.registry import run_checks
from postrender.preflight.report import PreflightReport
from postrender.render.context import RenderContext
from postrender.system.diagnostics import Diagnostic


@dataclass(frozen=True)
class DeployPlan:
    context: PreflightContext
    report: PreflightReport
    operations: list[Operation]  # empty if a check has failed
    render_context: RenderContext  # with which the desired manifest was rendered
    diagnostics: list[Diagnostic] = field(default_factory=list)


def plan_deploy(
    context: PreflightContext,
    allowed: Collection[str],
    helm_operations: Sequence[Operation],
    render_context: RenderContext,
) -> DeployPlan:
    """Check `context`, and order the operations that its findings need around `helm_operations`.

    The errors of the `allowed` checks count as warnings. `render_context` is kept for reporting.
    """
    report = run_checks(context, allowed)
    operations = []
    if report.ok:
        repairs = report.get_operations()
        if any(repair.prepares_for_helm for repair in repairs) and _can_dry_run_helm(context):
            helm_operations = _request_dry_run(helm_operations)
        operations = sorted([*repairs, *helm_operations], key=lambda operation: operation.stage)
    return DeployPlan(context, report, operations, render_context, [*render_context.diagnostics])


def validate_recreate_flags(context: PreflightContext) -> None:
    """Raise a `UsageError` unless each --recreate in `context` names an object that allows it."""
    if not context.action.recreates:
        return
    objects = [change.desired for change in context.comparison.changes]
    refs = {flag: each.ref for each in objects for flag in context.get_recreate_flags(each)}
    for flag in sorted(context.action.recreates):
        if flag not in refs:
            hint = suggest_name(flag, [f"{each.ref.kind}/{each.name}" for each in objects])
            raise UsageError(f"--recreate {flag} names no object of the release; {hint}")
        if refs[flag].has_kind(*NEVER_RECREATED):
            raise UsageError(
                f"--recreate {flag}: a {refs[flag].kind} is never deleted by that flag"
            )


def _can_dry_run_helm(context: PreflightContext) -> bool:
    """Helm's dry run does not install crds/, and has nothing to render for a stored revision."""
    renders_chart = context.action.kind in (ActionKind.INSTALL, ActionKind.UPGRADE)
    return renders_chart and not any(context.desired.load_chart_crds().iter_resources())


def _request_dry_run(helm_operations: Sequence[Operation]) -> list[Operation]:
    """Only the first run of Helm can be tried in advance."""
    first, *later = helm_operations
    return [replace(first, needs_dry_run=True) if isinstance(first, RunHelm) else first, *later]
