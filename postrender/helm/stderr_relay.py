"""Passes Helm's stderr through the redactor, because Helm quotes the values that are rejected."""

import codecs
import os
import select
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, override

from postrender.system import console, redaction

type OutputTarget = IO[bytes] | int | None

_READ_BYTES = 1024 * 1024  # more than a pipe holds, so one read empties it
_PROMPT_DELAY_SECONDS = 0.1  # An unterminated line that is idle for this long is a prompt.


def start_process(
    argv: list[str], environment: Mapping[str, str], stdout: OutputTarget, stderr: OutputTarget
) -> subprocess.Popen[bytes]:
    """Start `argv` in `environment`, with `stdout` and `stderr` as in `subprocess.Popen`.

    If `stderr` is None, it is relayed to this process's. The child inherits every inheritable
    descriptor, because `-f <(...)` refers to one.
    """
    if stderr is None:
        return _RelayedProcess(argv, environment, stdout)
    return subprocess.Popen(argv, env=environment, stdout=stdout, stderr=stderr, close_fds=False)


class _RelayedProcess(subprocess.Popen[bytes]):
    """A process whose stderr has been printed by the time that `wait` returns."""

    def __init__(
        self, argv: list[str], environment: Mapping[str, str], stdout: OutputTarget
    ) -> None:
        reader, writer = os.pipe()
        # The child holds the read end too. If this process is killed, SIGPIPE would otherwise end
        # Helm before it records its revision as failed.
        os.set_inheritable(reader, True)
        self._relay = _LineRelay(reader)
        try:
            super().__init__(argv, env=environment, stdout=stdout, stderr=writer, close_fds=False)
        finally:
            os.close(writer)

    @override
    def wait(self, timeout: float | None = None) -> int:
        exit_code = super().wait(timeout)
        self._relay.flush()
        return exit_code


class _LineRelay:
    """Prints the lines from the pipe `descriptor` in a thread, and closes it at EOF.

    Nothing waits for EOF, because a credential helper that outlives Helm keeps the pipe open.
    """

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self._descriptor = descriptor
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._chunks: list[str] = []  # of the unterminated last line
        self._is_open = True
        self._lock = threading.Lock()
        threading.Thread(target=self._copy_output, daemon=True).start()

    def flush(self) -> None:
        """Print everything that has been written so far."""
        with self._lock:
            self._read_available()
            self._print_pending()

    def _copy_output(self) -> None:
        poller = select.poll()  # unlike select(), it accepts any descriptor number
        poller.register(self._descriptor, select.POLLIN)
        timeout_ms = None
        while self._is_open:
            is_readable = bool(poller.poll(timeout_ms))
            with self._lock:
                if is_readable:
                    self._read_available()
                else:
                    self._print_prompt()
                timeout_ms = _PROMPT_DELAY_SECONDS * 1000 if is_readable and self._chunks else None
        os.close(self._descriptor)

    def _read_available(self) -> None:
        if not self._is_open:
            return
        with suppress(BlockingIOError):
            content = os.read(self._descriptor, _READ_BYTES)
            self._is_open = bool(content)
            text = self._decoder.decode(content, final=not content)
            lines, newline, remainder = text.rpartition("\n")
            if newline:
                self._chunks += [lines, newline]
                self._print_pending()
            if remainder:
                self._chunks.append(remainder)

    def _print_prompt(self) -> None:
        text = "".join(self._chunks)
        end = redaction.find_incomplete_value(text)
        self._chunks = [text[:end]]
        self._print_pending()
        self._chunks = [text[end:]]

    def _print_pending(self) -> None:
        text, self._chunks = "".join(self._chunks), []
        if text:
            console.write_stderr(redaction.redact_message(text))
