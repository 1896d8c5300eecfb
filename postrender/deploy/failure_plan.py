"""Plans `--cleanup-on-fail` and `--atomic`, which we take over from Helm.

Helm's own would fail on immutable fields, and would delete PVCs that existed before the command.
These plans are checked against the state in which the command started, and keep such PVCs.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.deploy.events import RollbackStarted, SecondaryFailure, UninstallStarted
from postrender.deploy.planner import DeployPlan
from postrender.deploy.request import DeployRequest
from postrender.deploy.rollback import plan_rollback
from postrender.deploy.uninstall import plan_uninstall
from postrender.errors import Error
from postrender.helm.command import CLEANUP_FLAG, HelmCommand
from postrender.helm.history import History
from postrender.helm.ownership import is_owned_by_release
from postrender.helm.release import is_kept
from postrender.kubernetes.volumes.loss import LossKind
from postrender.operations.base import Operation
from postrender.operations.delete_object import DeleteObject
from postrender.preflight.action import ActionKind
from postrender.preflight.check_names import CheckName
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Severity
from postrender.preflight.volumes.assessment import assess_changes
from postrender.preflight.volumes.baseline import Baseline
from postrender.preflight.volumes.changes import Deletion, DeletionReason, PlannedChanges, Update
from postrender.preflight.volumes.release_changes import read_baseline
from postrender.system.concurrency import map_concurrently

_UNINSTALL_FLAGS = ("--no-hooks", "--timeout")
_ROLLBACK_FLAGS = (
    *_UNINSTALL_FLAGS,
    *("--history-max", "--wait", "--wait-for-jobs", "--server-side"),
    *("--force", "--force-replace", "--force-conflicts"),
)
_ALLOWED_CHECKS = [name for name in CheckName if name is not CheckName.DATA_LOSS]


@dataclass(frozen=True)
class FailurePlanner:
    """Plans what follows if the action `context` of `request` fails."""

    request: DeployRequest
    context: PreflightContext
    initial_history: History

    @property
    def rolls_back(self) -> bool:
        return self.request.rolls_back_on_failure

    def plan_cleanup(self) -> list[Operation]:
        """Plan to delete what the failed revision created, if --cleanup-on-fail asks for that."""
        is_install = self.context.action.kind is ActionKind.INSTALL
        if is_install or not self.request.command.is_enabled(CLEANUP_FLAG):
            return []
        reader, release = CachedClusterReader(self.request.clients.cluster), self.request.release
        readable = (each for each in self.context.comparison.changes if not each.is_forbidden)
        changes = PlannedChanges()
        for live in filter(
            None, map_concurrently(reader.get, [each.desired.ref for each in readable])
        ):
            is_created = live.ref.identity in self._baseline.created
            if is_created and is_owned_by_release(live, release) and not is_kept(live):
                changes.deletions.append(Deletion(live, DeletionReason.REMOVED))
            else:
                changes.updates.append(Update(live, live))
        catalog = self.request.render_plan.workloads
        assessment = assess_changes(
            changes, catalog, reader, keeps_data=True, baseline=self._baseline
        )
        exempt = set(assessment.retention.exempt)
        for loss in (loss for loss in assessment.losses if loss.kind is LossKind.DELETED):
            exempt.update(
                cause.source.ref for cause in assessment.forecast.causes[loss.volume.pvc.ref]
            )
        objects = (each.live for each in reversed(changes.deletions) if each.live.ref not in exempt)
        return [*assessment.retention.operations, *(DeleteObject(o.ref, o.uid) for o in objects)]

    def plan_rollback(self) -> list[Operation]:
        """Plan the return to the last successful revision, or the uninstall of a first one."""
        request, initial = self.request, self.initial_history
        history = request.clients.storage.read_history()
        if initial.is_installed and (revision := initial.last_successful):
            request.clients.emit(RollbackStarted(revision))
            flags = request.command.disable_rollback().select_flags(*_ROLLBACK_FLAGS)
            if request.command.verb == "install":
                flags = flags.remove_flags("--server-side")
            rollback = self._derive_request("rollback", flags, str(revision))
            return self._select_feasible(plan_rollback(rollback, history, is_quiet=True))
        if initial.is_installed and request.command.verb == "upgrade":
            raise Error("no revision has succeeded, so there is none to roll back to")
        request.clients.emit(UninstallStarted(request.release))
        uninstall = self._derive_request(
            "uninstall", request.command.select_flags(*_UNINSTALL_FLAGS)
        )
        return self._select_feasible(plan_uninstall(uninstall, history, is_quiet=True))

    @cached_property
    def _baseline(self) -> Baseline:
        return read_baseline(self.context)

    def _derive_request(self, verb: str, flags: HelmCommand, *operands: str) -> DeployRequest:
        command = replace(flags, verb=verb).with_operands(self.request.release.name, *operands)
        return replace(
            self.request, command=command, allowed=_ALLOWED_CHECKS, baseline=self._baseline
        )

    def _select_feasible(self, plan: DeployPlan) -> list[Operation]:
        """A repair that the server refuses does not prevent the rest. A threat to data does."""
        findings = [
            finding for name, finding in plan.report.findings if name == CheckName.DATA_LOSS
        ]
        for finding in (each for each in findings if each.severity is Severity.ERROR):
            raise Error(f"the release stays failed, because {finding.subject} {finding.problem}")
        protective = [*finding.operations for finding in findings]
        return [each for each in plan.operations if each in protective or self._is_valid(each)]

    def _is_valid(self, operation: Operation) -> bool:
        try:
            operation.validate(self.request.clients)
        except Error as error:
            self.request.clients.emit(SecondaryFailure(error))
            return False
        return True
