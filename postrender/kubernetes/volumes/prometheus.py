"""The storage of the StatefulSets that prometheus-operator creates from its resources."""

from pathlib import PurePosixPath
from typing import NamedTuple

from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.volumes.workload import Mount, VolumeSource, Workload

_GROUP = "monitoring.coreos.com"


class _Layout(NamedTuple):
    name_prefix: str
    volume_suffix: str
    container: str
    mount_path: str
    sub_path: str


_LAYOUTS = {
    "Prometheus": _Layout("prometheus", "db", "prometheus", "/prometheus", "prometheus-db"),
    "PrometheusAgent": _Layout("prom-agent", "db", "prometheus", "/prometheus", "prometheus-db"),
    "Alertmanager": _Layout(
        "alertmanager", "db", "alertmanager", "/alertmanager", "alertmanager-db"
    ),
    "ThanosRuler": _Layout("thanos-ruler", "data", "thanos-ruler", "/thanos/data", ""),
}


def parse_prometheus_resource(resource: ApiObject) -> Workload | None:
    """Return the storage that `resource` asks for, or None if it is of another operator."""
    if resource.ref.group != _GROUP or not (layout := _LAYOUTS.get(resource.ref.kind)):
        return None
    storage = resource["spec"]["storage"]
    stateful_set_name = f"{layout.name_prefix}-{resource.name}"
    default_name = f"{stateful_set_name}-{layout.volume_suffix}"
    template_name = storage["volumeClaimTemplate"]["metadata"]["name"].as_str() or default_name
    is_ephemeral = any(storage[key].value is not None for key in ("emptyDir", "ephemeral"))
    is_persistent = storage.value is not None and not is_ephemeral
    mount = Mount(
        layout.container,
        PurePosixPath(layout.mount_path),
        PurePosixPath("" if storage["disableMountSubPath"].as_bool() else layout.sub_path),
        template_name,
        VolumeSource.CLAIM_TEMPLATE if is_persistent else VolumeSource.OTHER,
        template_name if is_persistent else "",
    )
    return Workload(
        resource.ref,
        {layout.container: layout.container},
        (mount,),
        stateful_set_name,
        range(resource["spec"]["replicas"].as_int(1)),
        shard_count=max(resource["spec"]["shards"].as_int(1), 1),
        is_operated=True,
    )
