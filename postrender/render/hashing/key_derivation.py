"""PBKDF2 on worker threads, concurrent with parsing. `concurrent.futures` is too slow to import."""

import hashlib
import os
from collections import deque
lazy from threading import Thread

type DerivationJob = tuple[bytes, bytes]  # password and salt

_ITERATIONS = 10_000
_MIN_JOBS_FOR_WORKER = 3  # a shorter queue does not repay the start of a thread
_MAX_WORKERS = min((os.cpu_count() or 1) - 1, 7)


class KeyDerivationPool:
    """A job queue that starts worker threads on demand."""

    def __init__(self) -> None:
        self._queue: deque[DerivationJob] = deque()
        self._workers: list[Thread] = []
        self._results: dict[DerivationJob, bytes] = {}

    def submit(self, job: DerivationJob) -> None:
        """Queue `job`, and start a worker if the queue is long enough."""
        self._queue.append(job)
        self._workers = [worker for worker in self._workers if worker.is_alive()]
        if len(self._queue) >= _MIN_JOBS_FOR_WORKER and len(self._workers) < _MAX_WORKERS:
            self._workers.append(worker := Thread(target=self._drain_queue, daemon=True))
            worker.start()

    def get_result(self, job: DerivationJob) -> bytes:
        """Return the key for the submitted `job`, running queued jobs on this thread if needed."""
        if job not in self._results:
            self._drain_queue()
            for worker in self._workers:
                worker.join()
        return self._results[job]

    def _drain_queue(self) -> None:
        while True:
            try:
                job = self._queue.popleft()
            except IndexError:
                return
            self._results[job] = hashlib.pbkdf2_hmac("sha256", *job, _ITERATIONS)
