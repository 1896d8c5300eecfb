"""job-changed: an immutable field of a live Job changes."""

from collections.abc import Iterator

from postrender.kubernetes.kinds import JOBS
from postrender.preflight.check_names import CheckName
from postrender.preflight.context import PreflightContext
from postrender.preflight.differences import describe_rejected_update
from postrender.preflight.findings import Finding, make_not_checked_finding
from postrender.preflight.rejections import make_recreate_finding
from postrender.preflight.routing import route_dry_run


def check_job_changed(context: PreflightContext) -> Iterator[Finding]:
    """Report each Job in `context` that must be recreated."""
    for change in context.get_changes(JOBS):
        if route_dry_run(change) is CheckName.JOB_CHANGED:
            yield make_recreate_finding(context, change, describe_rejected_update(change))
        elif change.is_forbidden:
            yield make_not_checked_finding(change.result.message, str(change.desired))
