"""missing-class: a PVC, a claim template or a storage pool needs a StorageClass that is absent."""

from collections.abc import Iterator
from typing import NamedTuple

from postrender.kubernetes.claims import find_stateful_sets, uses_default_class
from postrender.kubernetes.kinds import PVCS, PVS, STATEFUL_SETS, STORAGE_CLASSES
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.storage_class import DEFAULT_ANNOTATIONS
from postrender.kubernetes.views.pvc import ClaimSpec
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity, check_each, make_finding
from postrender.preflight.storage_classes import (
    format_set_default_command,
    has_default_class_after_deploy,
    list_other_classes,
    list_retained_classes,
)
from postrender.preflight.template_pvcs import find_template_pvcs
from postrender.yaml_io.data import FieldPath
from postrender.yaml_io.fields import Field

type _ClassName = str | None  # None stands for the default StorageClass


class _ClassReference(NamedTuple):
    consumer: Resource
    class_name: _ClassName
    trigger_path: FieldPath = ("spec",)  # no PVC is created while this field is unchanged


def check_missing_class(context: PreflightContext) -> Iterator[Finding]:
    """Report each StorageClass, named or default, that will be missing after `context` deploys."""
    yield from check_each([context], _check_references)
    yield from check_each([context], _check_lost_default)


def _check_references(context: PreflightContext) -> Iterator[Finding]:
    available = _collect_desired_class_names(context)
    references = [
        reference
        for reference in dict.fromkeys(_iter_references(context))
        if reference.class_name not in (*available, "")
    ]
    if not references:
        return
    available |= {live.name for live in list_retained_classes(context)}
    if has_default_class_after_deploy(context):
        available.add(None)
    choices = ", ".join(sorted(filter(None, available))) or "none exists"
    for reference in references:
        if reference.class_name not in available and context.is_applied(reference.consumer):
            yield from _report_missing_class(context, reference, choices)


def _collect_desired_class_names(context: PreflightContext) -> set[_ClassName]:
    names: set[_ClassName] = set()
    resources = context.desired.stream.iter_resources({STORAGE_CLASSES.kind, PVS.kind})
    for resource in (*resources, *context.get_hooks()):
        if resource.kind == STORAGE_CLASSES.kind:
            names.add(resource.name)
        elif resource.kind == PVS.kind:  # a static PV's storageClassName needs no StorageClass
            names.add(ClaimSpec(Field(resource)).storage_class_name or None)
    for operator_class in context.render_plan.operator_classes:
        names.add(operator_class.name)
        if operator_class.is_default:
            names.add(None)
    return names


def _report_missing_class(
    context: PreflightContext, reference: _ClassReference, choices: str
) -> Iterator[Finding]:
    consumer, class_name, trigger_path = reference
    if class_name is None:
        problem = "names no StorageClass, and the cluster has no default"
        remedy = f"name one ({choices}) in volumeClaims, or set storageClasses.default"
    else:
        problem = f"names the StorageClass {class_name}, which will not exist"
        remedy = f"generate or install it, or name another ({choices})"
    pvs = context.reader.list_objects(PVS)
    matching_pvs = [pv for pv in pvs if pv.storage_class_name == (class_name or "")]
    severity = Severity.WARNING
    if _are_pvcs_bound(context, consumer):
        if class_name is None:
            return
        problem += "; bound PVCs stay bound, but none can be provisioned or expanded"
    elif any(class_name or not pv.is_bound for pv in matching_pvs):
        problem += "; only existing PVs can be bound"
    elif not context.is_unchanged(consumer, trigger_path):
        severity = Severity.ERROR
    yield make_finding(severity, consumer, problem, remedy)


def _are_pvcs_bound(context: PreflightContext, consumer: Resource) -> bool:
    for pvc_change in context.get_changes(PVCS):
        if pvc_change.resource is consumer:
            return bool(pvc_change.live and pvc_change.live.is_bound)
    for change in context.get_changes(STATEFUL_SETS):
        if change.resource is consumer:
            return _are_template_pvcs_bound(context, change.predicted)
    return False


def _are_template_pvcs_bound(context: PreflightContext, stateful_set: StatefulSet) -> bool:
    for template_name in stateful_set.claim_templates:
        pvcs = find_template_pvcs(context, stateful_set, template_name)
        if not all(ordinal in pvcs and pvcs[ordinal].is_bound for ordinal in stateful_set.ordinals):
            return False
    return True


def _iter_references(context: PreflightContext) -> Iterator[_ClassReference]:
    stream, workloads = context.desired.stream, context.render_plan.workloads
    for operand in workloads.find_with_claim_templates(stream):
        for template in workloads.get_claim_templates(operand):
            if template["spec"].value:
                yield from _iter_claim_references(operand, template, template.path)
    for pvc in stream.find(PVCS.group, PVCS.kind):
        yield from _iter_claim_references(pvc, Field(pvc))
    for stateful_set in find_stateful_sets(stream):
        for template in stateful_set["spec"]["volumeClaimTemplates"].get_items():
            yield from _iter_claim_references(stateful_set, template)
    for workload, pod_spec in workloads.iter_pod_specs(stream):
        for volume in pod_spec["volumes"].get_items():
            if (template := volume["ephemeral"]["volumeClaimTemplate"]).value:
                yield from _iter_claim_references(workload, template)
    for provisioner in stream.find("hostpathprovisioner.kubevirt.io", "HostPathProvisioner"):
        for pool in provisioner["spec"]["storagePools"].get_items():
            yield _ClassReference(provisioner, pool["pvcTemplate"]["storageClassName"].as_str())


def _iter_claim_references(
    consumer: Resource, claim: Field, trigger_path: FieldPath = ("spec",)
) -> Iterator[_ClassReference]:
    """Yield the StorageClass that `claim` needs, unless it names its PV."""
    spec = ClaimSpec(claim)
    if not spec.volume_name:
        class_name = None if uses_default_class(claim) else spec.storage_class_name
        yield _ClassReference(consumer, class_name, trigger_path)


def _check_lost_default(context: PreflightContext) -> Iterator[Finding]:
    """Warn if no default remains, as after a rollback of the deploy that changed the default."""
    changes = context.get_changes(STORAGE_CLASSES)
    defaults = [change.live for change in changes if change.live and change.live.is_default]
    if not defaults or has_default_class_after_deploy(context):
        return
    remedy = "name one in storageClasses.default"
    for live in list_other_classes(context):
        if live.annotations.get(DEFAULT_ANNOTATIONS[0]) == "false":
            command = format_set_default_command(live, "true")
            remedy += f", or make {live.name} the default with `{command}`"
            break
    problem = (
        "stops being the default, and no other StorageClass is; "
        "a PVC that names none would stay Pending"
    )
    yield make_finding(Severity.WARNING, defaults[0], problem, remedy)
