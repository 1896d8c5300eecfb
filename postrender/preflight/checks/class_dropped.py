"""class-dropped: a generated StorageClass leaves the manifest, and stays in the cluster."""

from collections.abc import Iterator

from postrender.helm.ownership import find_foreign_release, is_owned_by_release
from postrender.kubernetes.generated import is_managed
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import (
    Finding,
    Severity,
    make_finding,
    make_unknown_release_finding,
)
from postrender.preflight.storage_classes import list_other_classes


def check_class_dropped(context: PreflightContext) -> Iterator[Finding]:
    """Warn about each live StorageClass that the release in `context` no longer generates."""
    for live in list_other_classes(context):
        if not is_managed(live.labels):
            continue
        if is_owned_by_release(live, context.release):
            yield _make_warning(context, live)
        elif not context.knows_release and (owner := find_foreign_release(live, context.release)):
            yield make_unknown_release_finding(str(live), f"belongs to {owner}")


def _make_warning(context: PreflightContext, live: StorageClass) -> Finding:
    plan = context.render_plan
    is_in_config = any(spec.name == live.name for spec in plan.classes)
    if is_in_config and plan.owner not in ("", context.release.name):
        problem = f"is now generated for the config's owner, {plan.owner}, and Helm keeps it"
        remedy = f"transfer it by deploying {plan.owner} with --take-ownership"
    else:
        problem = "is no longer generated, and Helm keeps it"
        remedy = f"once no PVC needs it, run `kubectl delete storageclass {live.name}`"
    return make_finding(Severity.WARNING, live, problem, remedy)
