"""rejected: the API server, or Helm itself, would reject a request of this deploy."""

from collections.abc import Iterator
from functools import partial

from postrender.cluster.interface import ForbiddenError
from postrender.kubernetes.kinds import NAMESPACES
from postrender.operations.create_namespace import CreateNamespace
from postrender.preflight.checks.rejected.hooks import check_hook
from postrender.preflight.checks.rejected.objects import check_change, check_deletion
from postrender.preflight.checks.rejected.ownership import check_adoptions, check_duplicates
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity, check_each, make_finding
from postrender.system.concurrency import map_concurrently
from postrender.system.console import format_list


def check_rejected(context: PreflightContext) -> Iterator[Finding]:
    """Report each request for `context` that would fail, unless another check covers it."""
    yield from _plan_release_namespace(context)
    yield from check_each([context], _check_requests)
    yield from check_adoptions(context)
    yield from check_duplicates(context)


def _plan_release_namespace(context: PreflightContext) -> Iterator[Finding]:
    if not (context.action.creates_namespace and context.action.runs_operations):
        return
    ref = NAMESPACES.with_name(context.release.namespace)
    try:
        if context.reader.get(ref):
            return
    except ForbiddenError:
        return  # leave it to Helm
    if all(change.desired.ref != ref for change in context.get_changes(NAMESPACES)):
        yield make_finding(Severity.NOTE, ref, "is new", operations=(CreateNamespace(ref.name),))


def _check_requests(context: PreflightContext) -> Iterator[Finding]:
    changes, removed = context.comparison
    findings = [*check_change(context, change) for change in changes]
    findings += filter(None, map_concurrently(partial(check_hook, context), context.get_hooks()))
    if not context.action.strategy.is_helm_3:  # Helm 3 ignores a failed deletion
        findings += filter(None, map_concurrently(partial(check_deletion, context), removed))
    return _merge_not_checked_findings(findings)


def _merge_not_checked_findings(findings: list[Finding]) -> Iterator[Finding]:
    """Yield the conclusive `findings`, and then one finding for each reason for not checking."""
    subjects_by_reason: dict[tuple[str, str], list[str]] = {}
    for finding in findings:
        if finding.severity is Severity.NOT_CHECKED:
            reason = (finding.problem, finding.remedy)
            subjects_by_reason.setdefault(reason, []).append(finding.subject)
        else:
            yield finding
    for (problem, remedy), subjects in subjects_by_reason.items():
        yield Finding(Severity.NOT_CHECKED, format_list(subjects, 1), problem, remedy)
