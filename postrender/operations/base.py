"""The interface of an operation, and the clients that it is executed with."""

from abc import abstractmethod
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import ClassVar, NamedTuple, Self

from postrender.cluster.interface import Cluster
from postrender.helm.release import Release
from postrender.helm.storage import ReleaseStorage
from postrender.kubernetes.objects import ApiObject, ObjectIdentity
from postrender.operations.events import EventSink
from postrender.operations.helm_runner import HelmRunner
from postrender.yaml_io.data import Data


@dataclass(frozen=True)
class ReleaseClients:
    """The release that a plan changes, and everything that an operation may act through."""

    release: Release
    cluster: Cluster
    storage: ReleaseStorage
    helm: HelmRunner
    emit: EventSink
    timeout: float  # Helm's --timeout, in seconds


class Stage(IntEnum):
    """The order of operations in a plan. Irreversible ones come as late as possible."""

    NAMESPACE = auto()
    STORAGE_CLASSES = auto()
    OBJECTS = auto()
    PVCS = auto()
    HELM = auto()
    AFTER_HELM = auto()


class UndoEffect(NamedTuple):
    """The object that an undo will create, in place of `live`."""

    live: ApiObject | None
    restored: ApiObject
    cascades: bool = False  # whether the dependents of `live` are deleted with it


class Takeover(NamedTuple):
    """What another client has made of the release since an operation was journaled."""

    is_same_release: bool
    objects: frozenset[ObjectIdentity]  # that it should have now


class Operation:
    """One step of a plan."""

    stage: ClassVar[Stage]

    @abstractmethod
    def __str__(self) -> str:
        """Describe the operation in the imperative, for the printed plan."""

    @property
    def prepares_for_helm(self) -> bool:
        """Whether the operation changes the release's objects before Helm runs."""
        return Stage.NAMESPACE < self.stage < Stage.HELM

    def validate(self, clients: ReleaseClients) -> None:
        """Dry-run the operation through `clients`, and raise an `Error` if it would be refused."""

    @abstractmethod
    def execute(self, clients: ReleaseClients) -> None:
        """Make the change through `clients`."""

    def poll_during_helm(self, clients: ReleaseClients) -> None:
        """Make progress through `clients` while an earlier `RunHelm` may be waiting for it."""


class JournaledOperation(Operation):
    """An operation that is saved in the journal before it executes.

    Another process may call `undo` or `finish`. Both must therefore be idempotent, and must accept
    any intermediate state, including the one in which `execute` never started.
    """

    journal_name: ClassVar[str]  # stored in clusters, like the keys of `to_json`

    @property
    def has_secret_data(self) -> bool:
        """Whether the journal record may be stored only in a Secret."""
        return False

    @abstractmethod
    def undo(self, clients: ReleaseClients) -> None:
        """Reverse the change through `clients`, after Helm has failed."""

    def predict_undo(self, clients: ReleaseClients) -> UndoEffect | None:
        """Return the workload that `undo` would replace, as read through `clients`, if any."""
        return None

    def recover_from_takeover(self, clients: ReleaseClients, takeover: Takeover) -> None:
        """Clean up through `clients` in place of `undo`, which must not override `takeover`."""

    def record_progress(self, clients: ReleaseClients) -> Self:
        """Return the operation with what Helm has since done for it, as read through `clients`."""
        return self

    def finish(self, clients: ReleaseClients) -> None:
        """Complete the change through `clients`, after Helm has succeeded."""

    @abstractmethod
    def to_json(self) -> dict[str, Data]:
        """Return the journal record."""

    @classmethod
    @abstractmethod
    def from_json(cls, record: dict[str, Data]) -> Self:
        """Return the operation that `to_json` serialized as `record`."""
