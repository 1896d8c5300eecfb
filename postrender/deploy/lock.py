"""The release lock: an object beside Helm's records, which also stores the journal.

Its holder rewrites it continually. No clocks are compared: a lease has expired if the lock stays
unchanged for the lease's duration. The holder stops writing well before that; see `fencing`.
"""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from postrender.cluster.interface import (
    ApiResult,
    ForbiddenError,
    StatusReason,
    UnavailableError,
    WriteRequest,
)
from postrender.deploy.events import LockContended, SecondaryFailure
from postrender.deploy.journal import Journal
from postrender.deploy.journal_store import JournalStore, get_payload_path
from postrender.errors import Error
from postrender.helm.release import Release
from postrender.kubernetes.kinds import NAMESPACES
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.operations.base import ReleaseClients
from postrender.system.watchdog import read_clock

_RUN_ANNOTATION = "storagegen/run"
_HOST_ANNOTATION = "storagegen/host"
_LEASE_ANNOTATION = "storagegen/lease-seconds"
_RENEWALS_ANNOTATION = "storagegen/renewals"
_RENEWALS_PER_LEASE = 10
_MAX_POLL_SECONDS = 0.5
_FRESH_FRACTION = 0.5  # of the lease; a write that is sent by then has the rest in which to arrive
_KILL_FRACTION = 0.9


class LockLostError(Error):
    """Another run holds the lock now, and with it the duty to undo this run's operations."""


def get_lock_ref(release: Release, storage_kind: ObjectRef) -> ObjectRef:
    """Return the lock of `release`, whose records Helm stores as `storage_kind`."""
    return storage_kind.with_namespace(release.namespace).with_name(
        f"storagegen.lock.{release.name}"
    )


class ReleaseLock:
    def __init__(
        self,
        clients: ReleaseClients,
        ref: ObjectRef,
        run_id: str,
        lease_seconds: float,
        on_loss: Callable[[], None],
    ) -> None:
        """`on_loss` is called from the renewal thread if another run takes the lock `ref`."""
        self.run_id = run_id
        self.is_lost = False
        self.acquire_error = ""  # why this identity could not create the lock
        self._cluster = clients.cluster
        self._emit = clients.emit
        self._ref = ref
        self._lease_seconds = lease_seconds
        self._loss_callbacks = [on_loss]
        self._stored: ApiObject | None = None
        self._store = JournalStore(clients.cluster, run_id)
        self._encoded_journal = self._store.encode(Journal(run_id), None)
        self._renewed_at = self._attempted_at = read_clock()
        self._renewal_count = 0
        self._write_mutex = threading.Lock()
        self._released = threading.Event()

    @property
    def is_held(self) -> bool:
        return self._stored is not None

    @property
    def created_at(self) -> str:
        return self._stored["metadata"]["creationTimestamp"].as_str() if self._stored else ""

    @property
    def has_fresh_lease(self) -> bool:
        """Whether this run may write. A run that could not create the lock always may."""
        is_fresh = read_clock() < self._renewed_at + self._lease_seconds * _FRESH_FRACTION
        return not self.is_lost and (is_fresh or not self.is_held)

    @property
    def kill_deadline(self) -> float:
        """When Helm must be killed unless this process shows that it is still in control of it."""
        if not self.is_held:
            return math.inf
        if self.has_fresh_lease:
            return self._renewed_at + self._lease_seconds * _KILL_FRACTION
        return read_clock() + self._lease_seconds * (
            _KILL_FRACTION - _FRESH_FRACTION
        )  # it is paused

    def ensure_fresh_lease(self) -> None:
        """Renew the lease if it is not fresh. Raise `LockLostError` if that is too late."""
        while not self.has_fresh_lease:
            self._renew()

    @contextmanager
    def call_on_loss(self, callback: Callable[[], None]) -> Iterator[None]:
        """Call `callback`, ahead of `on_loss`, if the lock is lost within the block."""
        self._loss_callbacks.insert(0, callback)
        try:
            yield
        finally:
            self._loss_callbacks.remove(callback)

    def acquire(self) -> Journal | None:
        """Take the lock if this identity may, and return the journal of an interrupted run."""
        result, inherited = self._write(None), None
        if result.reason is StatusReason.ALREADY_EXISTS:
            previous = self._wait_for_lease_expiry()
            self._encoded_journal = previous.root.get_field(get_payload_path(self._ref)).as_str()
            inherited = self._decode_journal(previous)
            result = self._write(previous)
            if result.reason in (StatusReason.STALE, StatusReason.NOT_FOUND):
                raise _make_contention_error(previous)
            result.raise_for_status(f"take over the release lock {self._ref}")
        self.acquire_error = result.message
        if result.ok:
            threading.Thread(target=self._renew_until_released, daemon=True).start()
        return inherited

    def save(self, journal: Journal) -> None:
        """Store `journal`. Raise `LockLostError` if another run has taken the lock."""
        if self.is_held:
            self.ensure_fresh_lease()
            self._encoded_journal = self._store.encode(journal, self._stored)
            self._renew()

    def release(self, *, keep_journal: bool) -> None:
        """Delete the lock or, with `keep_journal`, leave it with an expired lease."""
        self._released.set()
        if self.is_lost or not self._stored:
            return
        with suppress(Error):  # the lease will expire
            if keep_journal:
                self._lease_seconds = 0
                self._renew()
                return
            with self._write_mutex:
                if (live := self._cluster.get(self._ref)) and self._is_own(live):
                    options = {"preconditions": {"resourceVersion": live.resource_version}}
                    self._cluster.write(WriteRequest("delete", self._ref, options))

    def _decode_journal(self, lock: ApiObject) -> Journal:
        try:
            return self._store.decode(lock)
        except ValueError, KeyError, OSError, EOFError:
            raise Error(
                f"{self._ref} holds no readable journal; if no run is in progress, remove it "
                f"with `{self._ref.format_kubectl_command('delete')}`"
            ) from None

    def _wait_for_lease_expiry(self) -> ApiObject:
        if not (observed := self._cluster.get(self._ref)):
            raise Error(
                "another run has just changed this release; nothing was changed by this run"
            )
        if lease_seconds := float(observed.annotations.get(_LEASE_ANNOTATION, 0)):
            self._emit(LockContended(self._ref, _get_host(observed), lease_seconds))
        deadline = time.monotonic() + lease_seconds
        while time.monotonic() < deadline:
            time.sleep(min(lease_seconds / _RENEWALS_PER_LEASE, _MAX_POLL_SECONDS))
            current = self._cluster.get(self._ref)
            if not current or current.annotations != observed.annotations:
                raise _make_contention_error(observed)
        return observed

    def _renew_until_released(self) -> None:
        while not self._released.wait(self._lease_seconds / _RENEWALS_PER_LEASE):
            try:
                self._renew()
            except LockLostError as error:
                if not self._released.is_set():
                    self._emit(SecondaryFailure(error))
                    for callback in list(self._loss_callbacks):
                        callback()
                return
            except Error:
                continue  # the lease is no longer fresh, which pauses all writes

    def _renew(self) -> None:
        with self._write_mutex:
            if not self._stored:
                return
            result = self._write(self._stored)
            is_deleted = result.reason is StatusReason.NOT_FOUND
            if is_deleted and self.has_fresh_lease and self._is_namespace_deleted():
                self._stored = None  # an uninstall can delete the release's own namespace
                return
        if result.reason in (StatusReason.STALE, StatusReason.NOT_FOUND):
            self.is_lost = True
            raise LockLostError(f"another run has taken the release lock {self._ref}; stopping")
        if not result.ok:
            raise UnavailableError(f"cannot write the journal to {self._ref}: {result.message}")

    def _write(self, previous: ApiObject | None) -> ApiResult:
        result = self._send(previous)
        # An earlier write of ours may have been applied although its response was lost.
        if result.reason in (StatusReason.ALREADY_EXISTS, StatusReason.STALE):
            live = self._cluster.get(self._ref)
            if live and self._is_own(live):
                result = self._send(live)
        if result.object:
            self._stored, self._renewed_at = result.object, self._attempted_at
        return result

    def _send(self, previous: ApiObject | None) -> ApiResult:
        self._renewal_count += 1
        metadata = {"name": self._ref.name, "namespace": self._ref.namespace}
        if previous:
            metadata["resourceVersion"] = previous.resource_version
        lock = ApiObject({"apiVersion": "v1", "kind": self._ref.kind, "metadata": metadata})
        lock["metadata"]["annotations"].set(
            {
                _RUN_ANNOTATION: self.run_id,
                _HOST_ANNOTATION: socket.gethostname(),
                _LEASE_ANNOTATION: f"{self._lease_seconds:g}",
                _RENEWALS_ANNOTATION: str(self._renewal_count),
            }
        )
        lock.root.get_field(get_payload_path(self._ref)).set(self._encoded_journal)
        request = WriteRequest("update" if previous else "create", self._ref, lock.data)
        return self._cluster.write(request, before_attempt=self._record_attempt)

    def _record_attempt(self) -> None:
        self._attempted_at = read_clock()

    def _is_namespace_deleted(self) -> bool:
        try:
            namespace = self._cluster.get(NAMESPACES.with_name(self._ref.namespace))
        except ForbiddenError:
            return False
        return not namespace or namespace.is_terminating

    def _is_own(self, lock: ApiObject) -> bool:
        return lock.annotations.get(_RUN_ANNOTATION) == self.run_id


def _get_host(lock: ApiObject) -> str:
    return lock.annotations.get(_HOST_ANNOTATION, "unknown")


def _make_contention_error(lock: ApiObject) -> Error:
    return Error(
        f"a run on host {_get_host(lock)} holds {lock} and is changing this release; "
        "nothing was changed by this run"
    )
