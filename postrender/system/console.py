"""Standard input, output and error. All text passes through the redactor here."""

import os
from collections.abc import Iterable
lazy import json

from postrender.errors import UsageError
from postrender.system import limits, redaction
from postrender.system.diagnostics import Diagnostic

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_OUTPUT_BUFFER_BYTES = 64 * 1024


def read_stdin(command: str) -> bytes:
    """Read the manifest stream from stdin. `command` is named in the error for a terminal."""
    if os.isatty(_STDIN):
        raise UsageError(
            f"{command} reads manifests from stdin; try: "
            f"helm template NAME CHART | helm storagegen {command}"
        )
    with open(_STDIN, "rb", closefd=False) as stdin:
        return limits.read_limited(stdin, limits.MAX_STREAM_BYTES, "the input")


def write_stdout(chunks: Iterable[bytes]) -> None:
    """Write `chunks` to stdout unredacted. It is for manifests, which must keep every byte."""
    try:
        with open(_STDOUT, "wb", buffering=_OUTPUT_BUFFER_BYTES, closefd=False) as stdout:
            stdout.writelines(chunks)
    except BrokenPipeError:
        pass  # A reader such as `head` may close the pipe early.


def print_text(text: str) -> None:
    """Redact `text` and write it to stdout as UTF-8, without adding a newline."""
    write_stdout([redaction.redact_output(text).encode(errors="replace")])


def print_json(report: object) -> None:
    """Redact the free text in `report`, and write it to stdout as indented JSON."""
    text = json.dumps(redaction.redact_json(report), indent=2, ensure_ascii=False)
    write_stdout([text.encode(errors="replace"), b"\n"])


def write_stderr(text: str) -> None:
    """Redact `text` and write it to stderr. A closed stderr is ignored, for the sake of an undo."""
    content = redaction.redact_output(text).encode(errors="replace")
    try:  # noqa: SIM105 - `render` does not load contextlib
        os.write(_STDERR, content)
    except OSError:
        pass


def log_message(message: str) -> None:
    """Write `message` to stderr as a line that starts with the program name."""
    write_stderr(f"storagegen: {message}\n")


def log_warnings(diagnostics: Iterable[Diagnostic]) -> None:
    """Log the warnings among `diagnostics`."""
    for diagnostic in diagnostics:
        if diagnostic.is_warning:
            log_message(f"warning: {diagnostic.format_message()}")


def format_list(names: list[str], max_items: int = 3) -> str:
    """Join `names` as `a`, `a and b` or, beyond `max_items`, `a, b, c and 7 more`."""
    if len(names) > max_items + 1:
        names = [*names[:max_items], f"{len(names) - max_items} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
