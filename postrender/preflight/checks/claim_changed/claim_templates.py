"""Plans the changes to live PVCs that follow from a changed claim template."""

from collections.abc import Iterator

from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.views.pvc import ClaimSpec, PersistentVolumeClaim
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.operations.modify_pvcs import ModifyPvcs, PvcChange
from postrender.operations.patch_fields import PatchFields
from postrender.preflight.check_names import CheckName
from postrender.preflight.checks.claim_changed.pvc_changes import (
    ATTRIBUTES_CLASSES,
    Blocker,
    compute_pvc_change,
    find_blocker,
    find_change_enabling_expansion,
    make_blocked_finding,
    plan_volume_wait,
)
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity, make_finding
from postrender.preflight.routing import route_dry_run
from postrender.preflight.template_pvcs import find_template_pvcs
from postrender.preflight.volume_rules import format_keep_value_remedy
from postrender.system.concurrency import map_concurrently
from postrender.system.console import format_list


def check_claim_templates(
    context: PreflightContext, live: StatefulSet, predicted: StatefulSet
) -> Iterator[Finding]:
    """Plan or reject the changes to the PVCs of `live` that the templates of `predicted` need."""
    live_templates = live.claim_templates
    changes: list[PvcChange] = []
    for name, new in predicted.claim_templates.items():
        old = live_templates.get(name)
        if not old or not _has_modifiable_difference(old, new):
            continue
        pvcs = list(find_template_pvcs(context, live, name).values())
        if new.size_bytes < old.size_bytes and not context.action.is_rollback:
            yield from _check_shrink(live, name, new, pvcs)
        changes += filter(None, (compute_pvc_change(pvc, old, new) for pvc in pvcs))
    yield from _check_pvc_changes(context, live, changes)


def _has_modifiable_difference(old: ClaimSpec, new: ClaimSpec) -> bool:
    is_resized = old.size_bytes != new.size_bytes
    return is_resized or old.attributes_class_name != new.attributes_class_name


def _check_shrink(
    live: StatefulSet, template_name: str, template: ClaimSpec, pvcs: list[PersistentVolumeClaim]
) -> Iterator[Finding]:
    if larger := [pvc for pvc in pvcs if pvc.spec.size_bytes > template.size_bytes]:
        names = format_list([pvc.name for pvc in larger])
        max_size = max(larger, key=lambda pvc: pvc.spec.size_bytes).spec.size
        remedy = format_keep_value_remedy(live, "capacity", max_size, template_name)
        yield make_finding(
            Severity.ERROR,
            live,
            f"{names} cannot shrink from {max_size} to {template.size}",
            f"{remedy}; or pass --allow claim-changed to make only new PVCs smaller",
        )


def _check_pvc_changes(
    context: PreflightContext, live: StatefulSet, changes: list[PvcChange]
) -> Iterator[Finding]:
    results = map_concurrently(
        context.reader.submit_dry_run, [change.request for change in changes]
    )
    blocked: dict[Blocker, list[PvcChange]] = {}
    feasible: list[PvcChange] = []
    for change, result in zip(changes, results, strict=True):
        if blocker := find_blocker(context, change, result):
            blocked.setdefault(blocker, []).append(change)
        else:
            feasible.append(change)
    for blocker, blocked_changes in blocked.items():
        yield make_blocked_finding(blocked_changes, blocker)
    if feasible:
        yield context.make_repair_finding(
            live,
            _describe_changes(feasible),
            ModifyPvcs(tuple(feasible), _list_new_attributes_classes(context, feasible)),
            *_plan_class_patches(context, feasible),
            *plan_volume_wait(context, feasible),
        )


def _describe_changes(changes: list[PvcChange]) -> str:
    sizes = [f"{change.pvc.spec.size} to {change.size}" for change in changes if change.size]
    if not sizes:
        return "the volume attributes of its PVCs are modified"
    return f"its PVCs expand from {format_list(list(dict.fromkeys(sizes)))}"


def _list_new_attributes_classes(
    context: PreflightContext, changes: list[PvcChange]
) -> tuple[ApiObject, ...]:
    names = {change.attributes_class for change in changes}
    return tuple(
        class_change.desired
        for class_change in context.get_changes(ATTRIBUTES_CLASSES)
        if not class_change.live and class_change.desired.name in names
    )


def _plan_class_patches(
    context: PreflightContext, changes: list[PvcChange]
) -> Iterator[PatchFields]:
    """Enable expansion early, because the PVCs are patched before Helm updates a StorageClass."""
    class_names = [change.pvc.spec.storage_class_name for change in changes if change.size]
    for class_name in dict.fromkeys(class_names):
        change = find_change_enabling_expansion(context, class_name)
        # A StorageClass that is recreated already has its new fields by then.
        if change and change.live and route_dry_run(change) is not CheckName.CLASS_CHANGED:
            patched = change.live.data | {"allowVolumeExpansion": True}
            yield PatchFields(
                f"allow expansion on {change.live}", change.live, StorageClass(patched)
            )
