"""A deploy from start to end: lock, plan, report and execute."""

import os
import signal
from dataclasses import replace
from functools import partial

from postrender.deploy.events import PlanValidated, PreflightFinished, VolumesRemain
from postrender.deploy.executor import Executor, validate_operations
from postrender.deploy.failure_plan import FailurePlanner
from postrender.deploy.fencing import FencedCluster, fence_process
from postrender.deploy.lock import ReleaseLock, get_lock_ref
from postrender.deploy.planner import DeployPlan, validate_recreate_flags
from postrender.deploy.request import DeployRequest
from postrender.deploy.rollback import plan_rollback
from postrender.deploy.uninstall import list_remaining_volumes, plan_uninstall
from postrender.deploy.upgrade import prepare_upgrade
from postrender.errors import Error, UsageError
from postrender.helm.history import History
from postrender.helm.storage import get_storage_kind, open_release_storage
from postrender.operations.helm_runner import HelmRunner
from postrender.operations.run_helm import RunHelm

_LEASE_VARIABLE = "STORAGEGEN_LEASE_SECONDS"
_DEFAULT_LEASE_SECONDS = 20


def run_deploy(request: DeployRequest) -> None:
    """Check and execute `request`, or under --dry-run only validate and report its plan."""
    if request.is_dry_run:
        _run_dry_run(request)
        return
    if lock := _create_lock(request):
        request = _fence_request(request, lock)
    executor = Executor(request.clients, lock)
    with executor.hold_lock():
        history = request.clients.storage.read_history()
        plan, runner = _prepare_approved_plan(request, history)
        failure_planner = FailurePlanner(request, plan.context, history)
        executor.execute(plan.operations, history, runner, failure_planner)
    _report_remaining_volumes(request, plan)


def prepare_plan(request: DeployRequest, history: History) -> tuple[DeployPlan, HelmRunner]:
    """Return the plan of `request` for a release with `history`, and the runner of its Helm.

    With --dry-run in `request`, this starts no process that could write.
    """
    runner = request.clients.helm
    if request.command.verb == "rollback":
        plan = plan_rollback(request, history)
    elif request.command.verb == "uninstall":
        plan = plan_uninstall(request, history)
    else:
        plan, runner = prepare_upgrade(request, history)
    validate_recreate_flags(plan.context)
    return plan, runner


def _prepare_approved_plan(
    request: DeployRequest, history: History
) -> tuple[DeployPlan, HelmRunner]:
    plan, runner = prepare_plan(request, history)
    request.clients.emit(PreflightFinished(plan.report, plan.diagnostics))
    if not plan.report.ok:
        verb = "roll back" if request.command.verb == "rollback" else request.command.verb
        if verb == "uninstall":  # it may have removed other releases before this one
            raise Error(f"refused to uninstall {request.release}; nothing was changed in it")
        raise Error(f"refused to {verb}; nothing was changed")
    return plan, runner


def _run_dry_run(request: DeployRequest) -> None:
    plan, runner = _prepare_approved_plan(request, request.clients.storage.read_history())
    clients = replace(request.clients, helm=runner)
    validate_operations(plan.operations, clients)
    clients.emit(PlanValidated(plan.operations))
    # Helm has the flag too, and prints its own output. A second phase needs a real first one.
    next(each for each in plan.operations if isinstance(each, RunHelm)).execute(clients)
    _report_remaining_volumes(request, plan)


def _report_remaining_volumes(request: DeployRequest, plan: DeployPlan) -> None:
    if plan.context.action.is_uninstall:
        request.clients.emit(VolumesRemain(list_remaining_volumes(plan.context)))


def _fence_request(request: DeployRequest, lock: ReleaseLock) -> DeployRequest:
    cluster = FencedCluster(request.clients.cluster, lock)
    storage = open_release_storage(request.release, cluster, request.helm.environment)
    request.helm.supervise_writer = partial(fence_process, lock, request.clients.emit)
    return replace(request, clients=replace(request.clients, cluster=cluster, storage=storage))


def _create_lock(request: DeployRequest) -> ReleaseLock | None:
    lease = os.environ.get(_LEASE_VARIABLE) or str(_DEFAULT_LEASE_SECONDS)
    if not (lease.isascii() and lease.isdigit() and int(lease)):
        raise UsageError(f"${_LEASE_VARIABLE} takes a positive whole number of seconds")
    if not request.release.name:
        return None
    ref = get_lock_ref(request.release, get_storage_kind(request.helm.environment))
    interrupt = partial(os.kill, os.getpid(), signal.SIGTERM)
    return ReleaseLock(request.clients, ref, request.run_id, int(lease), interrupt)
