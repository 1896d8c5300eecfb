"""A run of Helm as data, and the interface that turns it into a process."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from postrender.helm.command import HelmCommand


class Phase(Enum):
    """Which rendering of the chart a run of Helm applies."""

    ONLY = auto()  # everything, or a stored revision
    FIRST = auto()  # everything that has its prerequisites
    SECOND = auto()  # the first phase's chart output again, with the deferred objects


@dataclass(frozen=True)
class HelmInvocation:
    command: HelmCommand
    phase: Phase = Phase.ONLY
    is_quiet: bool = False  # discards Helm's stdout


class HelmRunner(Protocol):
    """Starts Helm, and post-renders for it."""

    def run(self, invocation: HelmInvocation) -> None:
        """Run `invocation` to its end. Raise `HelmError` if Helm fails."""

    def validate(self, invocation: HelmInvocation) -> None:
        """Run `invocation` as a server-side dry run. Raise an `Error` if Helm fails."""
