"""Closes a journal: finishes or undoes its operations, by what has become of the release."""

from collections.abc import Callable
from functools import partial

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import UnavailableError
from postrender.deploy.events import SecondaryFailure
from postrender.deploy.journal import Journal, Outcome
from postrender.deploy.lock import LockLostError, ReleaseLock
from postrender.deploy.undo import undo_retaining_pvcs
from postrender.errors import Error
from postrender.helm.history import History
from postrender.operations.base import JournaledOperation, ReleaseClients, Takeover
from postrender.preflight.dry_run import resolve_ref

type _Action = Callable[[JournaledOperation], None]


class Recovery:
    """Acts on `journal` through `clients`, and saves each step of progress in `lock`."""

    def __init__(self, journal: Journal, clients: ReleaseClients, lock: ReleaseLock | None) -> None:
        self._journal = journal
        self._clients = clients
        self._lock = lock

    def finish_operations(self) -> None:
        """Finish the operations of a run that has succeeded."""
        self._drain(lambda operation: operation.finish(self._clients), is_last_attempt=False)

    def recover(self, *, is_last_attempt: bool, force_undo: bool = False) -> None:
        """End the run's pending revision, and finish or undo its operations.

        `force_undo` undoes them even after a success. With `is_last_attempt`, an operation that is
        refused is dropped; otherwise the next run retries it. More attempts would block every run.
        """
        self._save()  # which proves that the lock is still held
        clients, journal = self._clients, self._journal
        history = clients.storage.read_history()
        own = journal.select_own_revisions(history, clients.storage)
        outcome = journal.classify_outcome(
            history, own, self._lock.created_at if self._lock else ""
        )
        for entry in (entry for entry in own if entry.status.is_pending):
            self._attempt(partial(clients.storage.mark_failed, entry.number))
        if outcome in (Outcome.OVERTAKEN, Outcome.REPLACED):
            takeover = self._describe_takeover(
                history, is_same_release=outcome is Outcome.OVERTAKEN
            )
            self._drain(lambda each: each.recover_from_takeover(clients, takeover), is_last_attempt)
        elif outcome is Outcome.FAILED or force_undo:
            self._drain(lambda each: undo_retaining_pvcs(each, clients), is_last_attempt)
        else:
            self._drain(lambda each: each.finish(clients), is_last_attempt)

    def _describe_takeover(self, history: History, *, is_same_release: bool) -> Takeover:
        clients, number = self._clients, history.upgrade_base
        if not (is_same_release and number and self._journal.operations):
            return Takeover(is_same_release, frozenset())
        reader = CachedClusterReader(clients.cluster)
        resources = clients.storage.read_revision(number).stream.iter_resources()
        refs = (resolve_ref(resource, reader, clients.release) for resource in resources)
        return Takeover(is_same_release, frozenset(ref.identity for ref in refs if ref))

    def _drain(self, action: _Action, is_last_attempt: bool) -> None:
        operations = self._journal.operations
        for index in reversed(range(len(operations))):
            if self._attempt(partial(action, operations[index])) or is_last_attempt:
                del operations[index]
                self._save()
        if not operations:
            self._journal.helm_run_count = 0

    def _attempt(self, action: Callable[[], None]) -> bool:
        """Emit a refusal and continue. After an outage or the loss of the lock, nothing can."""
        try:
            action()
        except UnavailableError, LockLostError:
            raise
        except Error as error:
            self._clients.emit(SecondaryFailure(error))
            return False
        return True

    def _save(self) -> None:
        if self._lock:
            self._lock.save(self._journal)
