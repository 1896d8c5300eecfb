"""Subprocess helpers for running Helm and kubectl."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from postrender.errors import Error

# `read` fails only if stdin closes without a line, which means that the parent process has died.
_WATCHDOG_SCRIPT = 'read _ || { kill "$1"; [ -z "$2" ] || rm -rf "$2"; }'


def find_program(name: str) -> str:
    """Return the path of the executable `name`. Raise an Error if it is not on PATH."""
    if not (path := shutil.which(name)):
        raise Error(f"{name} is not on PATH; install it")
    return path


def run_process(
    *command: str, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run `command` in `environment` with no stdin, and capture its stdout and stderr."""
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)


def capture_output(*command: str, environment: Mapping[str, str] | None = None) -> bytes:
    """Run `command` in `environment` and return its stdout. Raise an Error if it fails."""
    result = run_process(*command, environment=environment)
    if result.returncode:
        name = " ".join([os.path.basename(command[0]), *command[1:2]])
        raise Error(f"`{name}` failed: {extract_error_message(result.stderr)}")
    return result.stdout


def extract_error_message(stderr: bytes) -> str:
    """Return the first line of `stderr` that starts with `error:`, or else its last line.

    Helm and kubectl may print a stack trace or a hint after the error.
    """
    lines = stderr.decode(errors="replace").strip().splitlines() or [""]
    return next((line for line in lines if line.lower().startswith("error:")), lines[-1])


@contextmanager
def kill_on_parent_exit(process: subprocess.Popen[bytes], directory: str = "") -> Iterator[None]:
    """Kill `process` and remove `directory` if this process dies in the block, even by SIGKILL."""
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG_SCRIPT, "storagegen-watchdog", str(process.pid), directory],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        watchdog.communicate(b"\n")
