"""Reports the PVCs whose earlier expansion or modification has failed.

Their specs already match the manifest, so a repeated deploy has nothing to change or to wait for.
"""

from collections.abc import Iterator
from contextlib import suppress

from postrender.cluster.interface import ForbiddenError
from postrender.kubernetes.kinds import PVCS, STATEFUL_SETS
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity
from postrender.preflight.template_pvcs import find_template_pvcs


def check_failed_changes(context: PreflightContext) -> Iterator[Finding]:
    """Warn about each live PVC of the release in `context` that its driver failed to change."""
    pvcs = [change.live for change in context.get_changes(PVCS) if change.live]
    with suppress(ForbiddenError):
        for live in filter(None, (change.live for change in context.get_changes(STATEFUL_SETS))):
            for name in live.claim_templates:
                pvcs += find_template_pvcs(context, live, name).values()
    for pvc in pvcs:
        if failure := pvc.failure_message:
            problem = f"the CSI driver has failed to apply an earlier change: {failure}"
            remedy = f"resolve that error; see `{pvc.ref.format_kubectl_command('describe')}`"
            yield Finding(Severity.WARNING, str(pvc), problem, remedy)
