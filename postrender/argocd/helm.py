"""Runs Helm so that neither its environment nor its errors contain the sidecar's secrets."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from postrender.argocd.helm_errors import summarize_helm_error
from postrender.argocd.repository import Repository
from postrender.errors import Error
from postrender.helm.executable import find_helm_executable

_INHERITED_VARIABLE = re.compile(r"PATH|SSL_CERT_(FILE|DIR)|(?i:(HTTPS?|NO)_PROXY)")
# Collecting garbage half as often saves a fifth of the time of the two renders.
_GO_SETTINGS = {"GOGC": "200"}


class MissingDependencyError(Error):
    """A dependency of the chart is not in its charts/ directory."""


class Invocation(NamedTuple):
    """The arguments of one Helm process, and the variables that are added to its environment."""

    arguments: Sequence[str]
    variables: dict[str, str]


class IsolatedHelm:
    """Helm for a chart in `repository`, with `temporary_directory` as its home directory."""

    def __init__(self, repository: Repository, temporary_directory: str) -> None:
        self._repository = repository
        self._directory = temporary_directory
        inherited = {
            name: value for name, value in os.environ.items() if _INHERITED_VARIABLE.fullmatch(name)
        }
        # The root filesystem is read-only, and Applications must not share a cache or credentials.
        private = {"HOME": temporary_directory, "TMPDIR": temporary_directory}
        self._environment = inherited | private | _GO_SETTINGS

    def write_file(self, name: str, content: bytes) -> str:
        """Write `content` to a new temporary file with the base name `name`. Return its path."""
        path = os.path.join(tempfile.mkdtemp(dir=self._directory), name)
        with open(path, "wb") as file:
            file.write(content)
        return path

    def run(self, *arguments: str) -> bytes:
        """Run Helm with `arguments`, and return its stdout."""
        return self.run_concurrently(Invocation(arguments, {}))[0]

    def run_concurrently(self, *invocations: Invocation) -> list[bytes]:
        """Run `invocations`, and return the stdout of each. If one fails, kill the others."""
        with ExitStack() as stack:
            processes = []
            for arguments, variables in invocations:
                process = subprocess.Popen(
                    [find_helm_executable(), *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    env=self._environment | variables,
                )
                processes.append((stack.enter_context(process), arguments[0]))
                stack.callback(process.kill)
            return [self._read_output(process, verb) for process, verb in processes]

    def _read_output(self, process: subprocess.Popen[bytes], verb: str) -> bytes:
        stdout, stderr = process.communicate()
        if process.returncode:
            message = stderr.decode(errors="replace")
            error_type = MissingDependencyError if ", but missing in charts" in message else Error
            summary = summarize_helm_error(message, self._repository)
            raise error_type(f"helm {verb} failed: {summary}")
        return stdout
