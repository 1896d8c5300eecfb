"""The effects of a plan on live objects, as far as they matter to volumes."""

from dataclasses import dataclass, field
from enum import Enum, auto

from postrender.kubernetes.kinds import CRDS
from postrender.kubernetes.objects import ApiObject


class DeletionReason(Enum):
    REMOVED = auto()  # the release no longer has the object
    UNINSTALLED = auto()
    HOOK = auto()  # by the hook's delete policy
    RECREATED = auto()
    API_VERSION_CHANGED = auto()  # some versions of Helm take that for a removal


@dataclass(frozen=True)
class Deletion:
    live: ApiObject
    reason: DeletionReason
    cascades: bool = True  # False if its dependents are orphaned

    @property
    def is_avoidable(self) -> bool:
        """Whether Helm can be made to leave the object."""
        return self.reason in (DeletionReason.REMOVED, DeletionReason.UNINSTALLED)

    @property
    def is_final(self) -> bool:
        """Whether nothing creates the object again."""
        return self.reason not in (DeletionReason.HOOK, DeletionReason.RECREATED)


@dataclass(frozen=True)
class Update:
    live: ApiObject | None
    predicted: ApiObject
    is_added: bool = False  # the deployed manifest does not have the object


@dataclass(frozen=True)
class PlannedChanges:
    updates: list[Update] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    abandoned: list[ApiObject] = field(default_factory=list)  # leave the release, and stay live

    @property
    def reaches_all_namespaces(self) -> bool:
        """Whether an operator's resource may be deleted with dependents in any namespace."""
        return any(
            each.live.ref.has_kind(CRDS)
            or (each.cascades and each.live.ref.is_custom_resource and not each.live.namespace)
            for each in self.deletions
        )

    @property
    def live_objects(self) -> list[ApiObject]:
        """Each affected object once, as it is now."""
        objects = [
            *(deletion.live for deletion in self.deletions if deletion.is_final),
            *self.abandoned,
            *(update.live for update in self.updates if update.live),
        ]
        return list({live.ref.identity: live for live in objects}.values())
