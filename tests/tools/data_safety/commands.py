"""Runs a command with an injected fault, and parses the findings and remedies that it prints."""

import itertools
import re
import shlex
import subprocess
from typing import NamedTuple

from tests.support.findings import parse_executed_steps, parse_findings
from tests.support.gateway import make_status_response
from tests.support.process import build_environment

_COMMAND_TIMEOUT_SECONDS = 180
_ALLOWED_PVC = re.compile(r"--allow[ =]data-loss=PersistentVolumeClaim/([\w-]+)")
_REMEDY_FLAG = re.compile(
    r"--allow data-loss=\w+/[\w-]+|--recreate \w+/[\w-]+"
    r"|--keep-data|--take-ownership|--force-conflicts"
)
_REMEDY_COMMAND = re.compile(r"`(kubectl [^`]*\b(?:annotate|label|patch|scale|delete) [^`]+)`")


class Fault(NamedTuple):
    """`action` is refuse, kill-before or kill-after. `write_number` counts from 1."""

    action: str
    write_number: int

    def __str__(self):
        return f"{self.action} write {self.write_number}"


class Result(NamedTuple):
    """A finished command. `faulted_request` is the request at which a fault was injected."""

    exit_code: int
    output: str
    faulted_request: str = ""

    @property
    def errors(self):
        """The findings of severity `error`."""
        return parse_findings(self.output, severity="error")

    @property
    def outcome(self):
        """One of succeeded, killed, refused and failed."""
        if self.exit_code <= 0:
            return "killed" if self.exit_code else "succeeded"
        # A failed run also prints error findings, if its rollback or its cleanup is refused.
        has_started = parse_executed_steps(self.output) or re.search(r"(?m)^Error: ", self.output)
        is_refusal = self.errors and not has_started and not self.faulted_request
        return "refused" if is_refusal else "failed"

    def list_remedy_flags(self):
        """Return the flags that the error findings suggest, each with its value."""
        return list(dict.fromkeys(_REMEDY_FLAG.findall(self._join_errors())))

    def list_remedy_commands(self):
        """Return the arguments of each kubectl write that the error findings suggest."""
        commands = dict.fromkeys(_REMEDY_COMMAND.findall(self._join_errors()))
        return [shlex.split(command)[1:] for command in commands]

    def _join_errors(self):
        return "\n".join(f"{error.problem}\n{error.remedy}" for error in self.errors)


def parse_allowed_pvcs(arguments):
    """Return the names of the PVCs that `--allow` names in `arguments`."""
    return set(_ALLOWED_PVC.findall(" ".join(arguments)))


def run_with_fault(command, env, directory, gateway, fault=None):
    """Run `command` in `directory` with the variables `env`, and return its `Result`.

    If there is a `fault`, the command's requests go through `gateway`, which injects it.
    """
    write_numbers, faulted_requests = itertools.count(1), []

    def inject_fault(request, forward):
        if "watch=true" in request.url:
            # The gateway does not stream, so a watch delivers its events only when it ends.
            url = re.sub(r"&?timeout(Seconds)?=\w+", "", request.url) + "&timeoutSeconds=1"
            return gateway.cluster.send_request("GET", url)
        # Lock renewals depend on timing, so counting them would make a seed nondeterministic.
        is_counted = request.is_write and "/storagegen.lock." not in request.url
        if not is_counted or next(write_numbers) != fault.write_number:
            return forward()
        faulted_requests.append(f"{request.method} {request.url.partition('?')[0]}")
        response = forward() if fault.action == "kill-after" else make_status_response(403)
        if fault.action != "refuse":
            process.kill()
        return response

    if fault:
        gateway.rule, env = inject_fault, env | gateway.env
    with subprocess.Popen(
        command,
        cwd=directory,
        env=build_environment(env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            # The pipe stays open until the children of a killed process have exited too.
            output, _ = process.communicate(timeout=_COMMAND_TIMEOUT_SECONDS)
        finally:
            process.kill()
            gateway.reset()
    return Result(process.returncode, output, "".join(faulted_requests))
