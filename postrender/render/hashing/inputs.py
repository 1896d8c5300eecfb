"""Classification of a pod's ConfigMap and Secret references: hashed, skipped, reloaded, unseen."""

from enum import StrEnum
from functools import cached_property

from postrender.config.sections.config_hash import SkipRule
from postrender.errors import Error
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.references import Keys, References, find_references
from postrender.kubernetes.sources import ConfigSource, SourceIndex, SourceKey
from postrender.kubernetes.workloads import KNATIVE
from postrender.render.context import RenderContext
from postrender.render.hashing.digest import Use
from postrender.render.hashing.rules import HashRules
from postrender.system import limits
from postrender.yaml_io.fields import Field
lazy from postrender.config.selector import Selector


class ExemptionReason(StrEnum):
    """Why a workload gets no hash."""

    HOOK = "it is a Helm hook"
    EXEMPTED = "it is exempted"
    NAMED_REVISION = "it names its revision, so Knative would refuse a new hash under that name"


class HashInputs:
    """The references of one pod template, grouped by their effect on its hash."""

    def __init__(self, default_namespace: str) -> None:
        self._default_namespace = default_namespace
        self.hashed: list[Use] = []
        self.skipped: list[Use] = []  # exempt, matched by a skip rule, or nondeterministic
        self.reloaded: list[ConfigSource] = []  # by a sidecar, without a restart
        self.unseen: References = {}  # in neither the stream nor the config

    @cached_property
    def content(self) -> dict[SourceKey, bytes]:
        """The hashed values, keyed by the object that contains or generates them."""
        content: dict[SourceKey, bytes] = {}
        for source, keys in self.hashed:
            origin = source.resource or source
            identity = origin.kind, origin.namespace or self._default_namespace, origin.name
            content |= {(*identity, key): source.content[key] for key in source.get_used_keys(keys)}
        return content

    @cached_property
    def has_external_sources(self) -> bool:
        return not all(source.resource for source, _ in self.hashed)


class InputFinder:
    """Resolves references in one stream. Pods with equal references share one `HashInputs`."""

    def __init__(self, rules: HashRules, stream: ManifestStream, context: RenderContext) -> None:
        self._rules = rules
        self._context = context
        self._source_index = SourceIndex(
            stream,
            rules.external.list_sources(context),
            rules.secret_generators.iter_sources(stream),
        )
        self.matched_skip_rules: set[SkipRule] = set()
        self._inputs_cache: dict[object, HashInputs] = {}
        self._same_name_count = 0
        self._nondeterministic_keys: dict[tuple[str, ...], set[str]] = {}
        for *identity, key in context.nondeterministic_keys:
            self._nondeterministic_keys.setdefault(tuple(identity), set()).add(key)

    def get_exemption_reason(self, workload: Resource) -> ExemptionReason | None:
        """Return why `workload` gets no hash, or None if it may get one."""
        if workload.is_hook:
            return ExemptionReason.HOOK
        if workload.is_exempt or any(not rule.keys for rule in self._match_skip_rules(workload)):
            return ExemptionReason.EXEMPTED
        if workload.group == KNATIVE and workload["spec"]["template"]["metadata"]["name"].value:
            return ExemptionReason.NAMED_REVISION
        return None

    def find_inputs(self, workload: Resource, template: Field) -> HashInputs:
        """Return the classified references of the pod template `template` of `workload`."""
        if self.get_exemption_reason(workload):
            return HashInputs("")
        pod_spec = template["spec"]
        references = restart_references = find_references(pod_spec)
        reloaded_mounts = references and self._rules.reloaders.find_reloaded_mounts(pod_spec)
        if reloaded_mounts and not self._is_always_hashed(workload):
            restart_references = find_references(pod_spec, ignoring=reloaded_mounts)
        cache_key = (
            workload.namespace,
            len(references),
            *references.items(),
            *restart_references.items(),
        )
        if cache_key not in self._inputs_cache:
            self._inputs_cache[cache_key] = self._classify(workload, references, restart_references)
        return self._inputs_cache[cache_key]

    def _classify(
        self, workload: Resource, references: References, restart_references: References
    ) -> HashInputs:
        """`restart_references` is the subset of `references` that only a restart updates."""
        inputs = HashInputs(self._context.namespace)
        for reference, keys in sorted(references.items()):
            sources = self._source_index.resolve(*reference, workload.namespace)
            self._count_same_name_sources(workload, sources)
            if not sources:
                inputs.unseen[reference] = keys
            for source in sources:
                if restart_references.get(reference, ()) == keys or self._is_always_hashed(source):
                    self._add_use(inputs, source, keys)
                    continue
                inputs.reloaded.append(source)
                if reference in restart_references:
                    self._add_use(inputs, source, restart_references[reference])
        return inputs

    def _add_use(self, inputs: HashInputs, source: ConfigSource, keys: Keys) -> None:
        """Divide `keys` of `source` between `inputs.hashed` and `inputs.skipped`."""
        skip_rules, keys = self._match_skip_rules(source), source.get_relevant_keys(keys)
        if source.is_exempt or any(not rule.keys for rule in skip_rules):
            inputs.skipped.append((source, None))
            return
        identity = source.kind, source.namespace, source.name
        nondeterministic_keys = frozenset(self._nondeterministic_keys.get(identity, ()))
        skipped_keys = nondeterministic_keys.union(*(rule.keys for rule in skip_rules))
        if not skipped_keys:
            inputs.hashed.append((source, keys))
            return
        keys = frozenset(source.content) if keys is None else keys
        if keys & skipped_keys:
            inputs.skipped.append((source, keys & skipped_keys))
        if keys - skipped_keys:
            inputs.hashed.append((source, keys - skipped_keys))

    def _match_skip_rules(self, candidate: Resource | ConfigSource) -> list[SkipRule]:
        """Return the rules that select `candidate`, and record those that have an effect on it."""
        rules = [rule for rule in self._rules.skip_rules if _is_selected(candidate, rule.selector)]
        self.matched_skip_rules.update(
            rule for rule in rules if not rule.keys or isinstance(candidate, ConfigSource)
        )
        return rules

    def _is_always_hashed(self, candidate: Resource | ConfigSource) -> bool:
        return any(_is_selected(candidate, selector) for selector in self._rules.always_selectors)

    def _count_same_name_sources(self, workload: Resource, sources: list[ConfigSource]) -> None:
        """Each hash covers all of `sources`, so the cost multiplies with the workload count."""
        self._same_name_count += len(sources[1:])
        if self._same_name_count > limits.MAX_SAME_NAME_REFERENCES:
            raise Error(
                f"{workload} has no namespace, so its hash covers all {len(sources):,} objects "
                f"named {sources[0].name}; the total of such references exceeds the limit of "
                f"{limits.MAX_SAME_NAME_REFERENCES:,}. Give the workloads a namespace"
            )


def _is_selected(candidate: Resource | ConfigSource, selector: Selector) -> bool:
    """A generated Secret matches by its own kind and name, or by those of its generator."""
    generator = candidate.resource if isinstance(candidate, ConfigSource) else None
    return selector.matches(candidate) or bool(generator and selector.matches(generator))
