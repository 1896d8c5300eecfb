"""Plans an `install` or an `upgrade`: Helm renders the chart, we check it, and Helm applies it."""

from dataclasses import replace
from functools import cache, partial

from postrender.deploy.chart import RenderedChart, start_dry_run, start_suspended_upgrade
from postrender.deploy.events import InstallResumed
from postrender.deploy.helm_runners import ChartRunner
from postrender.deploy.phases import (
    FIRST_PHASE_DESCRIPTION,
    Prerequisites,
    Readiness,
    WaitForPrerequisites,
    can_have_phases,
    find_prerequisites,
)
from postrender.deploy.planner import DeployPlan, plan_deploy
from postrender.deploy.release_state import ReleaseState, read_release_state
from postrender.deploy.request import DeployRequest
from postrender.errors import Error
from postrender.helm.block_scalars import PreviousRevision
from postrender.helm.command import CLEANUP_FLAG, EMPTY_CHART, HelmCommand
from postrender.helm.crds import read_crds
from postrender.helm.history import RUN_LABEL, History, RevisionStatus
from postrender.kubernetes.generated import is_managed
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.operations.base import Operation
from postrender.operations.helm_runner import HelmInvocation, Phase
from postrender.operations.run_helm import RunHelm
from postrender.preflight.context import DesiredManifest, PreflightRequest, StoredRevisions
from postrender.preflight.dry_run import prefetch_dry_runs
from postrender.render.context import API_SERVER_ADDRESS
from postrender.render.hashing.restart_warnings import ChangedKeys
from postrender.render.pipeline import render_source
from postrender.system.concurrency import run_in_background
from postrender.system.console import format_list
from postrender.system.diagnostics import Diagnostic


def prepare_upgrade(request: DeployRequest, history: History) -> tuple[DeployPlan, ChartRunner]:
    """Render and plan the chart of `request` for a release with `history`.

    Return the plan, and the runner for its `RunHelm` operations.
    """
    request = replace(request, command=_resolve_command(request, history))
    preflight, command = request.create_preflight_request(), request.command
    is_install = command.verb == "install" or (
        command.is_enabled("--install") and not history.is_installed
    )
    helm_command = _build_helm_command(request)
    if is_install or request.is_dry_run or can_have_phases(request.render_plan, request.release):
        load_chart = start_dry_run(request.helm, helm_command)
    else:
        load_chart = start_suspended_upgrade(
            request.helm, helm_command, preflight.reader, request.exit_stack
        )

    # These reads overlap with Helm's rendering.
    revisions = _read_revisions(request, history, is_install=is_install)
    state = read_release_state(request, preflight.reader, history, revisions.base)
    if base := revisions.base:
        is_labeled = any(entry.run_id for entry in history.entries if entry.number == base.number)
        previous = PreviousRevision(base.manifest, base.has_values, is_labeled)
        request.helm.reference_render.previous_revision = previous
        strategy = preflight.resolve_action(revisions).strategy
        run_in_background(
            partial(prefetch_dry_runs, base.stream, preflight.reader, request.release, strategy)
        )
    return _plan_chart(request, preflight, revisions, state, load_chart(), is_install=is_install)


def _plan_chart(
    request: DeployRequest,
    preflight: PreflightRequest,
    revisions: StoredRevisions,
    state: ReleaseState,
    chart: RenderedChart,
    *,
    is_install: bool,
) -> tuple[DeployPlan, ChartRunner]:
    deployed = revisions.base.stream if revisions.base else ManifestStream(b"")
    register_manifest(chart.load_hidden_hooks)
    _reject_dropped_chart(request, deployed)
    prerequisites = find_prerequisites(
        request.render_plan, request.release, ManifestStream(chart.source), deployed
    )
    readiness = prerequisites.read_readiness(request.clients.cluster)
    if readiness.deferred and not request.release.name:
        raise Error("this install takes two phases, so it needs an explicit release name")
    prerequisites.reject_regression(request.clients.cluster, readiness)

    # The output of both phases is checked now, while a refusal still changes nothing.
    render_context = state.create_render_context(
        readiness.deferred & {API_SERVER_ADDRESS}, readiness.load_balancer
    )
    stream = render_source(request.render_plan, chart.source, render_context)
    register_manifest(lambda: stream)  # for the generated Secrets
    runner = ChartRunner(
        request, state, prerequisites, readiness, stream.serialize(), chart.suspended_helm
    )

    @cache
    def load_chart_crds() -> ManifestStream:
        installs_crds = is_install and not request.command.is_enabled("--skip-crds")
        return read_crds(request.helm, request.command) if installs_crds else ManifestStream(b"")

    desired = DesiredManifest(stream, chart.load_hidden_hooks, load_chart_crds, readiness.deferred)
    plan = plan_deploy(
        preflight.create_context(desired, revisions),
        request.allowed,
        _plan_helm_runs(request, prerequisites, readiness),
        render_context,
    )
    plan.diagnostics.extend(_collect_chart_warnings(plan, chart))
    return plan, runner


def _resolve_command(request: DeployRequest, history: History) -> HelmCommand:
    """A repeated `install` continues an install that has not succeeded."""
    command, clients = request.command, request.clients
    if command.verb != "install" or not history.is_installed:
        return command
    has_failed = history.status is RevisionStatus.FAILED
    if has_failed and not history.last_successful:
        clients.emit(InstallResumed(request.release, is_first_phase_deployed=False))
        return command.with_flag("--replace")
    deployed = clients.storage.read_revision(history.deployed) if history.deployed else None
    if deployed and deployed.description == FIRST_PHASE_DESCRIPTION:
        clients.emit(InstallResumed(request.release, is_first_phase_deployed=True))
        return command.as_upgrade()
    if has_failed and command.is_enabled("--replace"):
        return command
    raise Error(
        f"{request.release} exists, and Helm cannot reuse a name that is still in use; "
        "change it with `upgrade`"
    )


def _build_helm_command(request: DeployRequest) -> HelmCommand:
    command = request.command
    if command.verb == "upgrade":
        command = command.remove_flags(CLEANUP_FLAG)
    if request.rolls_back_on_failure:
        command = command.disable_rollback()
    return command.with_repeated_flag("--labels", f"{RUN_LABEL}={request.run_id}")


def _read_revisions(
    request: DeployRequest, history: History, *, is_install: bool
) -> StoredRevisions:
    if not history.is_installed:
        return StoredRevisions()
    read_revision = cache(request.clients.storage.read_revision)
    base = None if is_install else read_revision(history.upgrade_base)
    return StoredRevisions(base, read_revision(history.latest))


def _reject_dropped_chart(request: DeployRequest, deployed: ManifestStream) -> None:
    if EMPTY_CHART not in request.command.operands:
        return
    if names := [str(each) for each in deployed.iter_resources() if not is_managed(each.labels)]:
        raise Error(
            f"{request.release} has a chart of its own, with {format_list(names)}; name that "
            "chart, or Helm would delete its objects"
        )


def _plan_helm_runs(
    request: DeployRequest, prerequisites: Prerequisites, readiness: Readiness
) -> list[Operation]:
    command = _build_helm_command(request)
    if not readiness.deferred:
        return [RunHelm(HelmInvocation(command))]
    # Pods may never be ready without the deferred objects, so Helm must not wait for them yet.
    first_command = command.disable_waiting().with_flag("--description", FIRST_PHASE_DESCRIPTION)
    first = HelmInvocation(first_command, Phase.FIRST, is_quiet=not request.is_dry_run)
    return [
        RunHelm(first, f"phase 1 of 2: everything that does not need {readiness}"),
        WaitForPrerequisites(prerequisites, readiness),
        RunHelm(HelmInvocation(command.as_upgrade(), Phase.SECOND), "phase 2 of 2: the rest"),
    ]


def _collect_chart_warnings(plan: DeployPlan, chart: RenderedChart) -> list[Diagnostic]:
    render_plan, warnings = plan.context.render_plan, []
    if changed_keys := ChangedKeys(render_plan, plan.context.desired.stream, plan.render_context):
        warnings += changed_keys.build_warnings(ManifestStream(chart.load_second_source()))
    if placement := render_plan.transforms.placement:
        warnings += placement.build_hook_warnings(chart.load_hidden_hooks())
    return warnings
