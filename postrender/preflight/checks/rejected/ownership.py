"""The objects that Helm itself rejects: those that the release does not own, and duplicates."""

from collections import Counter
from collections.abc import Iterator

from postrender.helm.history import Revision
from postrender.helm.ownership import find_foreign_release, is_owned_by_release
from postrender.helm.release import Release
from postrender.kubernetes.kinds import STORAGE_CLASSES
from postrender.operations.amend_revision import AmendRevision
from postrender.preflight.action import ActionKind
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange
from postrender.preflight.findings import Finding, Severity, SubjectObject, make_finding
from postrender.system.console import format_list


def check_adoptions(context: PreflightContext) -> Iterator[Finding]:
    """Report the desired objects in `context` that exist but are not in the base revision."""
    owned: list[ObjectChange] = []
    foreign: list[ObjectChange] = []
    for change in context.comparison.changes:
        if change.live and not change.deployed:
            is_owned = is_owned_by_release(change.live, context.release)
            (owned if is_owned else foreign).append(change)
    if context.action.is_rollback:
        yield from _check_rollback_adoptions(context, owned, foreign)
    elif context.knows_release and not context.action.takes_ownership:
        yield from _report_foreign_objects(context, foreign)


def check_duplicates(context: PreflightContext) -> Iterator[Finding]:
    """Report each new object in `context` that Helm would try to create twice."""
    strategy, is_install = context.action.strategy, context.action.kind is ActionKind.INSTALL
    if strategy.server_side or not (strategy.is_helm_3 or is_install):
        return
    changes = context.comparison.changes
    counts = Counter(
        change.desired.ref for change in changes if change.desired.name and not change.live
    )
    for ref, count in counts.items():
        if count > 1:
            problem = "is in the manifest twice, and Helm fails on the second"
            yield make_finding(Severity.ERROR, ref, problem, "disable one in the chart's values")


def _report_foreign_objects(
    context: PreflightContext, changes: list[ObjectChange]
) -> Iterator[Finding]:
    # If the cluster has no such release, the input of `check` may not be deployed by Helm at all.
    is_helm_release = context.action.runs_operations or context.revisions.base
    severity = Severity.ERROR if is_helm_release else Severity.WARNING
    objects_by_owner: dict[Release | None, list[SubjectObject]] = {}
    for change in changes:
        if change.live and not change.desired.ref.has_kind(STORAGE_CLASSES):  # see class-owner
            owner = find_foreign_release(change.live, context.release)
            objects_by_owner.setdefault(owner, []).append(change.desired)
    for owner, objects in objects_by_owner.items():
        if owner and owner.name == context.release.name:
            remedy = f"if that is this release, pass -n {owner.namespace}; otherwise rename it"
        else:
            remedy = "rename it; if nothing else manages it any more, pass --take-ownership"
        problem = f"exists, and belongs to {owner or 'no Helm release'}"
        yield make_finding(severity, objects, problem, remedy)


def _check_rollback_adoptions(
    context: PreflightContext, owned: list[ObjectChange], foreign: list[ObjectChange]
) -> Iterator[Finding]:
    """Report objects such as a kept StorageClass, which a rollback adds to the release again.

    Helm 3 fails halfway at such an object, and Helm 4 takes it from any owner.
    """
    if foreign:
        yield make_finding(
            Severity.ERROR,
            [change.desired for change in foreign],
            "exists, and no longer belongs to this release",
            "roll back to a revision without it, or upgrade to the old chart and values",
        )
    if owned and context.revisions.base and context.action.strategy.is_helm_3:
        yield _plan_base_amendment(context, context.revisions.base, owned)


def _plan_base_amendment(
    context: PreflightContext, base: Revision, changes: list[ObjectChange]
) -> Finding:
    names = format_list([str(change.desired) for change in changes])
    documents = dict.fromkeys(change.resource.document for change in changes)
    amended = b"\n---\n".join([base.manifest, *(document.raw for document in documents)])
    operation = AmendRevision(
        f"to include {names}", base.number, base.manifest.decode(), amended.decode()
    )
    problem = f"exists but is not in revision {base.number}, which makes Helm 3 fail"
    return context.make_repair_finding([change.desired for change in changes], problem, operation)
