"""Polling the cluster, with progress events."""

import time
from collections.abc import Callable

from postrender.errors import Error
from postrender.operations.base import ReleaseClients
from postrender.operations.events import EventSink, StillWaiting

_MIN_POLL_SECONDS, _MAX_POLL_SECONDS = 0.02, 1.0
_MIN_CONTROLLER_TIMEOUT = 60
_NEW_STATE_REPORT_SECONDS = 1
_SAME_STATE_REPORT_SECONDS = 15


def wait_until_done(
    get_pending: Callable[[], str], timeout: float, remedy: str, emit: EventSink
) -> None:
    """Call `get_pending` with exponential backoff until it returns an empty string.

    Its result describes what is still awaited, and goes to `emit` at intervals. After `timeout`
    seconds, raise an `Error` that ends with `remedy`.
    """
    start, delay = time.monotonic(), _MIN_POLL_SECONDS
    reported, reported_at = "", 0.0
    while awaited := get_pending():
        elapsed = time.monotonic() - start
        if elapsed >= timeout:
            raise Error(f"timed out after {timeout:g}s waiting for {awaited}; {remedy}")
        interval = _SAME_STATE_REPORT_SECONDS if awaited == reported else _NEW_STATE_REPORT_SECONDS
        if elapsed - reported_at >= interval:
            emit(StillWaiting(awaited, elapsed, timeout))
            reported, reported_at = awaited, elapsed
        time.sleep(delay)
        delay = min(delay * 2, _MAX_POLL_SECONDS)


def wait_for_controller(
    clients: ReleaseClients, get_pending: Callable[[], str], remedy: str, grace_seconds: int = 0
) -> None:
    """Call `wait_until_done` with `get_pending` and `remedy`, for work of Kubernetes' own.

    A short --timeout in `clients` is meant for Helm's pods, and must not abort such a wait.
    `grace_seconds` extends the timeout.
    """
    timeout = max(clients.timeout, _MIN_CONTROLLER_TIMEOUT) + grace_seconds
    wait_until_done(get_pending, timeout, remedy, clients.emit)
