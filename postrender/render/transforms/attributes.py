"""Assigns VolumeAttributesClasses, through which a CSI driver modifies a volume that is in use."""

import hashlib
import json

from postrender import drivers
from postrender.config.sections.providers import Providers
from postrender.config.sections.volume_claims import VolumeClaimRule
from postrender.drivers.attributes import validate_attributes
from postrender.drivers.class_spec import StorageClassSpec
from postrender.kubernetes.claims import (
    ATTRIBUTES_CLASS_PATH,
    get_storage_class_name,
    uses_default_class,
)
from postrender.kubernetes.generated import GeneratedObject
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.storage_class import GROUP, is_default
from postrender.render import generators
from postrender.render.context import RenderContext
from postrender.render.insertion import insert_objects
from postrender.yaml_io.data import QuotedString
from postrender.yaml_io.fields import Field

# A resource, a PVC or claim template in it, and the rule that sets its attributes.
type AttributesTarget = tuple[Resource, Field, VolumeClaimRule]

_MAX_PREFIX_LENGTH = 200


class _ClassInfo:
    def __init__(
        self, provisioner: str, parameters: dict[str, str] | None, *, is_default: bool = False
    ) -> None:
        self.provisioner = provisioner
        self.parameters = parameters  # None if unknown
        self.is_default = is_default


class AttributesClassAssigner:
    """Applies the `attributes` of `volumeClaims` rules."""

    def __init__(self, rules: list[VolumeClaimRule], providers: Providers) -> None:
        """Validate each of `rules` whose driver is known from the config's `providers`."""
        default_name = providers.storage_classes.named_default
        # Only the stream of the `owner` release contains the generated StorageClasses.
        self._generated_classes = {
            spec.name: _ClassInfo(
                spec.provisioner, spec.parameters, is_default=spec.name == default_name
            )
            for spec in generators.generate_products(providers)
            if isinstance(spec, StorageClassSpec)
        }
        for rule in rules:
            class_info = self._generated_classes.get(rule.class_name)
            if provisioner := rule.driver or (class_info and class_info.provisioner):
                validate_attributes(provisioner, rule.attributes)

    def assign(
        self, targets: list[AttributesTarget], stream: ManifestStream, context: RenderContext
    ) -> None:
        """Set `volumeAttributesClassName` in each of `targets`, and add the classes to `stream`."""
        storage_classes = self._generated_classes | _read_storage_classes(stream)
        attributes_classes = {}
        for resource, claim, rule in targets:
            class_info = self._resolve_class(claim, rule, storage_classes)
            attributes, warnings = validate_attributes(
                class_info.provisioner, rule.attributes, class_info.parameters
            )
            context.diagnostics += warnings
            name = _derive_name(resource, class_info.provisioner, attributes)
            claim.get_field(ATTRIBUTES_CLASS_PATH).set(name)
            body = {
                "driverName": class_info.provisioner,
                "parameters": {key: QuotedString(value) for key, value in attributes.items()},
            }
            attributes_classes[name] = GeneratedObject(
                f"{GROUP}/v1", "VolumeAttributesClass", name, body
            )
        context.generated += insert_objects(list(attributes_classes.values()), stream)

    def _resolve_class(
        self, claim: Field, rule: VolumeClaimRule, storage_classes: dict[str, _ClassInfo]
    ) -> _ClassInfo:
        """Return the provisioner of `claim` and, if known, the parameters of its StorageClass."""
        class_info = storage_classes.get(get_storage_class_name(claim))
        if uses_default_class(claim):
            class_info = next((info for info in storage_classes.values() if info.is_default), None)
        if rule.driver:
            if class_info and class_info.provisioner == rule.driver:
                return class_info
            return _ClassInfo(rule.driver, None)
        if class_info:
            _reject_in_tree_provisioner(class_info.provisioner, rule)
            return class_info
        provisioners = {info.provisioner for info in self._generated_classes.values()}
        if len(provisioners) == 1:
            return _ClassInfo(provisioners.pop(), None)
        subject = "the cluster's default" if uses_default_class(claim) else "the PVC's"
        raise rule.make_error(
            f"neither the config nor the chart gives the driver of {subject} StorageClass; name it "
            "in `driver`, for `attributes`"
        )


def _reject_in_tree_provisioner(provisioner: str, rule: VolumeClaimRule) -> None:
    if not provisioner.startswith("kubernetes.io/"):
        return
    message = f"the provisioner {provisioner} can't modify volume attributes; only a CSI driver can"
    if replacement := drivers.find_csi_replacement(provisioner):
        message += f". If the volumes have been migrated, add `driver: {replacement.provisioner}`"
    raise rule.attributes.make_error(message)


def _read_storage_classes(stream: ManifestStream) -> dict[str, _ClassInfo]:
    return {
        resource.name: _ClassInfo(
            resource["provisioner"].as_str(),
            resource["parameters"].as_str_dict(),
            is_default=is_default(resource["metadata"]["annotations"].as_dict()),
        )
        for resource in stream.find(GROUP, "StorageClass")
    }


def _derive_name(resource: Resource, provisioner: str, attributes: dict[str, str]) -> str:
    """Return the name of the VolumeAttributesClass. It is frozen: a new name modifies every volume.

    It depends on the name and namespace of `resource`, as two releases cannot own one object.
    """
    content = json.dumps(
        [resource.namespace, provisioner, attributes], sort_keys=True, separators=(",", ":")
    )
    prefix = resource.name[:_MAX_PREFIX_LENGTH].rstrip(".")
    return f"{prefix}-{hashlib.sha256(content.encode()).hexdigest()[:10]}"
