"""A Secret or ConfigMap that becomes a hook, which Helm takes for its removal."""

from collections.abc import Iterator

from postrender.helm.apply_strategy import to_api_object
from postrender.helm.hooks import is_deleted_on_success, runs_after
from postrender.helm.release import is_kept
from postrender.kubernetes.kinds import CONFIG_MAPS, SECRETS
from postrender.kubernetes.objects import ObjectIdentity
from postrender.kubernetes.references import find_references
from postrender.preflight.checks.data_loss.messages import format_allow_hint
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import resolve_ref
from postrender.preflight.findings import Finding, Severity
from postrender.preflight.volumes.changes import DeletionReason, PlannedChanges
from postrender.system.console import format_list


def check_config_turned_hook(
    context: PreflightContext, changes: PlannedChanges
) -> Iterator[Finding]:
    """Report each such object in `changes` that a workload of `context` still uses."""
    removed_configs = {
        live.ref.identity
        for live in (
            *changes.abandoned,
            *(each.live for each in changes.deletions if each.reason is DeletionReason.REMOVED),
        )
        if live.ref.has_kind(SECRETS, CONFIG_MAPS) and live.ref in context.comparison.removed
    }
    kept = {live.ref.identity for live in changes.abandoned}
    for hook in context.get_all_hooks() if removed_configs else ():
        ref = resolve_ref(hook, context.reader, context.release)
        if not ref or ref.identity not in removed_configs:
            continue
        if not context.is_applied(hook):
            is_surviving = ref.identity in kept
        else:  # Helm creates it again, and then reads the new object's annotations
            is_last = runs_after(hook, context.action.hook_verb)
            is_kept_hook = is_kept(to_api_object(hook, ref.namespace))
            is_surviving = (is_last or is_kept_hook) and not is_deleted_on_success(hook)
        if not is_surviving and (users := _list_users(context, ref.identity)):
            problem = f"becomes a hook, so Helm would delete it, and {format_list(users)} uses it"
            remedy = (
                "remove its `helm.sh/hook` annotation in the chart's values; or, to accept that, "
                + format_allow_hint(ref)
            )
            yield Finding(Severity.ERROR, str(ref), problem, remedy, refs=(ref,))


def _list_users(context: PreflightContext, identity: ObjectIdentity) -> list[str]:
    _, kind, namespace, name = identity
    catalog = context.render_plan.workloads
    return [
        str(workload)
        for workload in catalog.find(context.desired.stream)
        if not workload.is_hook and (workload.namespace or context.release.namespace) == namespace
        if any(
            (kind, name) in find_references(t["spec"]) for t in catalog.get_pod_templates(workload)
        )
    ]
