"""Secret generators: resources from which a controller creates a Secret.

The Secret's content is not in the stream, so the generator's fields are hashed instead.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
lazy import json

from postrender.config.sections.config_hash import SecretGeneratorEntry
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.references import PROVIDER_CLASS, Keys
from postrender.kubernetes.sources import ConfigSource
from postrender.kubernetes.workloads import GroupKind
from postrender.yaml_io.data import Data, get_scalar_text, prune_empty
from postrender.yaml_io.fields import Field


class _GeneratorLayout:
    def __init__(
        self,
        *content_paths: str,
        name_path: str = "",
        keys_path: str = "",
        key_name_field: str = "",
        template_paths: Sequence[str] = (),
        template_option_paths: Sequence[str] = (),
        items_path: str = "",
        output_kind: str = "Secret",
    ) -> None:
        """Describe one generator kind. Each path is a string of keys joined by dots.

        content_paths: the fields that affect every key of the Secret.
        name_path: the Secret's name, which defaults to the generator's.
        keys_path: one entry per key, as a mapping or as a list with the key in `key_name_field`.
        template_paths: the fields that, if set, can build any key from any other.
        template_option_paths: the fields that have an effect only if a template is set.
        items_path: a list with one Secret per item; `name_path` and `keys_path` start at the item.
        output_kind: the kind by which pods reference the result.
        """
        self.content_paths = content_paths
        self.name_path = name_path
        self.keys_path = keys_path
        self.key_name_field = key_name_field
        self.template_paths = template_paths
        self.template_option_paths = template_option_paths
        self.items_path = items_path
        self.output_kind = output_kind


_PROVIDER_PATHS = ("spec.provider", "spec.parameters")
_BUILT_IN_LAYOUTS = {
    ("bitnami.com", "SealedSecret"): [
        _GeneratorLayout(
            "spec.data", keys_path="spec.encryptedData", template_paths=["spec.template.data"]
        )
    ],
    ("external-secrets.io", "ExternalSecret"): [
        _GeneratorLayout(
            "spec.dataFrom",
            "spec.secretStoreRef",
            name_path="spec.target.name",
            keys_path="spec.data",
            key_name_field="secretKey",
            template_paths=["spec.target.template.data", "spec.target.template.templateFrom"],
            template_option_paths=[
                "spec.target.template.engineVersion",
                "spec.target.template.mergePolicy",
            ],
        )
    ],
    ("cert-manager.io", "Certificate"): [
        _GeneratorLayout(
            "spec.additionalOutputFormats",
            "spec.commonName",
            "spec.dnsNames",
            "spec.duration",
            "spec.emailAddresses",
            "spec.encodeUsagesInRequest",
            "spec.ipAddresses",
            "spec.isCA",
            "spec.issuerRef",
            "spec.keystores",
            "spec.literalSubject",
            "spec.nameConstraints",
            "spec.otherNames",
            "spec.privateKey.algorithm",
            "spec.privateKey.encoding",
            "spec.privateKey.size",
            "spec.signatureAlgorithm",
            "spec.subject",
            "spec.uris",
            "spec.usages",
            name_path="spec.secretName",
        )
    ],
    ("secrets-store.csi.x-k8s.io", PROVIDER_CLASS): [
        # The files of a CSI volume that references the SecretProviderClass.
        _GeneratorLayout(*_PROVIDER_PATHS, output_kind=PROVIDER_CLASS),
        _GeneratorLayout(
            *_PROVIDER_PATHS,
            items_path="spec.secretObjects",
            name_path="secretName",
            keys_path="data",
            key_name_field="key",
        ),
    ],
}


class GeneratedSource(ConfigSource):
    """A generated Secret, whose content is represented by the fields of its generator."""

    resource: Resource

    def __init__(self, resource: Resource, layout: _GeneratorLayout, definition: Field) -> None:
        """`definition` is the root of the generator `resource`, or an item at `items_path`."""
        name = definition.get_dotted_field(layout.name_path).as_str() if layout.name_path else ""
        self.resource = resource
        self.kind = layout.output_kind
        self.name = name or resource.name
        self.namespace = resource.namespace
        self._layout = layout
        self._definition = definition

    @cached_property
    def content(self) -> dict[str, bytes]:  # type: ignore[override]
        values = self._values_by_key | self._shared_values
        return {key: _serialize_canonically(value) for key, value in values.items()}

    def get_relevant_keys(self, keys: Keys) -> Keys:
        """Return `keys` plus the fields that affect every key, or None (all) with a template."""
        return None if keys is None or self._is_templated else keys.union(self._shared_values)

    @cached_property
    def _is_templated(self) -> bool:
        return bool(self._read_values(self._layout.template_paths))

    @cached_property
    def _shared_values(self) -> dict[str, Data]:
        """The values that affect every key, by path."""
        layout = self._layout
        paths = [*layout.content_paths]
        if self._is_templated:
            paths += [*layout.template_paths, *layout.template_option_paths]
        return self._read_values(paths)

    @cached_property
    def _values_by_key(self) -> dict[str, Data]:
        layout = self._layout
        if not layout.keys_path:
            return {}
        entries = self._definition.get_dotted_field(layout.keys_path)
        if not layout.key_name_field:
            return entries.as_dict()
        return {
            item[layout.key_name_field].as_str(): prune_empty(item.value)
            for item in entries.get_items()
        }

    def _read_values(self, paths: Sequence[str]) -> dict[str, Data]:
        root = Field(self.resource)
        values = {path: prune_empty(root.get_dotted_field(path).value) for path in paths}
        return {path: value for path, value in values.items() if value is not None}


class SecretGeneratorCatalog:
    """The built-in generator kinds, and those of `configHash.secretMakers`, which override them."""

    def __init__(self, entries: list[SecretGeneratorEntry]) -> None:
        custom_layouts: dict[GroupKind, list[_GeneratorLayout]] = {}
        for entry in entries:
            layout = _GeneratorLayout(*entry.content_paths, name_path=entry.secret_name_path)
            custom_layouts.setdefault((entry.group, entry.kind), []).append(layout)
        self._layouts = _BUILT_IN_LAYOUTS | custom_layouts

    def iter_sources(self, stream: ManifestStream) -> Iterator[ConfigSource]:
        """Yield a source for each Secret that a resource in `stream` generates, except hooks."""
        for resource in stream.find_any(self._layouts):
            if resource.is_hook:
                continue
            root = Field(resource)
            for layout in self._layouts[resource.group, resource.kind]:
                path = layout.items_path
                for definition in root.get_dotted_field(path).get_items() if path else [root]:
                    yield GeneratedSource(resource, layout, definition)


def _serialize_canonically(data: Data) -> bytes:
    """The format is frozen, because it is an input of the hash."""
    return json.dumps(data, default=get_scalar_text, sort_keys=True, separators=(",", ":")).encode()
