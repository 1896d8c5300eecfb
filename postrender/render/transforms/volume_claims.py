"""Sets the StorageClass, the size and the attributes of PVCs and claim templates."""

from postrender.config.model import Config
from postrender.config.sections.volume_claims import EtcdSection, VolumeClaimRule
from postrender.kubernetes.claims import BETA_CLASS_ANNOTATION, SIZE_PATH, find_stateful_sets
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.quantity import parse_quantity
from postrender.kubernetes.stateful_set import get_claim_templates
from postrender.kubernetes.workloads import iter_containers
from postrender.render.context import RenderContext
from postrender.render.transforms.base import Transform
from postrender.yaml_io.data import FieldPath
from postrender.yaml_io.fields import Field
lazy from postrender.render.transforms.attributes import AttributesClassAssigner, AttributesTarget

_DEFAULT_SIZE_GIB = 10
_DEFAULT_SIZE = f"{_DEFAULT_SIZE_GIB}Gi"
_PVC_KIND = "PersistentVolumeClaim"
# An operator ignores a claim template that has one of these as a sibling.
_OVERRIDING_STORAGE_KEYS = ("emptyDir", "ephemeral")
_MAX_LISTED_STATEFUL_SETS = 10


class VolumeClaimsTransform(Transform):
    """Applies the `etcd` section, and then each rule of `volumeClaims`."""

    def __init__(self, config: Config) -> None:
        self._etcd = config.etcd
        self._rules = config.volume_claim_rules
        self._workloads = config.workloads
        self._attributes_assigner = None
        if attribute_rules := [rule for rule in self._rules if rule.has_attributes]:
            self._attributes_assigner = AttributesClassAssigner(attribute_rules, config.providers)

    def apply(self, stream: ManifestStream, context: RenderContext) -> None:
        if self._etcd:
            _apply_etcd_section(self._etcd, find_stateful_sets(stream), context)
        attribute_targets: dict[tuple[Resource, FieldPath], AttributesTarget] = {}
        for rule in self._rules:
            candidates = self._find_candidates(rule, stream)
            matched = list(filter(rule.selector.matches, candidates))
            if not matched and not rule.is_optional:
                raise rule.selector.make_no_match_error(candidates)
            for resource in filter(context.can_edit, matched):
                for claim in self._select_claims(rule, resource):
                    _set_class_and_size(claim, rule.class_name, rule.capacity)
                    if rule.has_attributes:
                        attribute_targets[resource, claim.path] = resource, claim, rule
                context.add_diagnostic(resource, f"PVC spec set by {rule.location}")
        # Last, because a later rule may change the StorageClass, and with it the driver.
        if self._attributes_assigner:
            self._attributes_assigner.assign(list(attribute_targets.values()), stream, context)

    def _find_candidates(self, rule: VolumeClaimRule, stream: ManifestStream) -> list[Resource]:
        """A resource without storage qualifies only if `rule` names the template or its kind."""
        stateful_sets = find_stateful_sets(stream)
        if rule.template_name:
            return stateful_sets
        custom_resources = [
            resource
            for resource in self._workloads.find_with_claim_templates(stream)
            if resource.kind == rule.selector.kind
            or any(claim.value for claim in self._workloads.get_claim_templates(resource))
        ]
        return [
            *stream.find("", _PVC_KIND),
            *filter(get_claim_templates, stateful_sets),
            *custom_resources,
        ]

    def _select_claims(self, rule: VolumeClaimRule, resource: Resource) -> list[Field]:
        if resource.kind == _PVC_KIND:
            return [Field(resource)]
        if resource.kind != "StatefulSet":
            claims = self._workloads.get_claim_templates(resource)
            for claim in claims:
                _reject_overridden_template(claim)
            return claims
        if rule.template_name:
            return [_ensure_claim_template(resource, rule.template_name)]
        if len(templates := get_claim_templates(resource)) > 1:
            raise rule.make_error(
                f"{resource} has the claim templates {', '.join(templates)}; add `name`"
            )
        return list(templates.values())


def _apply_etcd_section(
    etcd: EtcdSection, stateful_sets: list[Resource], context: RenderContext
) -> None:
    claims_by_stateful_set = {
        "etcd-main": ("main-etcd", etcd.class_name, etcd.capacity),
        "etcd-events": ("etcd-events", "", ""),
    }
    matched = [resource for resource in stateful_sets if resource.name in claims_by_stateful_set]
    if not matched and not etcd.is_optional:
        names = [resource.name for resource in stateful_sets[:_MAX_LISTED_STATEFUL_SETS]]
        raise etcd.make_error(
            "the input has neither StatefulSet etcd-main nor etcd-events; use `volumeClaims` "
            f"for others, or add `optional: true`. Its StatefulSets: {', '.join(names) or 'none'}"
        )
    for stateful_set in filter(context.can_edit, matched):
        template_name, class_name, capacity = claims_by_stateful_set[stateful_set.name]
        claim = _ensure_claim_template(stateful_set, template_name)
        if not capacity and parse_quantity(claim.get_field(SIZE_PATH)) < _DEFAULT_SIZE_GIB * 2**30:
            capacity = _DEFAULT_SIZE
        _set_class_and_size(claim, class_name, capacity)
        context.add_diagnostic(stateful_set, f"PVC spec set by {etcd.location}")


def _set_class_and_size(claim: Field, class_name: str, capacity: str) -> None:
    """An empty `class_name` or `capacity` keeps the value. A missing size gets the default."""
    if class_name:
        claim["spec"]["storageClassName"].set(class_name)
        beta_annotation = claim["metadata"]["annotations"][BETA_CLASS_ANNOTATION]
        if beta_annotation.value is not None:  # it would override the field
            beta_annotation.set(class_name)
    if capacity or claim.get_field(SIZE_PATH).value is None:
        claim.get_field(SIZE_PATH).set(capacity or _DEFAULT_SIZE)


def _ensure_claim_template(stateful_set: Resource, name: str) -> Field:
    """Return the claim template `name` of `stateful_set`, adding it if it is missing."""
    if name in (existing := get_claim_templates(stateful_set)):
        return existing[name]
    templates = stateful_set["spec"]["volumeClaimTemplates"]
    pod_spec = stateful_set["spec"]["template"]["spec"]
    spec: dict[str, object] = {"accessModes": ["ReadWriteOnce"]}
    if _has_volume_reference(pod_spec, "volumeDevices", name):
        spec["volumeMode"] = "Block"
    elif not _has_volume_reference(pod_spec, "volumeMounts", name):
        raise templates.make_error(
            f"no container mounts '{name}', so its volume would be unused; the claim templates "
            f"are: {', '.join(existing) or 'none'}. Name one in `volumeClaims`"
        )
    templates.append({"metadata": {"name": name}, "spec": spec})
    return templates.get_items()[-1]


def _has_volume_reference(pod_spec: Field, list_key: str, volume_name: str) -> bool:
    return any(
        reference["name"].as_str() == volume_name
        for container in iter_containers(pod_spec)
        for reference in container[list_key].get_items()
    )


def _reject_overridden_template(template: Field) -> None:
    parent = Field(template.tree, template.path[:-1])
    for key in _OVERRIDING_STORAGE_KEYS:
        if parent[key].value is not None:
            raise parent[key].make_error(
                "overrides any claim template; turn it off in the chart's values"
            )
