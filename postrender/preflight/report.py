"""The findings of all checks, as text and as JSON."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum

from postrender.operations.base import Operation
from postrender.preflight.findings import Finding, Severity
from postrender.yaml_io.data import Data


class CheckStatus(StrEnum):
    """The result of one check, from the most to the least severe. The values are public."""

    FAILED = "failed"
    NOT_CHECKED = "not checked"
    WARNED = "warned"
    PASSED = "passed"


_STATUSES_BY_SEVERITY = {
    Severity.ERROR: CheckStatus.FAILED,
    Severity.NOT_CHECKED: CheckStatus.NOT_CHECKED,
    Severity.WARNING: CheckStatus.WARNED,
}


class PreflightReport:
    """Each finding with the name of its check, and the status of each check."""

    def __init__(self, findings_by_check: Mapping[str, list[Finding]]) -> None:
        checks = findings_by_check.items()
        self.findings = [(name, finding) for name, findings in checks for finding in findings]
        self.statuses = {name: _compute_status(findings) for name, findings in checks}

    @property
    def ok(self) -> bool:
        return CheckStatus.FAILED not in self.statuses.values()

    def get_operations(self) -> list[Operation]:
        """Return the operations of all findings, in order."""
        return [*finding.operations for _, finding in self.findings]

    def to_json(self) -> Data:
        """Serialize the report for `-o json`. The keys and the enum values are public."""
        return {
            "ok": self.ok,
            "checks": {str(name): status.value for name, status in self.statuses.items()},
            "findings": [
                {
                    "check": str(name),
                    "severity": finding.severity.value,
                    "subject": finding.subject,
                    "problem": finding.problem,
                    "remedy": finding.remedy,
                }
                for name, finding in self.findings
            ],
        }

    def format_text(self) -> str:
        """Return each finding and its remedy, followed by the number of checks in each status."""
        lines = []
        for name, finding in self.findings:
            subject = f" {finding.subject}:" if finding.subject else ""
            lines.append(f"{finding.severity} [{name}]{subject} {finding.problem}")
            if finding.remedy:
                lines.append(f"  remedy: {finding.remedy}")
        counts = Counter(self.statuses.values())
        totals = [f"{counts[status]} {status}" for status in CheckStatus if counts[status]]
        return "\n".join([*lines, f"checks: {', '.join(totals)}"]) + "\n"


def _compute_status(findings: list[Finding]) -> CheckStatus:
    """Return the status for the most severe of `findings`."""
    for severity, status in _STATUSES_BY_SEVERITY.items():
        if any(finding.severity is severity for finding in findings):
            return status
    return CheckStatus.PASSED
