"""Read-only access to a cluster, which sends each distinct request once."""

import json
from dataclasses import replace
from typing import cast

from postrender.cluster.interface import ApiResource, ApiResult, Cluster, WriteRequest
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.kubernetes.redaction import register_object
from postrender.system.concurrency import SingleFlightCache
from postrender.system.redaction import register_names

type _ListKey = tuple[ObjectRef, str, bool, int]


class CachedClusterReader:
    """The reads and dry runs of a `Cluster`. Errors are cached as results are."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._objects: SingleFlightCache[ObjectRef, ApiObject | None] = SingleFlightCache()
        self._lists: SingleFlightCache[_ListKey, list[ApiObject]] = SingleFlightCache()
        self._dry_runs: SingleFlightCache[WriteRequest, ApiResult] = SingleFlightCache()

    def list_api_versions(self) -> list[str]:
        """Return the preferred version of each API group."""
        return self._cluster.list_api_versions()

    def get_api_resources(self, api_version: str) -> dict[str, ApiResource]:
        """Return the resources of `api_version` by kind, or none if it is not served."""
        return self._cluster.get_api_resources(api_version)

    def is_served(self, api_version: str, kind: str) -> bool:
        """Return whether the cluster serves `kind` in `api_version`."""
        return kind in self.get_api_resources(api_version)

    def get[View: ApiObject](self, ref: ObjectRef[View]) -> View | None:
        """Return the object `ref`, or None if it does not exist."""

        def fetch_object() -> ApiObject | None:
            if live := self._cluster.get(ref):
                register_object(live.data)
            return live

        return cast("View | None", self._objects.get_or_compute(ref, fetch_object))

    def list_objects[View: ApiObject](
        self,
        collection: ObjectRef[View],
        *,
        labels: str = "",
        metadata_only: bool = False,
        limit: int = 0,
    ) -> list[View]:
        """Return the objects of `collection`. The options are those of `Cluster.list_objects`."""

        def fetch_objects() -> list[ApiObject]:
            objects: list[ApiObject] = self._cluster.list_objects(
                collection, labels=labels, metadata_only=metadata_only, limit=limit
            )
            register_names(lambda: (each.name for each in objects))
            return objects

        key = (collection, labels, metadata_only, limit)
        return cast("list[View]", self._lists.get_or_compute(key, fetch_objects))

    def submit_dry_run(self, request: WriteRequest) -> ApiResult:
        """Send `request` as a server-side dry run."""
        key = replace(request, body=json.dumps(request.body, sort_keys=True))
        return self._dry_runs.get_or_compute(
            key, lambda: self._cluster.write(request, dry_run=True)
        )
