"""The model of a generated chart, and its manifest."""

from dataclasses import MISSING, dataclass, fields

import yaml

GROUP = "example.com"
BUILT_IN_KINDS = ("Deployment", "StatefulSet", "CronJob")
# A Database owns a PVC, as in CloudNativePG. A Monitor owns a StatefulSet, as a Prometheus does.
CUSTOM_KINDS = ("Database", "Monitor")
UNREADY_IMAGE = "unready"
OWNER_CONFIG_MAP = "owner"


class _Model:
    def __repr__(self):
        """Omit the fields that have their default value, to keep traces short."""
        values = (
            repr(value) if field.default is MISSING else f"{field.name}={value!r}"
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        )
        return f"{type(self).__name__}({', '.join(values)})"


@dataclass(frozen=True, repr=False)
class Volume(_Model):
    """A mount. `source` is pvc, template, existing (a PVC that is only named) or emptyDir."""

    source: str
    name: str
    mount_path: str
    sub_path: str = ""
    size_gib: int = 1
    keep: bool = False
    hook: tuple[str, str] | None = None  # the events and the delete policy


@dataclass(frozen=True, repr=False)
class Component(_Model):
    """A workload or custom resource. `role`, its container's name, survives every mutation."""

    role: str
    kind: str
    name: str
    volumes: tuple[Volume, ...]
    replicas: int = 1
    start_ordinal: int = 0
    when_deleted: str = "Retain"
    when_scaled: str = "Retain"
    selector_version: int = 0
    image_version: int = 0
    keep: bool = False
    hook: tuple[str, str] | None = None
    in_chart_namespace: bool = False

    def get_namespace(self, release_namespace):
        """Return the namespace of this component in a release in `release_namespace`."""
        if self.in_chart_namespace:
            return get_chart_namespace(release_namespace)
        return release_namespace

    def list_pvc_names(self, volume):
        """Return the names of the PVCs that back `volume`."""
        if self.kind == "Database":
            return [f"{self.name}-1"]
        if volume.source == "template":
            ordinals = range(self.start_ordinal, self.start_ordinal + self.replicas)
            return [f"{volume.name}-{self.name}-{ordinal}" for ordinal in ordinals]
        return [] if volume.source == "emptyDir" else [volume.name]


@dataclass(frozen=True, repr=False)
class Chart(_Model):
    """A chart. `failing_hook` holds the events of a hook that fails."""

    components: tuple[Component, ...]
    has_namespace: bool = False
    keep_namespace: bool = False
    has_owner_config_map: bool = True
    is_list: bool = False
    failing_hook: str = ""
    has_unready_pods: bool = False

    @property
    def has_data_hook(self):
        """Whether a PVC or a custom resource is a hook."""
        return any(item.hook for owner in self.components for item in (owner, *owner.volumes))


def get_chart_namespace(release_namespace):
    """Return the name of the Namespace that a chart in `release_namespace` declares."""
    return f"{release_namespace}-data"


def render_manifest(chart, release_namespace):
    """Return the YAML stream of `chart` for a release in `release_namespace`."""
    objects = [_make_object("v1", "ConfigMap", "settings")]
    if chart.has_owner_config_map:
        objects.append(_make_object("v1", "ConfigMap", OWNER_CONFIG_MAP))
    for component in chart.components:
        objects += _make_component_objects(component, release_namespace, chart.has_unready_pods)
    if chart.failing_hook:
        objects.append(_make_failing_job(chart.failing_hook))
    if chart.is_list:
        # Helm recognizes a hook only at the top level.
        hooks = [item for item in objects if "helm.sh/hook" in item["metadata"]["annotations"]]
        items = [item for item in objects if item not in hooks]
        objects = [{"apiVersion": "v1", "kind": "List", "items": items}, *hooks]
    if chart.has_namespace:
        name = get_chart_namespace(release_namespace)
        objects.append(_make_object("v1", "Namespace", name, keep=chart.keep_namespace))
    return yaml.safe_dump_all(objects, default_flow_style=None, width=200)


def make_pvc_spec(size_gib=1):
    """Return the spec of a PVC that requests `size_gib` from the default StorageClass."""
    requests = {"storage": f"{size_gib}Gi"}
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": requests}}


def make_pod_spec(component, image="app"):
    """Return the pod spec of `component`, whose container runs `image`."""
    mounts, volumes = [], []
    for volume in component.volumes:
        sub_path = {"subPath": volume.sub_path} if volume.sub_path else {}
        mounts.append({"name": volume.name, "mountPath": volume.mount_path, **sub_path})
        if volume.source == "emptyDir":
            volumes.append({"name": volume.name, "emptyDir": {}})
        elif volume.source != "template":
            source = {"claimName": volume.name}
            volumes.append({"name": volume.name, "persistentVolumeClaim": source})
    image = f"{image}-{component.role}:{component.image_version}"
    container = {"name": component.role, "image": image, "volumeMounts": mounts}
    return {"containers": [container], "volumes": volumes}


def make_workload_spec(component, image="app"):
    """Return the spec of the built-in workload `component`, whose container runs `image`."""
    labels = {"app": f"{component.name}-{component.kind}-{component.selector_version}".lower()}
    template = {"metadata": {"labels": labels}, "spec": make_pod_spec(component, image)}
    if component.kind == "CronJob":
        template["spec"]["restartPolicy"] = "Never"
        return {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template}}}
    selector = {"matchLabels": dict(labels)}
    spec = {"replicas": component.replicas, "selector": selector, "template": template}
    if component.kind == "StatefulSet":
        spec["serviceName"] = component.name
        if claim_templates := [
            {"metadata": {"name": volume.name}, "spec": make_pvc_spec(volume.size_gib)}
            for volume in component.volumes
            if volume.source == "template"
        ]:
            spec["volumeClaimTemplates"] = claim_templates
        if component.start_ordinal:
            spec["ordinals"] = {"start": component.start_ordinal}
        policy = {"whenDeleted": component.when_deleted, "whenScaled": component.when_scaled}
        if "Delete" in policy.values():
            spec["persistentVolumeClaimRetentionPolicy"] = policy
    return spec


def _make_component_objects(component, release_namespace, has_unready_pods):
    namespace = component.get_namespace(release_namespace)

    def make_item(api_version, kind, model, spec):
        item = _make_object(api_version, kind, model.name, model.keep, model.hook)
        if component.in_chart_namespace:
            item["metadata"]["namespace"] = namespace
        return item | {"spec": spec}

    if component.kind in CUSTOM_KINDS:
        return [make_item(f"{GROUP}/v1", component.kind, component, _make_custom_spec(component))]
    api_version = "batch/v1" if component.kind == "CronJob" else "apps/v1"
    spec = make_workload_spec(component, UNREADY_IMAGE if has_unready_pods else "app")
    return [
        make_item(api_version, component.kind, component, spec),
        *(
            make_item("v1", "PersistentVolumeClaim", volume, make_pvc_spec(volume.size_gib))
            for volume in component.volumes
            if volume.source == "pvc"
        ),
    ]


def _make_custom_spec(component):
    (volume,) = component.volumes
    spec = {"role": component.role, "version": component.image_version}
    if component.kind == "Database":
        spec["storage"] = {"size": "1Gi"}
    elif volume.source == "template":
        claim_template = {"metadata": {"name": volume.name}, "spec": make_pvc_spec()}
        spec["storage"] = {"volumeClaimTemplate": claim_template}
    return spec


def _make_failing_job(events):
    pod_spec = {"containers": [{"name": "fail", "image": "fail"}], "restartPolicy": "Never"}
    job = _make_object("batch/v1", "Job", "fail", hook=(events, ""))
    return job | {"spec": {"template": {"spec": pod_spec}}}


def _make_object(api_version, kind, name, keep=False, hook=None):
    events, delete_policy = hook or ("", "")
    annotations = {
        "helm.sh/resource-policy": "keep" if keep else "",
        "helm.sh/hook": events,
        "helm.sh/hook-delete-policy": delete_policy,
    }
    annotations = {key: value for key, value in annotations.items() if value}
    metadata = {"name": name, "annotations": annotations}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}
