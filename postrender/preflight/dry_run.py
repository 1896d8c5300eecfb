"""Sends each desired object to the API server as Helm would, but as a dry run."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import (
    ApiResult,
    ForbiddenError,
    StatusCause,
    StatusReason,
    WriteRequest,
)
from postrender.errors import Error
from postrender.helm.apply_strategy import (
    HELM_FIELD_MANAGER,
    ApplyStrategy,
    build_patch_request,
    to_api_object,
)
from postrender.helm.release import Release
from postrender.kubernetes.kinds import CRDS
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.operations.recreation import check_creatable
from postrender.system.concurrency import map_concurrently

_MIN_PREFETCHED_CRD_BYTES = 100_000


@dataclass(frozen=True)
class ObjectChange[View: ApiObject = ApiObject]:
    """The versions of one object of the release, and the result of its dry run."""

    resource: Resource  # in the desired manifest
    desired: View
    deployed: View | None  # in the base revision
    live: View | None  # also None if RBAC forbids reading it
    predicted: View  # the live object after Helm's request
    result: ApiResult  # as if any field conflict were forced
    conflicts: tuple[StatusCause, ...] = ()

    @property
    def reason(self) -> StatusReason:
        return self.result.reason

    @property
    def is_forbidden(self) -> bool:
        """Whether RBAC denied the read or the dry run."""
        return self.reason is StatusReason.FORBIDDEN

    @property
    def intended(self) -> View:
        """`predicted`, or `desired` if no deployed version shows which fields the chart removed."""
        return self.predicted if self.deployed else self.desired

    def require_readable(self) -> None:
        """Raise ForbiddenError if `live` is None only because RBAC may have hidden the object."""
        if self.is_forbidden and not self.live:
            raise ForbiddenError(self.result.message)


class Comparison(NamedTuple):
    """The desired manifest, compared with the deployed manifest and the cluster."""

    changes: list[ObjectChange]  # only of the kinds that the cluster serves
    removed: list[ObjectRef]  # deployed, and no longer desired


def compare_objects(
    desired: list[Resource],
    deployed: list[Resource],
    reader: CachedClusterReader,
    release: Release,
    strategy: ApplyStrategy,
) -> Comparison:
    """Dry-run the update of `release` from `deployed` to `desired`, as `strategy` sends it."""
    api_versions = {resource.api_version for resource in (*desired, *deployed)}
    map_concurrently(reader.get_api_resources, api_versions)

    def resolve_refs(resources: list[Resource]) -> list[tuple[Resource, ObjectRef]]:
        return [
            (resource, ref)
            for resource in resources
            if (ref := resolve_ref(resource, reader, release))
        ]

    served = resolve_refs(desired)
    deployed_by_identity = {
        ref.identity: (resource, ref) for resource, ref in resolve_refs(deployed)
    }

    def build_object(resource: Resource, ref: ObjectRef) -> ApiObject:
        api_object = to_api_object(resource, ref.namespace)
        release.add_ownership_metadata(api_object)
        return api_object

    def compute_change(resource: Resource, ref: ObjectRef) -> ObjectChange:
        new = build_object(resource, ref)
        deployed_entry = deployed_by_identity.get(ref.identity)
        old = build_object(*deployed_entry) if deployed_entry else None
        try:
            live = reader.get(ref)
        except ForbiddenError as error:
            denial = ApiResult(StatusReason.FORBIDDEN, str(error))
            return ObjectChange(resource, new, old, None, new, denial)
        predicted = strategy.predict_object(old, new, live)
        result, conflicts = submit_dry_run(new, live, predicted, reader, strategy)
        return ObjectChange(resource, new, old, live, predicted, result, conflicts)

    # An object at a version that is not served stays in the release; missing-crd reports it.
    retained = {ref.identity for _, ref in served} | {
        (resource.group, resource.kind, namespace, resource.name)
        for resource in desired
        if not reader.is_served(resource.api_version, resource.kind)
        for namespace in ("", resource.namespace or release.namespace)
    }
    return Comparison(
        changes=map_concurrently(lambda entry: compute_change(*entry), served),
        removed=[ref for _, ref in deployed_by_identity.values() if ref.identity not in retained],
    )


def prefetch_dry_runs(
    deployed: ManifestStream, reader: CachedClusterReader, release: Release, strategy: ApplyStrategy
) -> None:
    """Fill the cache of `reader` with discovery, and with dry runs of the large CRDs in `deployed`.

    The dry run of a large CRD takes half a second, and a CRD seldom changes. Other objects may
    change before `release` is checked, so they are not read yet. If `strategy` replaces objects,
    even a status update would make the prefetched resourceVersion stale.
    """
    with suppress(Error):  # the cache raises it again for the check that needs the result
        api_versions = {resource.api_version for resource in deployed.iter_resources()}
        map_concurrently(reader.get_api_resources, api_versions)
        large_crds = [
            crd
            for crd in deployed.iter_resources({CRDS.kind})
            if len(crd.document.raw) > _MIN_PREFETCHED_CRD_BYTES and not crd.path
        ]
        if not strategy.replaces:
            compare_objects(large_crds, large_crds, reader, release, strategy)


def resolve_ref(
    resource: Resource, reader: CachedClusterReader, release: Release
) -> ObjectRef | None:
    """Return the reference of `resource` in `release`, or None if its kind is not served."""
    if not (api_resource := reader.get_api_resources(resource.api_version).get(resource.kind)):
        return None
    namespace = (resource.namespace or release.namespace) if api_resource.is_namespaced else ""
    return ObjectRef(resource.api_version, resource.kind, namespace, resource.name)


def submit_dry_run(
    desired: ApiObject,
    live: ApiObject | None,
    predicted: ApiObject,
    reader: CachedClusterReader,
    strategy: ApplyStrategy,
) -> tuple[ApiResult, tuple[StatusCause, ...]]:
    """Dry-run the request by which `strategy` applies `desired` and turns `live` into `predicted`.

    Return the result, and the fields that conflict with other field managers.
    """

    def submit_request(request: WriteRequest | None) -> ApiResult:
        return reader.submit_dry_run(request) if request else ApiResult(StatusReason.OK)

    request = strategy.build_request(desired, live, predicted)
    result = submit_request(request)
    conflicts: tuple[StatusCause, ...] = ()
    if request and result.reason is StatusReason.FIELD_CONFLICT:
        conflicts = result.causes
        result = submit_request(replace(request, force=True))  # a conflict hides other errors
    if live and strategy.takes_over_patches:
        conflicts = tuple(cause for cause in conflicts if cause.manager != HELM_FIELD_MANAGER)
        # An apply cannot remove the fields that Helm once patched, until Helm has migrated them.
        if result.has_invalid_fields:
            result = submit_request(build_patch_request(live, predicted))
    if live and result.has_invalid_fields:
        create_result = check_creatable(reader, desired, live)
        if create_result.reason is StatusReason.INVALID:
            return create_result, conflicts
        result = replace(result, reason=StatusReason.IMMUTABLE)
    return result, conflicts
