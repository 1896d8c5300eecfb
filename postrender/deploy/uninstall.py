"""Plans an `uninstall`: the user's, or the one that ends a failed atomic install."""

from postrender.deploy.planner import DeployPlan, plan_deploy
from postrender.deploy.request import DeployRequest
from postrender.helm.history import History
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.volumes.loss import LossKind
from postrender.kubernetes.volumes.volume_map import Volume
from postrender.operations.helm_runner import HelmInvocation
from postrender.operations.run_helm import RunHelm
from postrender.preflight.context import DesiredManifest, PreflightContext, StoredRevisions
from postrender.preflight.volumes.release_changes import assess_release, collect_changes
from postrender.render.context import RenderContext


def plan_uninstall(
    request: DeployRequest, history: History, *, is_quiet: bool = False
) -> DeployPlan:
    """Plan the `helm uninstall` of `request` for a release with `history`.

    `is_quiet` discards Helm's stdout. A release that does not exist is Helm's to report.
    """
    latest = request.clients.storage.read_revision(history.latest) if history.is_installed else None
    hooks = ManifestStream(latest.hooks if latest else b"")
    context = request.create_preflight_request().create_context(
        DesiredManifest(ManifestStream(b""), lambda: hooks), StoredRevisions(latest, latest)
    )
    run_helm = RunHelm(HelmInvocation(request.command, is_quiet=is_quiet))
    return plan_deploy(context, request.allowed, [run_helm], RenderContext())


def list_remaining_volumes(context: PreflightContext) -> list[Volume]:
    """Return the release's bound PVCs that outlive the uninstall in `context`."""
    assessment = assess_release(context, collect_changes(context))
    deleted = {each.volume.pvc.ref for each in assessment.losses if each.kind is LossKind.DELETED}
    related = {*context.comparison.removed, *assessment.retention.retained}
    return [
        volume
        for ref, volume in assessment.forecast.before.volumes.items()
        if (volume.uses or ref in related) and ref not in deleted
    ]
