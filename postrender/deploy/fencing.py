"""Stops every write of a run, its Helm's too, before another run can take the release lock."""

import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast, override

from postrender.cluster.interface import ApiResource, ApiResult, Cluster, WriteRequest
from postrender.deploy.events import HelmKilled
from postrender.deploy.lock import ReleaseLock
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.operations.events import EventSink
from postrender.system import watchdog
from postrender.system.concurrency import run_in_background

_TICK_SECONDS = 0.1


class FencedCluster(Cluster):
    """Reads as `cluster` does, and writes only while the lease of `lock` is fresh."""

    def __init__(self, cluster: Cluster, lock: ReleaseLock) -> None:
        self._cluster = cluster
        self._lock = lock

    @override
    def list_api_versions(self) -> list[str]:
        return self._cluster.list_api_versions()

    @override
    def get_api_resources(self, api_version: str) -> dict[str, ApiResource]:
        return self._cluster.get_api_resources(api_version)

    @override
    def reset_discovery(self) -> None:
        self._cluster.reset_discovery()

    @override
    def get[View: ApiObject](self, ref: ObjectRef[View]) -> View | None:
        return self._cluster.get(ref)

    @override
    def list_objects[View: ApiObject](
        self,
        collection: ObjectRef[View],
        *,
        labels: str = "",
        metadata_only: bool = False,
        limit: int = 0,
    ) -> list[View]:
        return self._cluster.list_objects(
            collection, labels=labels, metadata_only=metadata_only, limit=limit
        )

    @override
    def write(
        self,
        request: WriteRequest,
        /,
        *,
        dry_run: bool = False,
        before_attempt: Callable[[], None] | None = None,
    ) -> ApiResult:
        def check_lease() -> None:
            if not dry_run:
                self._lock.ensure_fresh_lease()
            if before_attempt:
                before_attempt()

        return self._cluster.write(request, dry_run=dry_run, before_attempt=check_lease)


@contextmanager
def fence_process(
    lock: ReleaseLock, emit: EventSink, helm: subprocess.Popen[bytes]
) -> Iterator[None]:
    """Let the process `helm` run only while the lease of `lock` is fresh.

    If renewals fail, Helm is paused until one succeeds. If this process stops responding, a
    watchdog in another session kills Helm before the lease expires, and `emit` is told.
    """
    guard = subprocess.Popen(
        [sys.executable, "-I", "-S", watchdog.__file__, str(helm.pid), str(lock.kill_deadline)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,  # Ctrl-Z must not stop it
    )
    deadlines, stopped = cast("IO[bytes]", guard.stdin), threading.Event()

    def supervise_helm() -> None:
        is_paused = False
        while not stopped.wait(_TICK_SECONDS):
            if not lock.has_fresh_lease:
                helm.send_signal(signal.SIGKILL if lock.is_lost else signal.SIGSTOP)
                is_paused = True
            elif is_paused:
                helm.send_signal(signal.SIGCONT)
                is_paused = False
            with suppress(BrokenPipeError):
                deadlines.write(b"%f\n" % lock.kill_deadline)

    wait_for_supervisor = run_in_background(supervise_helm)
    try:
        with lock.call_on_loss(helm.kill):
            yield
    finally:
        stopped.set()
        wait_for_supervisor()
        guard.communicate(watchdog.DISMISSAL + b"\n")
        if guard.returncode:
            emit(HelmKilled())
