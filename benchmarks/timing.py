"""Times whole processes in interleaved rounds."""

import statistics
import subprocess
import sys
from typing import NamedTuple

from tests.support.process import build_environment

# The config of every benchmark that names no other: classes, hashes and placement.
BENCHMARK_CONFIG = """
aws: {}
configHash: {salt: sixteen-characters}
controlPlane: [{match: {kind: Deployment}, optional: true}]
"""

# A child's peak memory starts at its parent's, so a small intermediate process spawns the command.
# Its output goes to a pipe, as under Helm: yq treats /dev/null as a terminal, and adds colors.
_TIMER_SCRIPT = """
import os, sys, time
reader, writer = os.pipe()
start = time.perf_counter()
file_actions = [(os.POSIX_SPAWN_DUP2, writer, 1)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=file_actions)
os.close(writer)
output = open(reader, "rb").read()
_, status, usage = os.wait4(child, 0)
seconds, unit = time.perf_counter() - start, 1 if sys.platform == "darwin" else 1024
sys.stdout.buffer.write(b"%f %d\\n" % (seconds, usage.ru_maxrss * unit) + output)
sys.exit(bool(status))
"""


class Command(NamedTuple):
    """A process to time. `stdin` is the path of its input file."""

    arguments: list
    stdin: str = "/dev/null"
    env: dict | None = None
    cwd: str | None = None


class Timing(NamedTuple):
    """The measurements of one command."""

    durations: list  # in seconds, one per round
    peak_megabytes: float
    output: bytes  # of the last round

    def __str__(self):
        return f"{statistics.median(self.durations) * 1000:,.0f} ms"

    def format_ratio(self, reference, precision=1):
        """Format this timing as a multiple of `reference`, with `precision` decimal places.

        For interleaved runs it is the median of the per-round ratios, which cancels load drift.
        """
        if len(self.durations) == len(reference.durations):
            pairs = zip(self.durations, reference.durations, strict=True)
            ratio = statistics.median(duration / divisor for duration, divisor in pairs)
        else:
            ratio = statistics.median(self.durations) / statistics.median(reference.durations)
        return f"{ratio:.{precision}f}x"


def time_interleaved(*commands, rounds, warm_up=True):
    """Run all `commands` once in each of `rounds`, and return a Timing for each command.

    `warm_up` adds a first round that is not counted.
    """
    results = [[_time_command(command) for command in commands] for _ in range(warm_up + rounds)]
    timings = []
    for runs in zip(*results[warm_up:], strict=True):
        durations, peak_sizes, outputs = zip(*runs, strict=True)
        timings.append(Timing(list(durations), max(peak_sizes) / 1e6, outputs[-1]))
    return timings


def _time_command(command):
    """Run `command`, and return its duration in seconds, its peak RSS in bytes and its stdout."""
    with open(command.stdin, "rb") as stdin:
        result = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _TIMER_SCRIPT, *map(str, command.arguments)],
            stdin=stdin,
            capture_output=True,
            env=build_environment(command.env),
            cwd=command.cwd,
        )
    if result.returncode:
        sys.exit(f"{command.arguments} failed:\n{result.stderr.decode()}")
    measurements, _, output = result.stdout.partition(b"\n")
    return *map(float, measurements.split()), output
