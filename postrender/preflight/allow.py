"""Applies the values of `--allow`, each `CHECK` or `CHECK=KIND/NAME`, to the findings."""

from collections.abc import Collection, Mapping
from dataclasses import replace
lazy from difflib import SequenceMatcher

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.kubernetes.objects import ObjectRef
from postrender.preflight.allow_syntax import ALLOW_VARIABLE
from postrender.preflight.findings import Finding, Severity
from postrender.preflight.object_names import is_named_by
from postrender.system.console import format_list


def apply_allow_values(
    findings_by_check: Mapping[str, list[Finding]],
    allowed: Collection[str],
    reader: CachedClusterReader,
) -> dict[str, list[Finding]]:
    """Return `findings_by_check`, with each error that `allowed` covers as a warning.

    An error is covered if its check is allowed, or if each of its `refs` is. If an error remains,
    add a note for each `CHECK=KIND/NAME` that matches none. `reader` resolves the kinds.
    """
    matcher = _AllowMatcher(allowed, reader)
    results = {
        check: [matcher.apply_to_finding(check, finding) for finding in findings]
        for check, findings in findings_by_check.items()
    }
    if any(finding.severity is Severity.ERROR for finding in [*each for each in results.values()]):
        for value in matcher.list_unmatched_values():
            note = _make_unmatched_note(value, matcher.missing_values)
            results.setdefault(value.partition("=")[0], []).append(note)
    return results


class _AllowMatcher:
    """Matches the `allowed` values against errors, and records what is left on either side."""

    def __init__(self, allowed: Collection[str], reader: CachedClusterReader) -> None:
        self._allowed = allowed
        self._reader = reader
        self._object_values = [value for value in dict.fromkeys(allowed) if "=" in value]
        self._matched_values: set[str] = set()
        self.missing_values: list[str] = []  # those that would cover the remaining errors

    def apply_to_finding(self, check: str, finding: Finding) -> Finding:
        """Return `finding` of `check`, as a warning if it is an error that is covered."""
        if finding.severity is not Severity.ERROR:
            return finding
        refs = list(dict.fromkeys(finding.refs))
        unnamed_refs = [ref for ref in refs if not self._match_ref(check, ref)]
        if check in self._allowed or (refs and not unnamed_refs):
            return replace(finding, severity=Severity.WARNING)
        # An object with `generateName` has no name that a value could match.
        missing_values = [f"{check}={ref.kind}/{ref.name}" for ref in unnamed_refs if ref.name]
        self.missing_values += missing_values
        if len(unnamed_refs) == len(refs) or not missing_values:
            return finding
        flags = " ".join(f"--allow {value}" for value in missing_values)
        hint = f"--allow names only some of these objects, and also needs {flags}"
        return replace(finding, remedy="; ".join(filter(None, [hint, finding.remedy])))

    def list_unmatched_values(self) -> list[str]:
        """Return each `CHECK=KIND/NAME` that has matched no error so far."""
        return [value for value in self._object_values if value not in self._matched_values]

    def _match_ref(self, check: str, ref: ObjectRef) -> bool:
        prefix = f"{check}="
        values = {
            value
            for value in self._object_values
            if value.startswith(prefix)
            and is_named_by(ref, value.removeprefix(prefix), self._reader)
        }
        self._matched_values |= values
        return bool(values)


def _make_unmatched_note(value: str, missing_values: list[str]) -> Finding:
    """Report that `value` has no effect, and list `missing_values`, the most similar name first."""

    def compute_similarity(candidate: str) -> float:
        return SequenceMatcher(None, value.partition("/")[2], candidate.partition("/")[2]).ratio()

    candidates = sorted(dict.fromkeys(missing_values), key=compute_similarity, reverse=True)
    problem = f"{value}, from --allow or ${ALLOW_VARIABLE}, matches no error"
    remedy = f"if it is misspelled, the errors are for {format_list(candidates)}"
    return Finding(Severity.NOTE, "", problem, remedy if candidates else "")
