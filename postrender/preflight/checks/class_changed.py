"""class-changed: an immutable field of a live StorageClass changes."""

import json
from collections.abc import Iterator
from dataclasses import replace

from postrender.cluster.interface import ForbiddenError
from postrender.drivers.attributes import get_modified_attributes
from postrender.helm.ownership import is_owned_by_release
from postrender.helm.release import Release
from postrender.kubernetes.generated import is_managed
from postrender.kubernetes.kinds import PVCS, PVS, STATEFUL_SETS
from postrender.kubernetes.manifest.resource import SKIP_ANNOTATION
from postrender.kubernetes.views.pv import PersistentVolume
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.operations.recreate_object import RecreateObject
from postrender.preflight.context import PreflightContext
from postrender.preflight.differences import describe_differences
from postrender.preflight.dry_run import ObjectChange
from postrender.preflight.findings import Finding, Severity, make_finding
from postrender.preflight.rejections import make_recreate_finding
from postrender.preflight.storage_classes import list_class_updates
from postrender.preflight.template_pvcs import find_template_pvcs
from postrender.preflight.volume_rules import build_rule_selector
from postrender.system.console import format_list
from postrender.yaml_io.data import Data

_PLACEHOLDER_SELECTOR = {"match": {"kind": "StatefulSet", "name": "NAME"}, "name": "TEMPLATE"}


def check_class_changed(context: PreflightContext) -> Iterator[Finding]:
    """Report each StorageClass in `context` that must be recreated, and plan that where it is safe.

    Compare the fields instead of using the dry run, so that read-only users get a result too.
    """
    for change, live in list_class_updates(context):
        differences = describe_differences(live.immutable_fields, change.intended.immutable_fields)
        if not differences:
            continue
        problem = f"immutable fields change: {', '.join(differences)}"
        if context.knows_release and not _is_owned_or_adopted(context, live):
            remedy = "this release does not own it; rename the generated StorageClass"
            yield make_finding(Severity.ERROR, live, problem, remedy)
        elif reason := _find_reason_to_require_flag(context, change, live):
            finding = make_recreate_finding(context, change, problem)
            yield replace(finding, remedy=finding.remedy and f"{reason}; {finding.remedy}")
        else:
            operation = RecreateObject(live, change.desired)
            yield context.make_repair_finding(live, problem, operation)
            yield from _check_existing_volumes(context, live, change.intended)


def _is_owned_or_adopted(context: PreflightContext, live: StorageClass) -> bool:
    is_adopted = context.action.takes_ownership and not Release.from_owned_object(live)
    return is_adopted or is_owned_by_release(live, context.release)


def _find_reason_to_require_flag(
    context: PreflightContext, change: ObjectChange[StorageClass], live: StorageClass
) -> str | None:
    """Return why `live` is not recreated without --recreate, or None if it is."""
    is_outside_helm = context.knows_release and not Release.from_owned_object(live)
    if is_outside_helm or not is_managed(live.labels):
        return "storagegen did not create this StorageClass"
    if change.resource.is_exempt or live["metadata"]["annotations"][SKIP_ANNOTATION].as_bool():
        return f"it has the annotation {SKIP_ANNOTATION}"
    if live.finalizers:
        return "it cannot be recreated"
    return None if context.render_plan.recreates_classes else "storageClasses.recreate is false"


def _check_existing_volumes(
    context: PreflightContext, old: StorageClass, new: StorageClass
) -> Iterator[Finding]:
    """Report the PVs that keep the parameters of `old`, with rules that apply those of `new`."""
    attributes = get_modified_attributes(old.provisioner, old.parameters, new.parameters)
    if not attributes or old.provisioner != new.provisioner:
        return
    try:
        pvs = [pv for pv in context.reader.list_objects(PVS) if pv.storage_class_name == old.name]
        selectors = list(_iter_rule_selectors(context, old.name))
    except ForbiddenError as error:
        problem = f"its existing volumes, if any, keep the old parameters: {error}"
        yield make_finding(Severity.NOTE, old, problem)
        return
    if not pvs:
        return
    instruction = "add to volumeClaims"
    if not selectors:
        selectors = [_PLACEHOLDER_SELECTOR]
        instruction = "add this to volumeClaims for each of their releases, with its own names"
    settings = {"driver": old.provisioner, "attributes": attributes}
    rules = "".join(f"\n    - {json.dumps(selector | settings)}" for selector in selectors)
    count = "1 volume keeps" if len(pvs) == 1 else f"{len(pvs)} volumes keep"
    problem = f"{count} the old parameters: {format_list(sorted(map(_format_pvc_name, pvs)))}"
    remedy = f"to modify the volume attributes in place, {instruction}:{rules}"
    yield make_finding(Severity.WARNING, old, problem, remedy)


def _iter_rule_selectors(context: PreflightContext, class_name: str) -> Iterator[dict[str, Data]]:
    """Yield a `volumeClaims` selector for each user of `class_name` in the release."""
    for change in context.get_changes(STATEFUL_SETS):
        for template_name in change.predicted.claim_templates:
            pvcs = find_template_pvcs(context, change.predicted, template_name).values()
            if any(pvc.spec.storage_class_name == class_name for pvc in pvcs):
                yield build_rule_selector(change.desired, template_name)
    for pvc_change in context.get_changes(PVCS):
        if pvc_change.live and pvc_change.live.spec.storage_class_name == class_name:
            yield build_rule_selector(pvc_change.desired)


def _format_pvc_name(pv: PersistentVolume) -> str:
    return f"{ref.namespace}/{ref.name}" if (ref := pv.claim_ref) else pv.name
