"""The events that operations emit. They carry data, and a consumer decides how to show it."""

from collections.abc import Callable
from dataclasses import dataclass

from postrender.kubernetes.objects import ObjectRef
from postrender.kubernetes.views.pod import Pod


class Event:
    """Something that has happened while a plan was made or executed."""


type EventSink = Callable[[Event], None]


class EventFilter:
    """Drops the repetitions of an event, for an operation that is polled."""

    def __init__(self) -> None:
        self._emitted: set[Event] = set()

    def emit_once(self, emit: EventSink, event: Event) -> None:
        """Pass `event` to `emit`, unless an equal one has been passed before."""
        if event not in self._emitted:
            self._emitted.add(event)
            emit(event)


@dataclass(frozen=True)
class StillWaiting(Event):
    awaited: str
    elapsed_seconds: float
    timeout: float


@dataclass(frozen=True)
class ObjectRestored(Event):
    ref: ObjectRef
    is_suspended: bool = False  # a finished Job, which must not run again


@dataclass(frozen=True)
class WorkloadRestarted(Event):
    ref: ObjectRef


@dataclass(frozen=True)
class FileSystemResizePending(Event):
    """The volume of `pvc` is expanded, and its file system follows when a pod next mounts it."""

    pvc: ObjectRef


@dataclass(frozen=True)
class ResizeNeedsRestart(Event):
    """The CSI driver cannot expand the file system of `pvc` while `pods` have it mounted."""

    pvc: ObjectRef
    pods: tuple[Pod, ...]


@dataclass(frozen=True)
class PodEvicted(Event):
    pod: ObjectRef


@dataclass(frozen=True)
class PodRestartBlocked(Event):
    """Evicting `pod` before `awaited` would reduce the availability of its workload too far."""

    pod: ObjectRef
    awaited: str


@dataclass(frozen=True)
class StuckPodReplaced(Event):
    pod: ObjectRef


@dataclass(frozen=True)
class StuckPodKept(Event):
    """The server has refused, for `reason`, to remove the unready and outdated `pod`."""

    pod: ObjectRef
    reason: str
