"""Helpers that run programs as subprocesses and write their input files."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.support.tools import ROOT

LAUNCHER = ROOT / "bin" / "storagegen"
EXAMPLES = ROOT / "examples"


def build_environment(changes=None):
    """Return this process's environment with `changes` applied. None unsets a variable."""
    merged = {**os.environ, **(changes or {})}
    return {name: str(value) for name, value in merged.items() if value is not None}


def run_command(*command, stdin="", env=None, code=0, **options):
    """Run `command` with `stdin` and the extra variables `env`, and return the decoded result.

    Assert that it prints no traceback, and that it exits with `code` unless that is None. `options`
    are passed to `subprocess.run`.
    """
    result = subprocess.run(
        [str(argument) for argument in command],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env=build_environment(env),
        timeout=300,
        **options,
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert code in (None, result.returncode), result.stdout[-2000:] + result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def run_storagegen(*arguments, **options):
    """Run the launcher with `arguments`. `options` are those of `run_command`."""
    return run_command(LAUNCHER, *arguments, **options)


def write_files(directory, files):
    """Write `files`, a map of relative path to content, into `directory`, and return it."""
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def write_chart(directory, *documents, files=None):
    """Write a chart with the templates `documents` and extra `files` into `directory`."""
    chart = {
        "Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}\n",
        "templates/all.yaml": "---\n".join(documents),
    }
    return write_files(directory, chart | (files or {}))


def commit_all(directory):
    """Initialize a Git repository in `directory`, commit all of its files, and return it."""
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    run_command("git", "init", "--quiet", "--initial-branch=main", directory)
    run_command("git", "-C", directory, "add", "--all")
    run_command(
        "git", "-C", directory, *identity, "commit", "--quiet", "--no-gpg-sign", "--message=test"
    )
    return directory


def copy_project(directory):
    """Copy the files that Git does not ignore, uncommitted ones included, into `directory`."""
    listing = run_command(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in filter(None, listing.stdout.split("\0")):
        if os.path.lexists(ROOT / name):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name, follow_symlinks=False)
    return directory


def allocate_ports(count):
    """Return `count` distinct free loopback ports."""
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


@contextmanager
def run_in_background(*command, log, env=None, **options):
    """Start `command` with its output in the file `log`, yield the process, and kill it on exit."""
    with open(log, "wb") as output:
        process = subprocess.Popen(
            [str(argument) for argument in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=build_environment(env),
            **options,
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition, seconds=90):
    """Poll `condition` and return its first truthy result. Fail after `seconds`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {seconds}s"
        time.sleep(0.1)
    return result
