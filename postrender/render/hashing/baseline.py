"""Comparison with the deployed release, to choose an annotation that restarts pods only if needed.

Two invariants make this sound:

- An annotation is kept only together with the config that it was deployed with, so it identifies
  that config in every revision that has it.
- If the pods may have stale config, the annotation differs from the live one, even if the hash
  does not.
"""

from collections.abc import Iterator

from postrender.errors import Error
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.pod_spec import normalize_pod_spec
from postrender.kubernetes.sources import SOURCE_KINDS, iter_sources
from postrender.render.context import DeployedManifests, RenderContext
from postrender.render.hashing.digest import derive_distinct_hash
from postrender.render.hashing.inputs import HashInputs, InputFinder
from postrender.render.hashing.rules import HashRules
from postrender.yaml_io.data import Data, prune_empty
from postrender.yaml_io.fields import Field, Tree
lazy from postrender.kubernetes.objects import ObjectRef


class PodTemplate:
    """A pod template, split into its hash annotation, its other fields and its config."""

    def __init__(self, template: Field, annotation_key: str, inputs: HashInputs) -> None:
        self.annotation = template["metadata"]["annotations"][annotation_key].as_str()
        self.inputs = inputs
        unannotated = Tree(template.value, "")
        unannotated["metadata"]["annotations"].discard(annotation_key)
        if spec := prune_empty(unannotated["spec"].value):
            unannotated["spec"].set(normalize_pod_spec(spec))
        self.normalized_template: Data = prune_empty(unannotated.data)


class WorkloadIndex:
    """The workloads of one revision, or of the cluster, and their config."""

    def __init__(self, rules: HashRules, stream: ManifestStream, context: RenderContext) -> None:
        self._annotation_key = rules.annotation
        self._default_namespace = context.namespace
        self.finder = InputFinder(rules, stream, context)
        self._workloads = {
            self._get_identity(workload): workload for workload in rules.workloads.find(stream)
        }

    def find_counterpart(self, workload: Resource) -> Resource | None:
        """Return the indexed version of `workload`, which may come from another stream."""
        return self._workloads.get(self._get_identity(workload))

    def get_pod_template(self, workload: Resource, template: Field) -> PodTemplate:
        """Return the indexed version of `template` of `workload`, or an empty template."""
        if counterpart := self.find_counterpart(workload):
            template = Field(counterpart, template.path)
            inputs = self.finder.find_inputs(counterpart, template)
            return PodTemplate(template, self._annotation_key, inputs)
        return PodTemplate(Field(Tree(None, "")), self._annotation_key, HashInputs(""))

    def _get_identity(self, workload: Resource) -> tuple[str, ...]:
        namespace = workload.namespace or self._default_namespace
        return workload.group, workload.kind, namespace, workload.name


class Baseline:
    """The deployed state against which new pod templates are compared."""

    def __init__(
        self, rules: HashRules, deployed: DeployedManifests, context: RenderContext
    ) -> None:
        self._annotation_key = rules.annotation
        self._last_successful = WorkloadIndex(rules, deployed.manifest, context)
        self._failed_and_live = None
        if deployed.failed:
            streams = deployed.failed, _build_live_stream(context.live or {})
            self._failed_and_live = [WorkloadIndex(rules, stream, context) for stream in streams]

    def choose_annotation(
        self, workload: Resource, template: Field, inputs: HashInputs, config_hash: str
    ) -> str:
        """Return the annotation for `template` of `workload`, whose `inputs` have `config_hash`.

        An empty `config_hash` or result means no annotation.
        """
        try:
            change = self._compare(workload, template, inputs)
        except Error:
            return config_hash  # a revision may have failed because its manifest is invalid
        if change.can_keep_annotation():
            return change.latest.annotation
        if change.has_stale_pods_with(config_hash):
            return derive_distinct_hash(config_hash, change.live.annotation)
        return config_hash

    def needs_restart(self, workload: Resource, template: Field, inputs: HashInputs) -> bool:
        """Return whether deploying `template` of `workload` unedited leaves `inputs` stale."""
        try:
            change = self._compare(workload, template, inputs)
        except Error:
            return bool(inputs.hashed)
        return change.has_stale_pods_with(change.desired.annotation)

    def _compare(self, workload: Resource, template: Field, inputs: HashInputs) -> _TemplateChange:
        desired = PodTemplate(template, self._annotation_key, inputs)
        latest = live = successful = self._last_successful.get_pod_template(workload, template)
        if self._failed_and_live:
            latest, live = (
                index.get_pod_template(workload, template) for index in self._failed_and_live
            )
        return _TemplateChange(
            desired, successful, latest, live, has_failed=bool(self._failed_and_live)
        )


class _TemplateChange:
    """One pod template: desired, in the last successful and the latest revision, and live."""

    def __init__(
        self,
        desired: PodTemplate,
        successful: PodTemplate,
        latest: PodTemplate,
        live: PodTemplate,
        *,
        has_failed: bool,
    ) -> None:
        self.desired = desired
        self.latest = latest
        self.live = live
        self._has_failed = has_failed
        desired_content, live_content = desired.inputs.content, live.inputs.content
        # Helm continues after a ConfigMap is rejected, so pods can get a new hash with old config.
        # Keys that exist only in the cluster are unmanaged, and are ignored.
        managed_keys = (
            key for key in desired_content | successful.inputs.content if key[0] in SOURCE_KINDS
        )
        is_live = all(desired_content.get(key) == live_content.get(key) for key in managed_keys)
        self._is_config_applied = is_live and desired_content == latest.inputs.content

    def can_keep_annotation(self) -> bool:
        """Return whether the latest revision's annotation, or its absence, is still valid."""
        desired, latest = self.desired, self.latest
        is_unchanged = (
            not (desired.inputs.has_external_sources or latest.inputs.has_external_sources)
            and self._is_config_applied
            and desired.normalized_template == latest.normalized_template
        )
        can_omit_annotation = not (self._has_failed or desired.annotation)
        return is_unchanged and bool(latest.annotation or can_omit_annotation)

    def has_stale_pods_with(self, annotation: str) -> bool:
        """Return whether pods may keep stale config if the template gets `annotation`."""
        if self.live.normalized_template is None:
            return False  # the workload does not exist, so it has no pods
        if self._is_config_applied and self.live.annotation == self.latest.annotation:
            return False
        if self._has_failed:
            # Any revision's template may be live, and Helm removes only the fields that are in the
            # revision that it patches from.
            return annotation in ("", self.live.annotation)
        return (
            annotation == self.live.annotation
            and self.desired.normalized_template == self.latest.normalized_template
        )


def find_stale_workloads(
    rules: HashRules, manifest: ManifestStream, context: RenderContext
) -> list[Resource]:
    """Return the workloads that may keep stale config if a rollback deploys `manifest` unedited."""
    if not (rules.enabled and context.deployed):
        return []
    baseline = Baseline(rules, context.deployed, context)
    finder = InputFinder(rules, manifest, context)
    return [
        workload
        for workload in rules.workloads.find_rolling(manifest)
        if any(
            baseline.needs_restart(workload, template, finder.find_inputs(workload, template))
            for template in rules.workloads.get_pod_templates(workload)
        )
    ]


def build_restart_patch(rules: HashRules, workload: Resource, timestamp: str) -> Data:
    """Return a JSON merge patch that restarts `workload` at `timestamp`, as kubectl does.

    It also removes a hash left by a failed revision, which a later upgrade might write again.
    """
    patch = Tree({}, "")
    for template in rules.workloads.get_pod_templates(workload):
        desired_hash = template["metadata"]["annotations"][rules.annotation].as_str() or None
        Field(patch, template.path)["metadata"]["annotations"].set(
            {rules.annotation: desired_hash, "kubectl.kubernetes.io/restartedAt": timestamp}
        )
    return patch.data


def list_objects_to_read(rules: HashRules, deployed: DeployedManifests | None) -> list[ObjectRef]:
    """Return the objects that `RenderContext.live` must contain, if they exist.

    Those are the external sources of `rules` and, after a failed revision, the workloads and
    sources of `deployed`. A namespace is empty where the chart or the config omits it.
    """
    if not rules.enabled:
        return []
    refs = list(rules.external.from_cluster)
    if deployed and deployed.failed:
        for stream in (deployed.manifest, deployed.failed):
            refs += _iter_source_and_workload_refs(rules, stream)
    return list(dict.fromkeys(refs))


def _iter_source_and_workload_refs(rules: HashRules, stream: ManifestStream) -> Iterator[ObjectRef]:
    for source in iter_sources(stream, SOURCE_KINDS):
        yield ObjectRef("v1", source.kind, source.namespace, source.name)
    for workload in rules.workloads.find_rolling(stream):
        yield ObjectRef(workload.api_version, workload.kind, workload.namespace, workload.name)


def _build_live_stream(live_objects: dict[ObjectRef, Data]) -> ManifestStream:
    objects = []
    for ref, data in live_objects.items():
        tree = Tree(data | {"apiVersion": ref.api_version, "kind": ref.kind}, "")
        tree["metadata"]["namespace"].set(ref.namespace)  # empty where the chart omits it
        objects.append(tree.data)
    stream = ManifestStream(b"")
    stream.insert(objects)
    return stream
