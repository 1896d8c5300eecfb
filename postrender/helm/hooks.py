"""Interprets a hook's annotations as Helm does."""

from postrender.kubernetes.manifest.resource import HOOK_ANNOTATION, Resource

_DELETE_POLICY_ANNOTATION = "helm.sh/hook-delete-policy"
_BEFORE_CREATION_POLICY = "before-hook-creation"
_SUCCEEDED_POLICY = "hook-succeeded"
_DELETE_POLICIES = (_BEFORE_CREATION_POLICY, _SUCCEEDED_POLICY, "hook-failed")
_VERBS = ("install", "upgrade", "rollback", "delete")
_KNOWN_EVENTS = {
    "test",
    "test-success",
    *(f"{phase}-{verb}" for phase in ("pre", "post") for verb in _VERBS),
}


def is_triggered_by(hook: Resource, *verbs: str) -> bool:
    """Return whether Helm runs `hook` before or after one of `verbs`.

    Helm skips a hook that lists any unknown event, such as `crd-install`.
    """
    events = _parse_list_annotation(hook, HOOK_ANNOTATION)
    return events <= _KNOWN_EVENTS and any(
        {f"pre-{verb}", f"post-{verb}"} & events for verb in verbs
    )


def is_deleted_before_creation(hook: Resource) -> bool:
    """Return whether Helm deletes an existing object of the same name before it creates `hook`."""
    return _BEFORE_CREATION_POLICY in _get_delete_policies(hook)


def is_deleted_on_success(hook: Resource) -> bool:
    """Return whether Helm deletes `hook` after it has succeeded."""
    return _SUCCEEDED_POLICY in _get_delete_policies(hook)


def is_ever_deleted(hook: Resource) -> bool:
    """Return whether any delete policy of `hook` makes Helm delete an object of its name."""
    return not _get_delete_policies(hook).isdisjoint(_DELETE_POLICIES)


def runs_after(hook: Resource, verb: str) -> bool:
    """Return whether Helm runs `hook` after it has applied the manifest of `verb`."""
    return f"post-{verb}" in _parse_list_annotation(hook, HOOK_ANNOTATION)


def _get_delete_policies(hook: Resource) -> set[str]:
    if hook.kind == "CustomResourceDefinition":  # Helm never deletes a CRD hook
        return set()
    return _parse_list_annotation(hook, _DELETE_POLICY_ANNOTATION, _BEFORE_CREATION_POLICY)


def _parse_list_annotation(hook: Resource, annotation: str, default: str = "") -> set[str]:
    text = hook.header["metadata"]["annotations"][annotation].as_str(default)
    return {item.strip().lower() for item in text.split(",")}
