"""Plans a `rollback`: the user's, or the one that ends a failed atomic run."""

import time
from collections.abc import Iterator
from contextlib import suppress

from postrender.cluster.interface import ForbiddenError
from postrender.deploy.planner import DeployPlan, plan_deploy
from postrender.deploy.release_state import read_release_state
from postrender.deploy.request import DeployRequest
from postrender.errors import Error, UsageError
from postrender.helm.command import CLEANUP_FLAG, HelmCommand
from postrender.helm.history import History
from postrender.kubernetes.kinds import CONFIG_MAPS, SECRETS, STATEFUL_SETS
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.objects import ApiObject
from postrender.operations.apply_restarts import ApplyRestarts, has_same_content
from postrender.operations.base import Operation
from postrender.operations.helm_runner import HelmInvocation
from postrender.operations.replace_stuck_pods import ReplaceStuckPods
from postrender.operations.restart_workload import RestartWorkload
from postrender.operations.roll_pods import list_pods
from postrender.operations.run_helm import RunHelm
from postrender.operations.wait_for_rollouts import WaitForRollouts
from postrender.preflight.context import DesiredManifest, PreflightContext, StoredRevisions
from postrender.preflight.dry_run import resolve_ref
from postrender.render.context import RenderContext
from postrender.render.hashing.baseline import build_restart_patch, find_stale_workloads


def plan_rollback(
    request: DeployRequest, history: History, *, is_quiet: bool = False
) -> DeployPlan:
    """Plan the `helm rollback` of `request` for a release with `history`.

    `is_quiet` discards Helm's stdout.
    """
    if not history.latest:
        raise Error(f"{request.release} does not exist; is it in another namespace?")
    number = _parse_revision_operand(request.command) or history.latest - 1
    storage = request.clients.storage
    latest, target = storage.read_revision(history.latest), storage.read_revision(number)
    hooks = ManifestStream(target.hooks)
    context = request.create_preflight_request().create_context(
        DesiredManifest(target.stream, lambda: hooks), StoredRevisions(latest, latest, target)
    )
    state = read_release_state(request, context.reader, history, latest)
    render_context = state.create_render_context()

    # The revision is explicit, so that Helm cannot resolve "previous" differently.
    command = request.command.remove_flags(CLEANUP_FLAG).with_operands(
        request.release.name, str(number)
    )
    run_helm = RunHelm(HelmInvocation(command, is_quiet=is_quiet), f"to revision {number}")
    restarts = _plan_restarts(context, render_context)
    operations = [*restarts, run_helm, *_plan_pod_operations(context, restarts)]
    return plan_deploy(context, request.allowed, operations, render_context)


def _plan_restarts(
    context: PreflightContext, render_context: RenderContext
) -> list[RestartWorkload]:
    rules = context.render_plan.hash_rules
    timestamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return [
        RestartWorkload(ref, build_restart_patch(rules, workload, timestamp))
        for workload in find_stale_workloads(rules, context.desired.stream, render_context)
        if (ref := resolve_ref(workload, context.reader, context.release))
    ]


def _plan_pod_operations(
    context: PreflightContext, restarts: list[RestartWorkload]
) -> Iterator[Operation]:
    """Plan what brings the pods to the revision, after Helm has applied its objects."""
    if restarts:
        yield ApplyRestarts(tuple(restarts), tuple(_iter_changed_sources(context)))
    yield from _plan_stuck_pod_replacements(context)
    if restarts and context.action.waits:
        yield WaitForRollouts(tuple(restart.workload for restart in restarts))


def _iter_changed_sources(context: PreflightContext) -> Iterator[ApiObject]:
    for change in (*context.get_changes(CONFIG_MAPS), *context.get_changes(SECRETS)):
        # The result of the dry run has a Secret's `stringData` converted to `data`.
        source = change.result.object or change.predicted
        if not (change.live and has_same_content(change.live, source)):
            yield source


def _plan_stuck_pod_replacements(context: PreflightContext) -> Iterator[ReplaceStuckPods]:
    for change in context.get_changes(STATEFUL_SETS):
        if not (live := change.live) or change.predicted.is_updated_on_delete:
            continue
        with suppress(ForbiddenError):  # Helm needs no access to pods, so a rollback must not
            pods = list_pods(live, context.reader)
            if live.is_rolling_out or not all(pod.is_ready for pod in pods):
                predicted = change.result.object or change.predicted
                yield ReplaceStuckPods(live, tuple(pods), not live.has_pod_template_of(predicted))


def _parse_revision_operand(command: HelmCommand) -> int:
    operands = command.operands[1:] or ["0"]
    if len(operands) > 1 or not (operands[0].isascii() and operands[0].isdigit()):
        raise UsageError("rollback takes a release name and, optionally, a revision number")
    return int(operands[0])
