"""Formats a `Preview` as a pull request comment.

Text from a chart or a user is always in a code span or block, so it cannot inject Markdown.
"""

import re
from collections.abc import Iterator

from postrender.reporting.preview import ObjectDiff, PodChange, Preview
from postrender.reporting.text import (
    describe_restart,
    escape_control_characters,
    format_findings,
    format_summary,
)

_MAX_LENGTH = 60_000  # GitHub limits a comment to 65,536 characters.
_SEPARATOR = "\n\n"


def format_markdown(preview: Preview) -> str:
    """Format `preview`. Every object is listed, but diffs beyond the length limit are omitted."""
    blocks = list(_iter_overview_blocks(preview))
    headings = list(map(_format_heading, preview.objects))
    remaining_length = _MAX_LENGTH - sum(len(block + _SEPARATOR) for block in (*blocks, *headings))
    omitted_count = 0
    for heading, entry in zip(headings, preview.objects, strict=True):
        blocks.append(heading)
        if not entry.diff:
            continue
        diff_block = _format_code_block(entry.diff, "diff")
        if len(diff_block) < remaining_length:
            blocks.append(diff_block)
            remaining_length -= len(diff_block + _SEPARATOR)
        else:
            omitted_count += 1
    if omitted_count:
        blocks.append(f"Diffs omitted for length: {omitted_count}. `-o text` prints all of them.")
    return _SEPARATOR.join(blocks) + "\n"


def _iter_overview_blocks(preview: Preview) -> Iterator[str]:
    refusal = "" if preview.report.ok else "**It would be refused.** "
    yield f"### Release {_format_code_span(preview.release)}"
    yield refusal + format_summary(preview.summary)
    if preview.pods:
        yield "\n".join(map(_format_pod_change, preview.pods))
    if len(preview.operations) > 1:
        yield "\n".join(
            f"{number}. {_format_code_span(operation)}"
            for number, operation in enumerate(preview.operations, 1)
        )
    yield _format_code_block(format_findings(preview), "text")


def _format_pod_change(change: PodChange) -> str:
    reasons = ", ".join(map(_format_code_span, change.reasons))
    return f"- {_format_code_span(str(change))}: {describe_restart(change.restarts)}: {reasons}"


def _format_heading(entry: ObjectDiff) -> str:
    return "; ".join([f"#### {_format_code_span(str(entry))}: {entry.change}", *entry.messages])


def _format_code_span(text: str) -> str:
    delimiter = _choose_delimiter(text, min_length=1)
    padding = " " if "`" in text else ""
    return f"{delimiter}{padding}{escape_control_characters(text)}{padding}{delimiter}"


def _format_code_block(lines: list[str], language: str) -> str:
    text = "\n".join(map(escape_control_characters, lines))
    fence = _choose_delimiter(text, min_length=3)
    return f"{fence}{language}\n{text}\n{fence}"


def _choose_delimiter(text: str, min_length: int) -> str:
    """Return a run of backticks longer than any in `text`, so that `text` cannot close it."""
    return "`" * max([min_length, *(len(run) + 1 for run in re.findall("`+", text))])
