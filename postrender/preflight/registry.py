"""The list of checks, and the function that runs them all."""

from collections.abc import Callable, Collection, Iterator

from postrender.preflight.allow import apply_allow_values
from postrender.preflight.check_names import CheckName
from postrender.preflight.checks.claim_changed import check_claim_changed
from postrender.preflight.checks.claim_drift import check_claim_drift
from postrender.preflight.checks.class_changed import check_class_changed
from postrender.preflight.checks.class_dropped import check_class_dropped
from postrender.preflight.checks.class_owner import check_class_owner
from postrender.preflight.checks.class_weakened import check_class_weakened
from postrender.preflight.checks.data_loss import check_data_loss
from postrender.preflight.checks.job_changed import check_job_changed
from postrender.preflight.checks.missing_class import check_missing_class
from postrender.preflight.checks.missing_crd import check_missing_crd
from postrender.preflight.checks.missing_driver import check_missing_driver
from postrender.preflight.checks.no_node import check_no_node
from postrender.preflight.checks.rejected import check_rejected
from postrender.preflight.checks.second_default import check_second_default
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity, check_each
from postrender.preflight.report import PreflightReport
from postrender.system.concurrency import map_concurrently

type Check = Callable[[PreflightContext], Iterator[Finding]]

CHECKS: dict[str, Check] = {
    CheckName.MISSING_CRD: check_missing_crd,
    CheckName.REJECTED: check_rejected,
    CheckName.DATA_LOSS: check_data_loss,
    CheckName.CLASS_CHANGED: check_class_changed,
    CheckName.CLASS_WEAKENED: check_class_weakened,
    CheckName.CLASS_OWNER: check_class_owner,
    CheckName.SECOND_DEFAULT: check_second_default,
    CheckName.CLASS_DROPPED: check_class_dropped,
    CheckName.CLAIM_CHANGED: check_claim_changed,
    CheckName.CLAIM_DRIFT: check_claim_drift,
    CheckName.JOB_CHANGED: check_job_changed,
    CheckName.MISSING_CLASS: check_missing_class,
    CheckName.MISSING_DRIVER: check_missing_driver,
    CheckName.NO_NODE: check_no_node,
}


def run_checks(context: PreflightContext, allowed: Collection[str] = ()) -> PreflightReport:
    """Run all checks on `context`. An error that the `allowed` values cover becomes a warning."""

    def run_check(name: str) -> list[Finding]:
        findings: list[Finding] = []
        for finding in check_each([context], CHECKS[name]):
            # One missing permission is reported once, however many reads it prevents.
            if finding.severity is not Severity.NOT_CHECKED or finding not in findings:
                findings.append(finding)
        return findings

    # An uninstall applies nothing, so no other check concerns it.
    names = [CheckName.DATA_LOSS] if context.action.is_uninstall else list(CHECKS)
    findings_by_check = dict(zip(names, map_concurrently(run_check, names), strict=True))
    return PreflightReport(apply_allow_values(findings_by_check, allowed, context.reader))
