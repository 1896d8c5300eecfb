"""The events of a deploy as a whole. Those of single operations are in `operations.events`."""

from collections.abc import Sequence
from dataclasses import dataclass

from postrender.errors import Error
from postrender.helm.release import Release
from postrender.kubernetes.objects import ObjectRef
from postrender.kubernetes.volumes.volume_map import Volume
from postrender.operations.base import Operation
from postrender.operations.events import Event
from postrender.preflight.report import PreflightReport
from postrender.system.diagnostics import Diagnostic


@dataclass(frozen=True)
class LockContended(Event):
    lock: ObjectRef
    host: str
    lease_seconds: float


@dataclass(frozen=True)
class RecoveryStarted(Event):
    """The lock holds the journal of an interrupted run."""


@dataclass(frozen=True)
class InstallResumed(Event):
    """`install` has found an unfinished install of the same release."""

    release: Release
    is_first_phase_deployed: bool


@dataclass(frozen=True)
class PreflightFinished(Event):
    report: PreflightReport
    diagnostics: Sequence[Diagnostic]


@dataclass(frozen=True)
class PlanValidated(Event):
    """Under --dry-run, every operation has passed its own dry run."""

    operations: Sequence[Operation]


@dataclass(frozen=True)
class OperationStarted(Event):
    operation: Operation
    number: int  # starts at 1
    total: int


@dataclass(frozen=True)
class RollbackStarted(Event):
    revision: int


@dataclass(frozen=True)
class UninstallStarted(Event):
    release: Release


@dataclass(frozen=True)
class VolumesRemain(Event):
    """An uninstall leaves these PVCs, or would under --dry-run."""

    volumes: Sequence[Volume]


@dataclass(frozen=True)
class HelmKilled(Event):
    """This process could not renew the release lock in time, so its watchdog has killed Helm."""


@dataclass(frozen=True)
class SecondaryFailure(Event):
    """An error that does not decide the command's result, such as one during an undo."""

    error: Error
    is_journal_kept: bool = False
