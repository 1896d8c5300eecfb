"""A process that kills another at a deadline, even if the parent of both is stopped or dead.

It runs as a script, with the process ID and the first deadline as its arguments. Each line on its
stdin is a new deadline, or `DISMISSAL`. Its exit code is 1 if it had to kill the process.
"""

import os
import select
import signal
import sys
import time

DISMISSAL = b"dismissed"

_POLL_SECONDS = 0.05
# Both count the time during which the machine is suspended, and are the same in every process.
_CLOCK = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC


def read_clock() -> float:
    """Return the current time in seconds, on the clock of the deadlines."""
    return time.clock_gettime(_CLOCK)


def _watch_process(pid: int, deadline: float) -> int:
    while read_clock() < deadline:
        if not select.select([0], [], [], _POLL_SECONDS)[0] or read_clock() >= deadline:
            continue
        if not (lines := os.read(0, select.PIPE_BUF * 16).split()):
            return _terminate_orphan(pid, deadline)
        if lines[-1] == DISMISSAL:
            return 0
        deadline = float(lines[-1])
    os.kill(pid, signal.SIGKILL)
    return 1


def _terminate_orphan(pid: int, deadline: float) -> int:
    """SIGTERM lets Helm record its failure, but does not stop all of its writes."""
    os.kill(pid, signal.SIGTERM)
    while read_clock() < deadline:
        time.sleep(_POLL_SECONDS)
        os.kill(pid, 0)
    os.kill(pid, signal.SIGKILL)
    return 1


if __name__ == "__main__":
    try:
        sys.exit(_watch_process(int(sys.argv[1]), float(sys.argv[2])))
    except ProcessLookupError:
        sys.exit(0)
