"""Typed views of a release's history and of Helm's record of one revision."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self, override

from postrender.helm.getter_values import register_stored_values
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.yaml_io.data import Data

RUN_LABEL = "storagegen/run"  # the label of a revision that identifies the run that created it


class RevisionStatus(StrEnum):
    """The status of a revision. A status that is not listed here keeps its text."""

    ABSENT = ""  # not one of Helm's: the release has no revision
    UNKNOWN = "unknown"
    DEPLOYED = "deployed"
    SUPERSEDED = "superseded"
    FAILED = "failed"
    UNINSTALLING = "uninstalling"
    UNINSTALLED = "uninstalled"
    PENDING_INSTALL = "pending-install"
    PENDING_UPGRADE = "pending-upgrade"
    PENDING_ROLLBACK = "pending-rollback"

    @classmethod
    @override
    def _missing_(cls, value: object) -> Self:
        # A later Helm may add a status, and messages must show it as Helm does.
        status = str.__new__(cls, value)
        status._name_ = status._value_ = str(value)
        return status

    @property
    def is_pending(self) -> bool:
        """Whether Helm is still applying the revision, or was killed while it did."""
        return self.startswith("pending")


class HistoryEntry(NamedTuple):
    """The metadata of one revision."""

    number: int
    status: RevisionStatus
    run_id: str | None = None  # the value of RUN_LABEL; None if the storage exposes no labels
    uid: str = ""  # of the Secret or ConfigMap that stores the revision
    created_at: str = ""


@dataclass(frozen=True)
class History:
    """A release's revisions in ascending order. The revision number 0 means "no such revision"."""

    entries: tuple[HistoryEntry, ...] = ()

    def find_entry(self, number: int) -> HistoryEntry | None:
        """Return the entry of revision `number`, unless Helm has pruned it."""
        return next((entry for entry in self.entries if entry.number == number), None)

    def find_last(self, *statuses: RevisionStatus) -> int:
        """Return the number of the newest revision that has one of `statuses`."""
        return max((entry.number for entry in self.entries if entry.status in statuses), default=0)

    @property
    def latest(self) -> int:
        return self.entries[-1].number if self.entries else 0

    @property
    def status(self) -> RevisionStatus:
        """The status of the latest revision."""
        return self.entries[-1].status if self.entries else RevisionStatus.ABSENT

    @property
    def deployed(self) -> int:
        return self.find_last(RevisionStatus.DEPLOYED)

    @property
    def last_successful(self) -> int:
        """The deployed revision, or else the last superseded one.

        This is an approximation: a failed rollback supersedes the deployed revision, and
        `--replace` supersedes a failed one.
        """
        return self.deployed or self.find_last(RevisionStatus.SUPERSEDED)

    @property
    def is_installed(self) -> bool:
        return self.status not in (RevisionStatus.ABSENT, RevisionStatus.UNINSTALLED)

    @property
    def upgrade_base(self) -> int:
        """The revision against which Helm computes an upgrade's changes."""
        return (self.deployed or self.latest) if self.is_installed else 0


@dataclass(frozen=True)
class Revision:
    """Helm's release record: one revision, stored or printed by a dry run."""

    number: int
    description: str
    manifest: bytes
    hooks: bytes  # as a manifest stream
    server_side: bool  # whether Helm used server-side apply
    has_values: bool = False  # user-supplied values, which an upgrade without values reuses
    status: RevisionStatus = RevisionStatus.UNKNOWN

    @classmethod
    def from_record(cls, record: Data) -> Self:
        """Parse `record`, the JSON that Helm stores and that `--output json` prints."""
        hooks = (
            f"---\n# Source: {hook['path']}\n{hook['manifest']}\n"
            for hook in record.get("hooks") or []
        )
        revision = cls(
            number=record["version"],
            description=record["info"].get("description", ""),
            manifest=record.get("manifest", "").encode(),
            hooks="".join(hooks).encode(),
            server_side=record.get("apply_method") == "ssa",
            has_values=bool(record.get("config")),
            status=RevisionStatus(record["info"].get("status", RevisionStatus.UNKNOWN)),
        )
        register_manifest(lambda: revision.stream)
        register_manifest(lambda: ManifestStream(revision.hooks))
        register_stored_values(record.get("config"))
        return revision

    @cached_property
    def stream(self) -> ManifestStream:
        """The manifest, shared so that each document is parsed once. Callers must not edit it."""
        return self.copy_stream()

    def copy_stream(self) -> ManifestStream:
        """Return the manifest as a new stream, which the caller may edit."""
        return ManifestStream(self.manifest, f"revision {self.number},")
