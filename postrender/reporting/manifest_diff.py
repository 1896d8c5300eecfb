"""Compares two manifests object by object, for `diff` and `explain --since`."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from postrender.helm.apply_strategy import to_api_object
from postrender.kubernetes.manifest.resource import Resource
from postrender.reporting.diff import format_diff
from postrender.yaml_io.data import Data, drop_empty_values


class ChangeKind(StrEnum):
    """How an object differs between two manifests. The values are part of the JSON output."""

    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"
    UNCHANGED = "unchanged"


class ResourceDiff(NamedTuple):
    """The diff of one resource. For a removed object, `resource` is from the old manifest."""

    resource: Resource
    change: ChangeKind
    lines: list[str]

    @classmethod
    def from_lines(cls, resource: Resource, lines: list[str]) -> ResourceDiff:
        """Return the diff of a `resource` in both manifests, which is changed if it has `lines`."""
        return cls(resource, ChangeKind.CHANGED if lines else ChangeKind.UNCHANGED, lines)


def diff_manifests(
    before: Iterable[Resource],
    after: Iterable[Resource],
    release_namespace: str = "",
) -> Iterator[ResourceDiff]:
    """Yield a diff for each resource in `after`, then each removed from `before`.

    An object without a namespace matches one that specifies `release_namespace`.
    """
    old_resources = {_get_identity(resource, release_namespace): resource for resource in before}
    matched_resources = set()
    for resource in after:
        if old_resource := old_resources.get(_get_identity(resource, release_namespace)):
            matched_resources.add(old_resource)
            lines = format_diff(_normalize_data(old_resource), _normalize_data(resource))
            yield ResourceDiff.from_lines(resource, lines)
        else:
            lines = format_diff(None, _normalize_data(resource))
            yield ResourceDiff(resource, ChangeKind.ADDED, lines)
    for old_resource in old_resources.values():
        if old_resource not in matched_resources:
            lines = format_diff(_normalize_data(old_resource), None)
            yield ResourceDiff(old_resource, ChangeKind.REMOVED, lines)


def _get_identity(resource: Resource, release_namespace: str) -> tuple[object, ...]:
    name = resource.name or resource.header["metadata"]["generateName"].as_str()
    namespace = resource.namespace or release_namespace
    return resource.group, resource.kind, namespace, name, resource.is_hook


def _normalize_data(resource: Resource) -> Data:
    """Return `resource` as Helm submits it, so that equivalent scalar text is not a change."""
    data = to_api_object(resource, "").data
    return data | {"metadata": drop_empty_values(data["metadata"])}
