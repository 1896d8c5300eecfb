"""The preflight report, and the registry that produces it."""

from postrender.preflight.check_names import CheckName
from postrender.preflight.findings import Finding, Severity
from postrender.preflight.registry import CHECKS, run_checks
from postrender.preflight.report import PreflightReport
from tests.support.objects import make_pvc

REPORT = PreflightReport(
    {
        CheckName.REJECTED: [
            Finding(Severity.WARNING, "Job a", "first"),
            Finding(Severity.ERROR, "Job b", "second", "fix it"),
        ],
        CheckName.DATA_LOSS: [Finding(Severity.NOT_CHECKED, "", "third")],
        CheckName.NO_NODE: [Finding(Severity.NOTE, "Job c", "fourth")],
    }
)


def test_json_keys_and_values_are_stable():
    keys = ("check", "severity", "subject", "problem", "remedy")
    rows = [
        ("rejected", "warning", "Job a", "first", ""),
        ("rejected", "error", "Job b", "second", "fix it"),
        ("data-loss", "not checked", "", "third", ""),
        ("no-node", "note", "Job c", "fourth", ""),
    ]
    assert REPORT.to_json() == {
        "ok": False,
        "checks": {"rejected": "failed", "data-loss": "not checked", "no-node": "passed"},
        "findings": [dict(zip(keys, row, strict=True)) for row in rows],
    }


def test_text_lists_findings_and_counts_statuses():
    assert REPORT.format_text().splitlines() == [
        "warning [rejected] Job a: first",
        "error [rejected] Job b: second",
        "  remedy: fix it",
        "not checked [data-loss] third",
        "note [no-node] Job c: fourth",
        "checks: 1 failed, 1 not checked, 1 passed",
    ]


def test_allow_turns_an_error_into_a_warning(scenario):
    context = scenario.create_context(make_pvc("data", "absent"))
    assert not run_checks(context).ok
    report = run_checks(context, allowed=["missing-class"])
    assert report.ok
    assert report.to_json()["checks"]["missing-class"] == "warned"


def test_each_check_is_in_the_module_of_its_public_name():
    assert list(CHECKS) == list(CheckName)
    for name, check in CHECKS.items():
        assert check.__module__ == f"postrender.preflight.checks.{name.replace('-', '_')}"
