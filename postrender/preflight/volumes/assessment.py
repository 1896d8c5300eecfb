"""Checks a plan with `find_data_loss`, after any measures that keep its PVCs."""

from dataclasses import dataclass

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.kubernetes.volumes.loss import Loss, LossKind, find_data_loss
from postrender.kubernetes.workloads import WorkloadCatalog
from postrender.preflight.volumes.baseline import Baseline
from postrender.preflight.volumes.changes import PlannedChanges
from postrender.preflight.volumes.forecast import VolumeForecast, forecast_volumes
from postrender.preflight.volumes.retention import RetentionPlan, plan_retention


@dataclass(frozen=True)
class Assessment:
    forecast: VolumeForecast
    retention: RetentionPlan
    losses: list[Loss]  # those that `retention` does not prevent


def assess_changes(
    changes: PlannedChanges,
    catalog: WorkloadCatalog,
    reader: CachedClusterReader,
    *,
    keeps_data: bool,
    baseline: Baseline | None = None,
) -> Assessment:
    """Return what `changes` would lose, reading through `reader` the workloads of `catalog`.

    With `keeps_data`, plan to keep each PVC that would be deleted. With a `baseline`, only the PVCs
    that existed at its time count.
    """
    forecast = forecast_volumes(changes, catalog, reader)
    before = baseline.select_initial(forecast.before) if baseline else forecast.before
    losses = find_data_loss(before, forecast.predict_map())
    deleted = [loss.volume.pvc.ref for loss in losses if loss.kind is LossKind.DELETED]
    retention = plan_retention(forecast, deleted if keeps_data else ())
    if retention.retained:  # a PVC that is kept may still be unmounted
        losses = find_data_loss(before, forecast.predict_map(retention.retained))
    return Assessment(forecast, retention, losses)
