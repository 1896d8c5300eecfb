"""Annotates each pod template with a hash of the config that its pods use."""

from collections.abc import Callable, Iterator

from postrender.config.sections.config_hash import ConfigHashSection
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.sources import ConfigSource
from postrender.kubernetes.workloads import WorkloadCatalog
from postrender.render.context import RenderContext
from postrender.render.hashing.digest import Hasher, PendingHash, Use
from postrender.render.hashing.inputs import ExemptionReason, HashInputs, InputFinder
from postrender.render.hashing.rules import HashRules
from postrender.render.transforms.base import Transform
from postrender.yaml_io.data import QuotedString
from postrender.yaml_io.fields import Field
lazy from postrender.render.hashing.baseline import Baseline

type _TemplateInputs = tuple[Resource, Field, HashInputs]  # workload, pod template and its inputs


class ConfigHashTransform(Transform):
    """Applies the `configHash` section."""

    def __init__(self, section: ConfigHashSection, workloads: WorkloadCatalog) -> None:
        self.rules = HashRules(section, workloads)
        self.enabled = section.enabled
        self.annotation = section.annotation

    def apply(self, stream: ManifestStream, context: RenderContext) -> None:
        self.prepare(stream, context)()

    def prepare(self, stream: ManifestStream, context: RenderContext) -> Callable[[], None]:
        """Start hashing `stream` on other threads. Return a function that writes the hashes."""
        if not self.enabled:
            return lambda: None
        finder, hasher = InputFinder(self.rules, stream, context), self._create_hasher(context)
        templates: list[_TemplateInputs] = []
        hashes: dict[HashInputs, PendingHash] = {}
        for workload, template in self._iter_pod_templates(stream, finder, context):
            inputs = finder.find_inputs(workload, template)
            templates.append((workload, template, inputs))
            if inputs.hashed and inputs not in hashes:
                hashes[inputs] = self._start_hash(hasher, inputs.hashed, context)

        external = self.rules.external
        external.reject_unused_files({*inputs.hashed for inputs in hashes})
        external.warn_about_missing({*inputs.unseen for _, _, inputs in templates}, context)
        for rule in self.rules.skip_rules:
            if rule not in finder.matched_skip_rules:
                message = f"{rule.location}: matches nothing that would be hashed"
                context.add_diagnostic(None, message)
        return lambda: self._write_annotations(templates, hashes, context)

    def hash_source(self, source: ConfigSource, context: RenderContext) -> str:
        """Return the hash of a pod that uses every key of `source`, and no other config."""
        return self._start_hash(self._create_hasher(context), [(source, None)], context)()

    def _iter_pod_templates(
        self, stream: ManifestStream, finder: InputFinder, context: RenderContext
    ) -> Iterator[tuple[Resource, Field]]:
        workloads = self.rules.workloads
        for workload in workloads.find_rolling(stream):
            reason = finder.get_exemption_reason(workload)
            templates = []
            if reason is None:
                templates = workloads.require_pod_templates(workload)
            elif reason is ExemptionReason.NAMED_REVISION:
                context.add_diagnostic(workload, f"gets no hash: {reason}", is_warning=True)
            elif context.deployed and not workload.is_exempt:  # it may have a deployed hash to keep
                templates = workloads.get_pod_templates(workload)
            for template in templates:
                yield workload, template

    def _create_hasher(self, context: RenderContext) -> Hasher:
        return Hasher(self.rules.key_resolver.resolve_key(context.hash_key) or b"")

    def _start_hash(self, hasher: Hasher, uses: list[Use], context: RenderContext) -> PendingHash:
        secrets = [source for source, _ in uses if source.kind != "ConfigMap"]
        if secrets and self.rules.key_resolver.resolve_key(context.hash_key) is None:
            raise self.rules.key_resolver.make_missing_key_error(secrets[0])
        return hasher.start(uses)

    def _write_annotations(
        self,
        templates: list[_TemplateInputs],
        hashes: dict[HashInputs, PendingHash],
        context: RenderContext,
    ) -> None:
        baseline = Baseline(self.rules, context.deployed, context) if context.deployed else None
        for workload, template, inputs in templates:
            annotation = template["metadata"]["annotations"][self.annotation]
            value = hashes[inputs]() if inputs.hashed else ""
            # If nothing is hashed, keep an annotation that the chart set from generated values.
            if baseline and (value or annotation.value is None):
                value = baseline.choose_annotation(workload, template, inputs, value)
            if value:
                annotation.set(QuotedString(value))
