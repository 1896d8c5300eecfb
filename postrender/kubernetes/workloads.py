"""The paths of the pod templates, placement fields and claim templates of each workload kind."""

from collections.abc import Callable, Iterator, Sequence

from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.yaml_io.fields import Field

type GroupKind = tuple[str, str]


class WorkloadLayout:
    """The field paths of one kind. Each path is a string of keys joined by dots."""

    def __init__(
        self,
        *pod_template_paths: str,
        is_rolling: bool = True,
        placement_paths: Sequence[str] = (),
        claim_template_paths: Sequence[str] = (),
    ) -> None:
        self.pod_template_paths = list(pod_template_paths)
        self.is_rolling = is_rolling  # whether a changed pod template replaces the pods
        self.placement_paths = list(placement_paths)  # mappings that an operator copies to pods
        self.claim_template_paths = list(claim_template_paths)

    def with_overrides(self, overrides: WorkloadLayout) -> WorkloadLayout:
        """Return a copy in which each non-empty path list of `overrides` replaces this one's."""
        return WorkloadLayout(
            *(overrides.pod_template_paths or self.pod_template_paths),
            is_rolling=self.is_rolling,
            placement_paths=overrides.placement_paths or self.placement_paths,
            claim_template_paths=overrides.claim_template_paths or self.claim_template_paths,
        )


KRUISE = "apps.kruise.io"
KNATIVE = "serving.knative.dev"
_PROMETHEUS = "monitoring.coreos.com"

_ROLLING = WorkloadLayout("spec.template")
_NOT_ROLLING = WorkloadLayout("spec.template", is_rolling=False)
_OPERATOR_MANAGED = WorkloadLayout(
    placement_paths=["spec"], claim_template_paths=["spec.storage.volumeClaimTemplate"]
)

_BUILT_IN_LAYOUTS = {
    ("apps", "Deployment"): _ROLLING,
    ("apps", "StatefulSet"): _ROLLING,
    ("apps", "DaemonSet"): _ROLLING,
    ("extensions", "Deployment"): _ROLLING,
    ("extensions", "DaemonSet"): _ROLLING,
    ("argoproj.io", "Rollout"): _ROLLING,
    ("apps.openshift.io", "DeploymentConfig"): _ROLLING,
    ("", "DeploymentConfig"): _ROLLING,
    (KNATIVE, "Service"): _ROLLING,
    (KNATIVE, "Configuration"): _ROLLING,
    (KRUISE, "CloneSet"): _ROLLING,
    (KRUISE, "StatefulSet"): _ROLLING,
    (KRUISE, "DaemonSet"): _ROLLING,
    (KRUISE, "UnitedDeployment"): WorkloadLayout(
        "spec.template.deploymentTemplate.spec.template",
        "spec.template.statefulSetTemplate.spec.template",
        "spec.template.advancedStatefulSetTemplate.spec.template",
        "spec.template.cloneSetTemplate.spec.template",
    ),
    ("", "Pod"): WorkloadLayout("", is_rolling=False),
    ("", "PodTemplate"): WorkloadLayout("template", is_rolling=False),
    ("", "ReplicationController"): _NOT_ROLLING,
    ("apps", "ReplicaSet"): _NOT_ROLLING,
    ("batch", "Job"): _NOT_ROLLING,
    ("batch", "CronJob"): WorkloadLayout("spec.jobTemplate.spec.template", is_rolling=False),
    (KRUISE, "BroadcastJob"): _NOT_ROLLING,
    (KRUISE, "AdvancedCronJob"): WorkloadLayout(
        "spec.template.jobTemplate.spec.template",
        "spec.template.broadcastJobTemplate.spec.template",
        is_rolling=False,
    ),
    (_PROMETHEUS, "Prometheus"): _OPERATOR_MANAGED,
    (_PROMETHEUS, "PrometheusAgent"): _OPERATOR_MANAGED,
    (_PROMETHEUS, "Alertmanager"): _OPERATOR_MANAGED,
    (_PROMETHEUS, "ThanosRuler"): _OPERATOR_MANAGED,
}
# In other groups a pod template is optional, as for a Rollout with a `workloadRef`.
_GROUPS_REQUIRING_POD_TEMPLATE = ("apps", "batch")


class WorkloadCatalog:
    """Finds workloads in a stream, and the pod and claim templates in a workload."""

    def __init__(self, custom_layouts: dict[GroupKind, WorkloadLayout]) -> None:
        """Add `custom_layouts` to the built-in layouts, overriding their paths."""
        self._custom_kinds = frozenset(custom_layouts)
        self._layouts = _BUILT_IN_LAYOUTS | {
            group_kind: _BUILT_IN_LAYOUTS.get(group_kind, WorkloadLayout()).with_overrides(layout)
            for group_kind, layout in custom_layouts.items()
        }

    def find(self, stream: ManifestStream, kind: str = "") -> list[Resource]:
        """Return the resources in `stream` that have pods, directly or through an operator.

        A non-empty `kind` restricts the result to that kind.
        """
        group_kinds = self._select_kinds(
            lambda layout: bool(layout.pod_template_paths or layout.placement_paths)
        )
        return stream.find_any({key for key in group_kinds if kind in ("", key[1])})

    def find_rolling(self, stream: ManifestStream) -> Iterator[Resource]:
        """Yield the resources in `stream` whose pods are replaced when the pod template changes.

        That includes a PodTemplate or ReplicaSet that a Rollout's `workloadRef` names.
        """
        yield from stream.iter_by_kinds(
            self._select_kinds(lambda layout: layout.is_rolling and bool(layout.pod_template_paths))
        )
        rollouts = stream.find("argoproj.io", "Rollout")
        references = (rollout["spec"]["workloadRef"] for rollout in rollouts)
        referenced = {
            (reference["kind"].as_str(), reference["name"].as_str())
            for reference in references
            if reference.value
        }
        if referenced:
            for resource in stream.iter_by_kinds({("", "PodTemplate"), ("apps", "ReplicaSet")}):
                if (resource.kind, resource.name) in referenced:
                    yield resource

    def find_with_claim_templates(self, stream: ManifestStream) -> list[Resource]:
        """Return the custom resources in `stream` that take a claim template. No StatefulSets."""
        return stream.find_any(self._select_kinds(lambda layout: bool(layout.claim_template_paths)))

    def is_configured(self, resource: Resource) -> bool:
        """Return whether the kind of `resource` has a custom layout."""
        return (resource.group, resource.kind) in self._custom_kinds

    def iter_pod_specs(self, stream: ManifestStream) -> Iterator[tuple[Resource, Field]]:
        """Yield each workload in `stream` that is not exempt, with each of its pod specs."""
        for workload in self.find(stream):
            if not workload.is_exempt:
                for template in self.get_pod_templates(workload):
                    yield workload, template["spec"]

    def get_pod_templates(self, resource: Resource) -> list[Field]:
        """Return the pod templates of `resource` that have a non-empty `spec`."""
        templates = _get_fields(resource, self._get_layout(resource).pod_template_paths)
        return [template for template in templates if template["spec"].as_dict()]

    def require_pod_templates(self, resource: Resource) -> list[Field]:
        """Return the pod templates of `resource`. Raise if its kind needs one and it has none."""
        templates = self.get_pod_templates(resource)
        paths = self._get_layout(resource).pod_template_paths
        if templates or not paths:
            return templates
        missing_spec = Field(resource).get_dotted_field(paths[0])["spec"]
        if self.is_configured(resource):
            raise missing_spec.make_error(
                "is missing; correct `podTemplate` in the config, or exempt this object"
            )
        if resource.group in _GROUPS_REQUIRING_POD_TEMPLATE:
            raise missing_spec.make_error(f"is missing, and a {resource.kind} needs it")
        return []

    def get_operator_placements(self, resource: Resource) -> list[Field]:
        """Return the fields of `resource` that take `nodeSelector`, `tolerations` and `affinity`.

        The fields need not exist yet.
        """
        return _get_fields(resource, self._get_layout(resource).placement_paths)

    def get_claim_templates(self, resource: Resource) -> list[Field]:
        """Return the fields of `resource` that take a PVC template. They need not exist yet."""
        return _get_fields(resource, self._get_layout(resource).claim_template_paths)

    def find_layout(self, group: str, kind: str) -> WorkloadLayout:
        """Return the layout of `kind` in `group`, which is empty if that is not a workload."""
        return self._layouts.get((group, kind)) or WorkloadLayout()

    def _get_layout(self, resource: Resource) -> WorkloadLayout:
        return self._layouts[resource.group, resource.kind]

    def _select_kinds(self, predicate: Callable[[WorkloadLayout], bool]) -> set[GroupKind]:
        return {group_kind for group_kind, layout in self._layouts.items() if predicate(layout)}


def iter_containers(pod_spec: Field) -> Iterator[Field]:
    """Yield the regular, init and ephemeral containers of `pod_spec`."""
    for key in ("containers", "initContainers", "ephemeralContainers"):
        yield from pod_spec[key].get_items()


def _get_fields(resource: Resource, dotted_paths: list[str]) -> list[Field]:
    return list(map(Field(resource).get_dotted_field, dotted_paths))
