"""The workloads of a release before and after a plan."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import ForbiddenError
from postrender.kubernetes.kinds import DEPLOYMENTS, STATEFUL_SETS
from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.volumes.prometheus import parse_prometheus_resource
from postrender.kubernetes.volumes.workload import Workload, parse_workload
from postrender.kubernetes.workloads import WorkloadCatalog
from postrender.preflight.volumes.changes import PlannedChanges, Update
from postrender.yaml_io.data import Data


def list_live_workloads(
    changes: PlannedChanges, catalog: WorkloadCatalog, reader: CachedClusterReader
) -> list[Workload]:
    """Return the workloads that `changes` affect, as `catalog` describes their kinds.

    For an operator's resource that loses its storage, `reader` supplies the workloads that it owns.
    """
    workloads = [*_parse_object(live, catalog) for live in changes.live_objects]
    parsed = {workload.ref.identity for workload in workloads}
    losing_storage = [
        *(deletion.live for deletion in changes.deletions if deletion.is_final),
        *(each.live for each in changes.updates if each.live and _drops_template(each)),
    ]
    for resource in losing_storage:
        if resource.ref.is_custom_resource and resource.ref.identity not in parsed:
            workloads += _iter_owned_workloads(resource, catalog, reader)
    return workloads


def list_predicted_workloads(changes: PlannedChanges, catalog: WorkloadCatalog) -> list[Workload]:
    """Return the workloads of the release after `changes`, as `catalog` describes their kinds."""
    workloads: list[Workload] = []
    for update in changes.updates:
        parsed = _parse_object(update.predicted, catalog)
        if not parsed and update.predicted.ref.is_custom_resource:
            # Its mounts are unknown, but it may be the successor of a resource of its kind.
            parsed = [Workload(update.predicted.ref, {}, (), is_operated=True)]
        workloads += (replace(workload, is_added=update.is_added) for workload in parsed)
    return workloads


def _parse_object(api_object: ApiObject, catalog: WorkloadCatalog) -> list[Workload]:
    if workload := parse_prometheus_resource(api_object):
        return [workload]
    paths = catalog.find_layout(api_object.ref.group, api_object.ref.kind).pod_template_paths
    pod_specs = [api_object.root.get_dotted_field(path)["spec"] for path in paths]
    return [parse_workload(api_object, pod_specs)] if pod_specs else []


def _drops_template(update: Update) -> bool:
    """Whether an operator's resource loses or renames a claim template."""
    live, predicted = update.live, update.predicted
    if not (live and live.ref.is_custom_resource) or live["spec"].value == predicted["spec"].value:
        return False
    return not {*_iter_templates(live["spec"].value)} <= {*_iter_templates(predicted["spec"].value)}


def _iter_templates(data: Data, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Yield the keys that lead to each PVC spec in `data`, and the names of the mappings there."""
    if isinstance(data, list):
        for item in data:
            yield from _iter_templates(item, keys)
    elif isinstance(data, dict):
        if keys[-2:] == ("resources", "requests") and "storage" in data:
            yield keys
        metadata = data.get("metadata")
        name = metadata.get("name") if isinstance(metadata, dict) else None
        for key, value in data.items():
            yield from _iter_templates(value, (*keys, *([str(name)] if name else []), key))


def _iter_owned_workloads(
    resource: ApiObject, catalog: WorkloadCatalog, reader: CachedClusterReader
) -> Iterator[Workload]:
    for collection in (STATEFUL_SETS, DEPLOYMENTS):
        with suppress(ForbiddenError):  # the garbage collector's prediction covers their deletion
            for owned in reader.list_objects(collection.with_namespace(resource.namespace)):
                for workload in (
                    _parse_object(owned, catalog) if owned.is_owned_by(resource.uid) else ()
                ):
                    yield replace(workload, ref=resource.ref, is_operated=True)
