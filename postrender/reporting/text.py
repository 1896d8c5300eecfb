"""Formats a `RenderReport` or a `Preview` for a terminal."""

import os
from collections.abc import Iterable, Iterator
from enum import StrEnum

from postrender.kubernetes.manifest.resource import format_object_name
from postrender.reporting.hash_report import HashReport, ReferenceStatus, format_keys
from postrender.reporting.render_report import ObjectReport, RenderReport
from postrender.system.redaction import redact_output
lazy from postrender.reporting.preview import ObjectDiff, Preview

_MAX_LISTED_KEYS = 12


class _Style(StrEnum):
    """An ANSI SGR parameter."""

    PLAIN = ""
    BOLD = "1"
    RED = "31"
    GREEN = "32"
    YELLOW = "33"


type _Line = tuple[_Style, str]

_STYLES_BY_SIGN = {"+": _Style.GREEN, "-": _Style.RED}


def should_use_color() -> bool:
    """Return whether to color stdout, honoring `NO_COLOR` and `FORCE_COLOR`."""
    is_terminal = os.isatty(1) and os.environ.get("TERM") != "dumb"
    return not os.environ.get("NO_COLOR") and (is_terminal or bool(os.environ.get("FORCE_COLOR")))


def format_render_report(report: RenderReport, *, use_color: bool) -> str:
    """Format `report` for `explain`, with ANSI styles if `use_color` is true."""
    return _join_lines(_iter_report_lines(report), use_color)


def format_preview(preview: Preview, *, use_color: bool) -> str:
    """Format `preview` for `diff`, with ANSI styles if `use_color` is true."""
    return _join_lines(_iter_preview_lines(preview), use_color)


def format_findings(preview: Preview) -> list[str]:
    """Return the lines of the warnings and the preflight findings of `preview`."""
    warnings = "".join(f"warning: {warning}\n" for warning in preview.warnings)
    return (warnings + preview.report.format_text()).splitlines()


def format_summary(counts: dict[str, int]) -> str:
    """Format `counts` as in `1 added, 2 changed`."""
    return ", ".join(f"{count} {change}" for change, count in counts.items())


def describe_restart(restarts: bool) -> str:
    """Return the label of a workload whose pods restart, or do not, according to `restarts`."""
    return "pods restart" if restarts else "pods don't restart"


def escape_control_characters(line: str) -> str:
    """Escape the unprintable characters of `line`, so that a chart cannot control the terminal."""
    if line.isprintable():
        return line
    return "".join(
        character if character.isprintable() or character == "\t" else ascii(character)[1:-1]
        for character in redact_output(line)  # An escaped value might not be recognized.
    )


def _join_lines(lines: Iterable[_Line], use_color: bool) -> str:
    escaped_lines = ((style, escape_control_characters(line)) for style, line in lines)
    return "".join(
        f"\x1b[{style}m{line}\x1b[0m\n" if use_color and style else f"{line}\n"
        for style, line in escaped_lines
    )


def _iter_report_lines(report: RenderReport) -> Iterator[_Line]:
    for entry in report.objects:
        yield from _iter_object_lines(entry, _iter_hash_lines(entry.hash) if entry.hash else ())
    yield from map(_apply_severity_style, report.messages)
    yield _Style.BOLD, format_summary(report.summary)


def _iter_preview_lines(preview: Preview) -> Iterator[_Line]:
    for entry in preview.objects:
        yield from _iter_object_lines(entry)
    for pod_change in preview.pods:
        yield _Style.YELLOW, f"{pod_change}: {describe_restart(pod_change.restarts)}"
        for reason in pod_change.reasons:
            yield _Style.PLAIN, f"  {reason}"
    if preview.operations:
        yield _Style.BOLD, "steps:"
        for number, operation in enumerate(preview.operations, 1):
            yield _Style.PLAIN, f"  {number}. {operation}"
    yield from map(_apply_severity_style, format_findings(preview))
    yield _Style.BOLD, format_summary(preview.summary)
    if not preview.report.ok:
        yield _Style.RED, "this deploy would be refused"


def _iter_object_lines(
    entry: ObjectReport | ObjectDiff, hash_lines: Iterable[_Line] = ()
) -> Iterator[_Line]:
    name = format_object_name(entry.kind, entry.namespace, entry.name)
    yield _Style.BOLD, f"{name}: {entry.change}"
    for message in entry.messages:
        yield _apply_severity_style(f"  {message}")
    yield from hash_lines
    for line in entry.diff:
        yield _STYLES_BY_SIGN.get(line[0], _Style.PLAIN), f"  {line}"
    yield _Style.PLAIN, ""


def _iter_hash_lines(report: HashReport) -> Iterator[_Line]:
    if report.restarts is not None:
        style = _Style.YELLOW if report.restarts else _Style.PLAIN
        yield style, f"  {describe_restart(report.restarts)}"
    for change in report.changes:
        yield _Style.YELLOW, f"    {change}"
    if report.no_hash_reason:
        yield _Style.PLAIN, f"  no hash: {report.no_hash_reason}"
    for reference in report.references:
        verb = "hashes" if reference.status is ReferenceStatus.HASHED else "doesn't hash"
        line = f"  {verb} {reference.source}"
        if keys := format_keys(reference.keys, _MAX_LISTED_KEYS):
            line += f" ({keys})"
        yield _Style.PLAIN, f"{line}: {reference.detail}" if reference.detail else line


def _apply_severity_style(message: str) -> _Line:
    if message.startswith("error"):
        return _Style.RED, message
    return _Style.YELLOW if message.lstrip().startswith("warning") else _Style.PLAIN, message
