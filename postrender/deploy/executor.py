"""Executes a plan. It alone owns the lock, the journal, and what happens after a failure."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Protocol

from postrender.cluster.interface import UnavailableError
from postrender.deploy.events import OperationStarted, RecoveryStarted, SecondaryFailure
from postrender.deploy.journal import Journal
from postrender.deploy.lock import LockLostError, ReleaseLock
from postrender.deploy.recovery import Recovery
from postrender.errors import Error
from postrender.helm.history import History
from postrender.helm.process import HelmError
from postrender.operations.base import JournaledOperation, Operation, ReleaseClients
from postrender.operations.helm_runner import HelmRunner
from postrender.operations.run_helm import RunHelm
from postrender.system.concurrency import run_in_background

_POLL_SECONDS = 0.5


class FailurePolicy(Protocol):
    """What follows once a run has failed and its operations are undone."""

    @property
    def rolls_back(self) -> bool:
        """Whether the run is atomic."""

    def plan_cleanup(self) -> Sequence[Operation]:
        """Return the operations that remove what the failed revision created, if any."""

    def plan_rollback(self) -> Sequence[Operation]:
        """Return the operations that restore the release."""


def validate_operations(operations: Sequence[Operation], clients: ReleaseClients) -> None:
    """Dry-run all of `operations` through `clients`, and raise an `Error` at the first refusal."""
    try:
        stores_revision = any(
            isinstance(each, RunHelm) and each.invocation.command.verb != "uninstall"
            for each in operations
        )
        # Only for an existing namespace: the server cannot tell what a new one will admit.
        if stores_revision and operations[0].prepares_for_helm:
            clients.storage.check_writable()
        for operation in operations:
            operation.validate(clients)
    except HelmError:
        raise HelmError("Helm's dry run failed; nothing was changed") from None
    except Error as error:
        raise Error(f"{error}; nothing was changed") from None


class Executor:
    def __init__(self, clients: ReleaseClients, lock: ReleaseLock | None) -> None:
        """Without a `lock`, as when Helm generates the release name, the journal is not stored."""
        self._clients = clients
        self._lock = lock
        self._run_id = lock.run_id if lock else ""
        self._journal = Journal(self._run_id)

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Hold the release lock, after recovering from any run that was interrupted with it."""
        try:
            self._acquire_lock()
            yield
        finally:
            if self._lock:
                self._lock.release(keep_journal=not self._journal.is_empty)

    def execute(
        self,
        operations: Sequence[Operation],
        history: History,
        helm: HelmRunner,
        failure_policy: FailurePolicy | None = None,
    ) -> None:
        """Validate and execute `operations` on a release with `history`, running Helm by `helm`.

        After a failure the operations are undone, and `failure_policy` is followed.
        """
        clients = replace(self._clients, helm=helm)
        validate_operations(operations, clients)
        if clients.storage.read_history() != history:
            raise Error(
                f"another client has changed {clients.release} since the plan was made; "
                "nothing was changed by this run"
            )
        self._journal = Journal.start(self._run_id, history)
        is_last_helm_run = False
        try:
            for number, operation in enumerate(operations, 1):
                remaining = operations[number:]
                self._record(operation)
                clients.emit(OperationStarted(operation, number, len(operations)))
                is_last_helm_run = not any(isinstance(later, RunHelm) for later in remaining)
                is_helm = isinstance(operation, RunHelm)
                with self._poll_during_helm(remaining) if is_helm else nullcontext():
                    operation.execute(clients)
        except LockLostError:
            raise
        except BaseException as failure:
            with _ignore_signals():
                self._handle_failure(
                    failure_policy, isinstance(failure, HelmError) and is_last_helm_run
                )
            raise
        with _ignore_signals():
            self._recovery.finish_operations()
        if not self._journal.is_empty:
            raise Error("Helm has deployed the release, but a step is unfinished; run this again")

    @property
    def _recovery(self) -> Recovery:
        return Recovery(self._journal, self._clients, self._lock)

    def _acquire_lock(self) -> None:
        inherited = self._lock.acquire() if self._lock else None
        if inherited and not inherited.is_empty:
            self._clients.emit(RecoveryStarted())
            self._journal = inherited
            self._recovery.recover(is_last_attempt=True)

    def _record(self, operation: Operation) -> None:
        if not isinstance(operation, JournaledOperation | RunHelm):
            return
        if self._lock and not self._lock.is_held:
            journal = self._journal
            self._acquire_lock()  # an earlier operation may have created the namespace
            self._journal = journal
            if isinstance(operation, JournaledOperation) and not self._lock.is_held:
                reason = self._lock.acquire_error
                raise Error(f"cannot store a journal, which is needed to {operation}: {reason}")
        # The journal changes only once it is stored, so a failure to store it blocks no undo.
        if isinstance(operation, JournaledOperation):
            updated = replace(self._journal, operations=[*self._journal.operations, operation])
        else:
            verb, count = operation.invocation.command.verb, self._journal.helm_run_count + 1
            updated = replace(self._journal, helm_verb=verb, helm_run_count=count)
        self._commit(updated)

    def _record_progress(self) -> None:
        operations = [each.record_progress(self._clients) for each in self._journal.operations]
        if operations != self._journal.operations:
            self._commit(replace(self._journal, operations=operations))

    def _commit(self, journal: Journal) -> None:
        if self._lock:
            self._lock.save(journal)
        self._journal = journal

    @contextmanager
    def _poll_during_helm(self, later: Sequence[Operation]) -> Iterator[None]:
        stopped = threading.Event()

        def poll_until_stopped() -> None:
            polls: list[Callable[[], None]] = [
                self._record_progress,
                *(partial(each.poll_during_helm, self._clients) for each in later),
            ]
            while not stopped.wait(_POLL_SECONDS):
                for poll in polls:
                    with suppress(Error):  # it is raised again after Helm, if it persists
                        poll()

        wait_for_poller = run_in_background(poll_until_stopped)
        try:
            yield
        finally:
            stopped.set()
            wait_for_poller()

    def _handle_failure(self, policy: FailurePolicy | None, has_last_helm_failed: bool) -> None:
        """The first failure is the command's result, so errors here are only emitted."""
        storage = self._clients.storage
        with self._emit_errors():
            history = storage.read_history()
            own = self._journal.select_own_revisions(history, storage)
            is_latest_own = bool(own and own[-1].number == history.latest)
            is_deployed = history.deployed == history.latest
            # Helm also fails after a successful deploy, for example if its stdout is closed.
            if not is_latest_own or (has_last_helm_failed and is_deployed):
                policy = None
            rolls_back = bool(policy and policy.rolls_back)
            if is_latest_own:
                with suppress(Error):  # without it, the undo leaves the new workload running
                    self._record_progress()
            self._recovery.recover(force_undo=rolls_back, is_last_attempt=rolls_back)
            if policy and not is_deployed and self._journal.is_empty:
                with self._emit_errors():
                    self._execute_after_failure(policy.plan_cleanup())
            if policy and rolls_back:
                self._execute_after_failure(policy.plan_rollback())

    def _execute_after_failure(self, operations: Sequence[Operation]) -> None:
        if operations:
            self.execute(operations, self._clients.storage.read_history(), self._clients.helm)

    @contextmanager
    def _emit_errors(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            is_outage = isinstance(error, UnavailableError)
            self._clients.emit(SecondaryFailure(error, is_journal_kept=is_outage))


@contextmanager
def _ignore_signals() -> Iterator[None]:
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = [signal.signal(number, signal.SIG_IGN) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
