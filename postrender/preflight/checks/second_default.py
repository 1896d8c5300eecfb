"""second-default: the cluster would have two default StorageClasses or VolumeSnapshotClasses."""

from collections.abc import Iterator

from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.helm.ownership import find_foreign_owner
from postrender.kubernetes import snapshot_class
from postrender.kubernetes.kinds import STORAGE_CLASSES
from postrender.kubernetes.merge_patch import create_merge_patch
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.kubernetes.reconcilers import find_reconciler
from postrender.kubernetes.storage_class import DEFAULT_ANNOTATIONS
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.operations.patch_fields import PatchFields
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity, check_each, make_finding
from postrender.preflight.storage_classes import (
    format_set_default_command,
    is_retained,
    list_retained_classes,
)

_SNAPSHOT_CLASSES: ObjectRef = ObjectRef(f"{snapshot_class.GROUP}/v1", snapshot_class.KIND)


def check_second_default(context: PreflightContext) -> Iterator[Finding]:
    """Report each default that competes with a desired default in `context`."""
    yield from check_each([context], _check_storage_classes)
    yield from check_each([context], _check_snapshot_classes)


def _check_storage_classes(context: PreflightContext) -> Iterator[Finding]:
    changes = context.get_changes(STORAGE_CLASSES)
    defaults = [change.desired for change in changes if change.desired.is_default]
    if not defaults:
        return
    for other in defaults[1:]:
        yield _make_warning(defaults[0], other, "name one in storageClasses.default")
    for live in list_retained_classes(context):
        if live.is_default:
            yield _check_live_default(context, defaults[0], live)


def _check_live_default(
    context: PreflightContext, desired: StorageClass, live: StorageClass
) -> Finding:
    """Plan to unset the default `live` if the config names `desired`, or else warn."""
    updated = live.copy()
    keys = [key for key in DEFAULT_ANNOTATIONS if live.annotations.get(key) == "true"]
    updated["metadata"]["annotations"].update(dict.fromkeys(keys, "false"))
    is_named = context.render_plan.class_options.named_default == desired.name
    # A reconciler reverts the patch even on a StorageClass that this release owns.
    if owner := find_foreign_owner(live, context.release) or find_reconciler(live):
        remedy = f"{owner} would restore its default annotation; disable it there"
    elif is_named and context.action.runs_operations and _can_patch(context, live, updated):
        operation = PatchFields(f"unset the default annotation of {live}", live, updated)
        problem = f"becomes the default, in place of {live.name}"
        return context.make_repair_finding(desired, problem, operation)
    else:
        remedy = f"run `{format_set_default_command(live, 'false')}`"
    return _make_warning(desired, live, f"{remedy}, or set storageClasses.default to false")


def _can_patch(context: PreflightContext, live: StorageClass, updated: StorageClass) -> bool:
    request = WriteRequest("patch", live.ref, create_merge_patch(live.data, updated.data))
    result = context.reader.submit_dry_run(request)
    is_forbidden = result.reason is StatusReason.FORBIDDEN
    return result.ok or (is_forbidden and not context.action.needs_permissions)


def _make_warning(desired: StorageClass, other: StorageClass, remedy: str) -> Finding:
    problem = f"is the default, and so is {other.name}; new PVCs get whichever is newer"
    return make_finding(Severity.WARNING, desired, problem, remedy)


def _check_snapshot_classes(context: PreflightContext) -> Iterator[Finding]:
    desired_classes = [change.desired for change in context.get_changes(_SNAPSHOT_CLASSES)]
    desired_names = {desired.name for desired in desired_classes}
    for desired in filter(_is_default_snapshot_class, desired_classes):
        for live in context.reader.list_objects(_SNAPSHOT_CLASSES):
            if (
                _is_default_snapshot_class(live)
                and live.name not in desired_names
                and is_retained(live, context.release)
                and live["driver"].as_str() == desired["driver"].as_str()
            ):
                yield make_finding(
                    Severity.WARNING,
                    desired,
                    f"is its driver's default, and so is {live.name}; "
                    "each VolumeSnapshot must name its VolumeSnapshotClass",
                    "set storageClasses.snapshots.default to false",
                )


def _is_default_snapshot_class(candidate: ApiObject) -> bool:
    return candidate.annotations.get(snapshot_class.DEFAULT_ANNOTATION) == "true"
