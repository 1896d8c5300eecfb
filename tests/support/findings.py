"""Parse a command's output, so that tests assert names and values instead of wording."""

import re
from typing import NamedTuple

_FINDING = re.compile(
    r"""
    ^(?P<severity>error|warning|note|not\ checked)\ \[(?P<check>[\w-]+)\]
    (?:\ (?P<subject>[A-Z]\w*\ .*?):)?\ (?P<problem>.*)
    (?:\n\ \ remedy:\ (?P<remedy>.*(?:\n\ {4}.*)*))?  # A remedy can continue with config rules.
    """,
    re.MULTILINE | re.VERBOSE,
)


class Finding(NamedTuple):
    """One `SEVERITY [CHECK] SUBJECT: PROBLEM` line and its remedy."""

    severity: str
    check: str
    subject: str
    problem: str
    remedy: str


def parse_findings(text, check=None, severity=None):
    """Return the findings in `text`, filtered by `check` and `severity` if they are given."""
    findings = (Finding(**match.groupdict("")) for match in _FINDING.finditer(text))
    return [
        finding
        for finding in findings
        if check in (None, finding.check) and severity in (None, finding.severity)
    ]


def contains_values(text, *values):
    """Return whether `text` contains each of `values` as a whole token.

    `1Gi` does not match `11Gi`. A tuple matches its items in order, such as an old and a new size.
    """
    return all(re.search(_build_pattern(value), text, re.DOTALL) for value in values)


def assert_finding(text, check, subject, *values, severity="error"):
    """Return the first finding in `text` that matches the other arguments, or fail.

    `subject` is `KIND NAME`; its namespace is optional. `values` must occur in the problem or the
    remedy, as `contains_values` defines.
    """
    __tracebackhide__ = True
    for finding in parse_findings(text, check, severity):
        subjects = f"{finding.subject}\n{re.sub(r'[\w.-]+/', '', finding.subject)}"
        details = f"{finding.problem}\n{finding.remedy}"
        if contains_values(subjects, subject) and contains_values(details, *values):
            return finding
    raise AssertionError(f"no `{severity} [{check}] {subject}` with {values} in:\n{text}")


def find_lines(text, *values):
    """Return the lines of `text` that contain all `values`, as `contains_values` defines."""
    return [line for line in text.splitlines() if contains_values(line, *values)]


def assert_message(text, *values):
    """Return the first line of `text` that contains all `values`, or fail."""
    __tracebackhide__ = True
    if not (lines := find_lines(text, *values)):
        raise AssertionError(f"no line with {values} in:\n{text}")
    return lines[0]


def parse_executed_steps(text):
    """Return the description of each `step N of M` line in `text`."""
    return re.findall(r"(?m)\bstep \d+ of \d+: (.*)", text)


def parse_planned_steps(text):
    """Return the numbered steps that a dry run lists in `text`."""
    return re.findall(r"(?m)^  \d+\. (.*)", text)


def get_recovery_log(text):
    """Return the part of `text` after the last `step N of M` line, which reports the recovery."""
    _, *tails = re.split(r"\bstep \d+ of \d+: .*", text)
    assert tails, f"no step was executed in:\n{text}"
    return tails[-1]


def _build_pattern(value):
    if isinstance(value, tuple):
        return ".*".join(map(_build_pattern, value))
    start = r"(?<!\w)" if value[0].isalnum() else ""
    end = r"(?![\w-])" if value[-1].isalnum() else ""
    return start + re.escape(value) + end
