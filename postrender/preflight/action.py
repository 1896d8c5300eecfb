"""The action that Helm is about to take on a release, and the mode in which it is checked."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from postrender.helm.apply_strategy import ApplyStrategy
from postrender.helm.command import HelmCommand


class ActionKind(StrEnum):
    """What happens to the release. `upgrade --install` of a new release is an `INSTALL`."""

    INSTALL = auto()
    UPGRADE = auto()
    ROLLBACK = auto()
    UNINSTALL = auto()


class Mode(Enum):
    """What follows the checks."""

    DEPLOY = auto()  # this identity executes the plan, or dry-runs it
    PREVIEW = auto()  # `diff` prints the plan, which another identity may execute
    CHECK = auto()  # plain Helm may deploy after `check`, so no operation will run


@dataclass(frozen=True)
class ReleaseAction:
    """A Helm action, with the flags of `command` that affect the checks."""

    kind: ActionKind
    mode: Mode
    command: HelmCommand
    strategy: ApplyStrategy
    recreates: frozenset[str]  # the values of --recreate, as KIND/NAME

    @property
    def is_rollback(self) -> bool:
        return self.kind is ActionKind.ROLLBACK

    @property
    def is_uninstall(self) -> bool:
        return self.kind is ActionKind.UNINSTALL

    @property
    def hook_verb(self) -> str:
        """The action's name in `helm.sh/hook` events."""
        return "delete" if self.is_uninstall else self.kind.value

    @property
    def deletes_dependents(self) -> bool:
        return self.command.get_value("--cascade") != "orphan"

    @property
    def runs_operations(self) -> bool:
        return self.mode is not Mode.CHECK

    @property
    def needs_permissions(self) -> bool:
        """Whether a write that this identity may not make fails the action."""
        return self.mode is Mode.DEPLOY

    @property
    def runs_hooks(self) -> bool:
        return not self.command.is_enabled("--no-hooks")

    @property
    def takes_ownership(self) -> bool:
        return self.command.is_enabled("--take-ownership")

    @property
    def creates_namespace(self) -> bool:
        """`check` does not know Helm's flags, and assumes that the namespace will be created."""
        is_requested = self.command.is_enabled("--create-namespace")
        return self.mode is Mode.CHECK or (self.kind is ActionKind.INSTALL and is_requested)

    @property
    def waits(self) -> bool:
        return self.command.waits
