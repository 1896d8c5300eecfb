"""claim-drift: the live PVCs of a StatefulSet differ from their claim template."""

import json
from collections.abc import Iterator
from enum import Enum, auto
from functools import partial

from postrender.kubernetes.kinds import STATEFUL_SETS
from postrender.kubernetes.views.pvc import ClaimSpec, PersistentVolumeClaim
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.operations.modify_pvcs import PvcChange
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange
from postrender.preflight.findings import Finding, Severity, check_each, make_finding
from postrender.preflight.template_pvcs import find_template_pvcs
from postrender.preflight.volume_rules import format_keep_value_remedy
from postrender.system.console import format_list


class _Drift(Enum):
    STORAGE_CLASS = auto()
    LARGER = auto()
    SMALLER = auto()


def check_claim_drift(context: PreflightContext) -> Iterator[Finding]:
    """Warn about the PVCs in `context` whose size or StorageClass is not their template's."""
    return check_each(context.get_changes(STATEFUL_SETS), partial(_check_stateful_set, context))


def _check_stateful_set(
    context: PreflightContext, change: ObjectChange[StatefulSet]
) -> Iterator[Finding]:
    live_templates = change.live.claim_templates if change.live else {}
    for name, template in change.predicted.claim_templates.items():
        live_template = live_templates.get(name, template)
        groups: dict[tuple[_Drift, str], list[PersistentVolumeClaim]] = {}
        for pvc in find_template_pvcs(context, change.predicted, name).values():
            for key in _iter_drifts(context, pvc.spec, live_template, template):
                groups.setdefault(key, []).append(pvc)
        for (drift, value), pvcs in groups.items():
            yield _make_warning(change.predicted, name, drift, value, pvcs)


def _iter_drifts(
    context: PreflightContext, actual: ClaimSpec, live_template: ClaimSpec, template: ClaimSpec
) -> Iterator[tuple[_Drift, str]]:
    """Yield each way in which `actual` differs from `template`, with the value in `actual`."""
    if template.storage_class_name not in ("", actual.storage_class_name):
        yield _Drift.STORAGE_CLASS, actual.storage_class_name
    # claim-changed reports a template that this deploy expands or, outside a rollback, shrinks.
    added_bytes = template.size_bytes - live_template.size_bytes
    if actual.size_bytes > template.size_bytes and (added_bytes >= 0 or context.action.is_rollback):
        yield _Drift.LARGER, actual.size
    elif actual.size_bytes < template.size_bytes and not added_bytes:
        yield _Drift.SMALLER, actual.size


def _make_warning(
    stateful_set: StatefulSet,
    template_name: str,
    drift: _Drift,
    value: str,
    pvcs: list[PersistentVolumeClaim],
) -> Finding:
    template, names = stateful_set.claim_templates[template_name], [pvc.name for pvc in pvcs]
    difference = f"{value}, not {template.size}"
    match drift:
        case _Drift.STORAGE_CLASS:
            difference = f"the StorageClass {value or '(none)'}, not {template.storage_class_name}"
            remedy = "a PVC's StorageClass is immutable; `attributes` can modify its volume"
        case _Drift.LARGER:
            remedy = format_keep_value_remedy(stateful_set, "capacity", value, template_name)
        case _Drift.SMALLER:
            patch = json.dumps(PvcChange(pvcs[0], template.size).request.body)
            arguments = f"{' '.join(names)} -n {stateful_set.namespace} -p '{patch}'"
            remedy = f"run `kubectl patch pvc {arguments}`"
    verb = "has" if len(names) == 1 else "have"
    problem = f"{format_list(names)} {verb} {difference} as in the claim template"
    return make_finding(Severity.WARNING, stateful_set, problem, remedy)
