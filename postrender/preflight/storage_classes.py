"""Queries about the live StorageClasses, and about those that exist after the deploy."""

import shlex

from postrender.helm.ownership import is_owned_by_release
from postrender.helm.release import Release, is_kept
from postrender.kubernetes.kinds import STORAGE_CLASSES
from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.storage_class import DEFAULT_ANNOTATIONS, is_default
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import ObjectChange


def list_class_updates(
    context: PreflightContext,
) -> list[tuple[ObjectChange[StorageClass], StorageClass]]:
    """Return the change and the live object of each desired StorageClass that exists.

    Raise ForbiddenError if a StorageClass may seem new only because RBAC hides it.
    """
    changes = context.get_changes(STORAGE_CLASSES)
    if any(not change.live for change in changes):
        context.reader.list_objects(STORAGE_CLASSES)
    return [(change, change.live) for change in changes if change.live]


def list_other_classes(context: PreflightContext) -> list[StorageClass]:
    """Return the live StorageClasses that are not in the desired manifest."""
    desired = context.desired.stream.find(STORAGE_CLASSES.group, STORAGE_CLASSES.kind)
    desired_names = {resource.name for resource in desired}
    live_classes = context.reader.list_objects(STORAGE_CLASSES)
    return [live for live in live_classes if live.name not in desired_names]


def list_retained_classes(context: PreflightContext) -> list[StorageClass]:
    """Return the live StorageClasses that remain without being in the desired manifest."""
    return [live for live in list_other_classes(context) if is_retained(live, context.release)]


def is_retained(live: ApiObject, release: Release) -> bool:
    """Return whether `live` remains after a deploy of `release` whose manifest lacks it."""
    return is_kept(live) or not is_owned_by_release(live, release)


def has_default_class_after_deploy(context: PreflightContext) -> bool:
    """Return whether a desired, hook or retained StorageClass will be the default."""
    hooks = [hook for hook in context.get_hooks() if hook.kind == STORAGE_CLASSES.kind]
    return (
        any(change.predicted.is_default for change in context.get_changes(STORAGE_CLASSES))
        or any(is_default(hook["metadata"]["annotations"].as_str_dict()) for hook in hooks)
        or any(live.is_default for live in list_retained_classes(context))
    )


def format_set_default_command(live: StorageClass, value: str) -> str:
    """Return the kubectl command that sets the default-class annotations of `live` to `value`."""
    annotations = [f"{key}={value}" for key in DEFAULT_ANNOTATIONS if key in live.annotations]
    command = ["kubectl", "annotate", "storageclass", live.name, "--overwrite", *annotations]
    return shlex.join(command)
