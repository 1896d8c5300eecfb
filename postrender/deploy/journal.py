"""The record of what a run has begun, and of the release that it applies to."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Self

from postrender.errors import Error
from postrender.helm.history import History, HistoryEntry, RevisionStatus
from postrender.helm.storage import ReleaseStorage
from postrender.operations.amend_revision import AmendRevision
from postrender.operations.base import JournaledOperation
from postrender.operations.keep_object import KeepObject
from postrender.operations.patch_fields import PatchFields
from postrender.operations.recreate_object import RecreateObject
from postrender.operations.replace_stateful_set import ReplaceStatefulSet
from postrender.operations.restart_workload import RestartWorkload
from postrender.operations.retain_pvcs import DetachPvcs, ScaleDownStatefulSet
from postrender.yaml_io.data import Data

# Journals live in clusters. A change to a key needs a new version, and the old one must still load.
_FORMAT_VERSION = 2
_OPERATION_TYPES: dict[str, type[JournaledOperation]] = {
    operation_type.journal_name: operation_type
    for operation_type in (
        AmendRevision,
        DetachPvcs,
        KeepObject,
        PatchFields,
        RecreateObject,
        ReplaceStatefulSet,
        RestartWorkload,
        ScaleDownStatefulSet,
    )
}


class Outcome(Enum):
    """What has become of the release since a journal was started."""

    SUCCEEDED = auto()  # the run's own revision is deployed
    FAILED = auto()
    OVERTAKEN = auto()  # another client has added a revision, or has uninstalled the release
    REPLACED = auto()  # the release's records are gone; a release of that name is another one


@dataclass
class Journal:
    run_id: str
    initial_revision: int = 0  # the latest one before the run
    initial_uid: str = ""  # of that revision's record; format 1 has none
    was_installed: bool = False
    helm_verb: str = ""  # format 1 has none
    helm_run_count: int = 0
    operations: list[JournaledOperation] = field(default_factory=list)

    @classmethod
    def start(cls, run_id: str, history: History) -> Self:
        """Return the empty journal of the run `run_id`, for a release with `history`."""
        uid = history.entries[-1].uid if history.entries else ""
        return cls(run_id, history.latest, uid, history.is_installed)

    @property
    def is_empty(self) -> bool:
        return not (self.helm_run_count or self.operations)

    def select_own_revisions(self, history: History, storage: ReleaseStorage) -> list[HistoryEntry]:
        """Return the entries of `history` that this run's Helm created in `storage`.

        The number counts as well as the label, because a later upgrade inherits the label.
        """
        initial = history.find_entry(self.initial_revision)
        if initial and self.initial_uid not in ("", initial.uid):
            return []
        return [
            entry
            for entry in history.entries
            if 0 < entry.number - self.initial_revision <= self.helm_run_count
            and (entry.run_id in (self.run_id, None) or self._is_own_rollback(entry, storage))
        ]

    def classify_outcome(
        self, history: History, own: list[HistoryEntry], lock_created_at: str
    ) -> Outcome:
        """Return the outcome that `history` shows, given the run's `own` revisions in it.

        `lock_created_at` identifies the release for a journal that has no `initial_uid`.
        """
        if initial := history.find_entry(self.initial_revision):
            is_same_release = (
                initial.uid == self.initial_uid
                if self.initial_uid
                else initial.created_at <= lock_created_at
            )
        else:  # --history-max may have pruned it
            is_same_release = bool(own) or not self.initial_revision
        if not is_same_release:
            return Outcome.REPLACED
        has_foreign = any(
            each.number > self.initial_revision and each not in own for each in history.entries
        )
        if has_foreign or (not history.is_installed and (self.was_installed or own)):
            return Outcome.OVERTAKEN
        is_deployed = any(entry.status is RevisionStatus.DEPLOYED for entry in own)
        return Outcome.SUCCEEDED if is_deployed else Outcome.FAILED

    def to_json(self, steps: list[Data]) -> Data:
        """Return the stored form, in which `steps` stand for the operations."""
        return {
            "format": _FORMAT_VERSION,
            "run": self.run_id,
            "revision": self.initial_revision,
            "revision_uid": self.initial_uid,
            "installed": self.was_installed,
            "helm_verb": self.helm_verb,
            "helm_runs": self.helm_run_count,
            "steps": steps,
        }

    @classmethod
    def from_json(cls, record: Data) -> Self:
        """Return the journal that `record` stores in any format, without its operations."""
        if record["format"] > _FORMAT_VERSION:
            raise Error(
                f"the journal has format {record['format']}, so a newer storagegen left work "
                "unfinished; run that version again"
            )
        return cls(
            record["run"],
            record["revision"],
            record.get("revision_uid", ""),
            record.get("installed", record["revision"] > 0),
            record.get("helm_verb", ""),
            record["helm_runs"],
        )

    def _is_own_rollback(self, entry: HistoryEntry, storage: ReleaseStorage) -> bool:
        """A rollback cannot be given our label, so its status and description have to tell."""
        if self.helm_verb not in ("rollback", ""):
            return False
        if entry.status.is_pending:
            return entry.status is RevisionStatus.PENDING_ROLLBACK
        description = storage.read_revision(entry.number).description
        if entry.status is RevisionStatus.FAILED:
            return not description.startswith("Upgrade")
        return description.startswith("Rollback to")


def serialize_operation(operation: JournaledOperation) -> Data:
    """Return the journal record of `operation`."""
    return {"step": operation.journal_name, **operation.to_json()}


def deserialize_operation(record: Data) -> JournaledOperation:
    """Return the operation that `serialize_operation` stored as `record`."""
    return _OPERATION_TYPES[record["step"]].from_json(record)
