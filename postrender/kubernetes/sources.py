"""The content of ConfigMaps and Secrets, from the stream or from the config."""

from base64 import b64decode
from collections.abc import Iterable, Iterator
from functools import cached_property

from postrender.kubernetes.manifest.resource import Resource, format_object_name
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.references import Keys
from postrender.yaml_io.fields import Field, Tree

# Each kind's content fields, and whether they are base64. As in the API server, the last one wins.
_CONTENT_FIELDS = {
    "ConfigMap": {"binaryData": True, "data": False},
    "Secret": {"data": True, "stringData": False},
}
SOURCE_KINDS = frozenset(_CONTENT_FIELDS)

type SourceKey = tuple[str, str, str, str]  # kind, namespace in the manifest, name and key
type _SourcesByNamespace = dict[str, list[ConfigSource]]


class ConfigSource:
    """A ConfigMap or a Secret, with its decoded content."""

    resource: Resource | None = None  # the resource that defines or generates it, if any

    def __init__(self, kind: str, name: str, namespace: str, content: dict[str, bytes]) -> None:
        self.kind = kind
        self.name = name
        self.namespace = namespace
        self.content = content

    @property
    def labels(self) -> dict[str, str]:
        return self.resource.labels if self.resource else {}

    @property
    def is_exempt(self) -> bool:
        return bool(self.resource and self.resource.is_exempt)

    def get_relevant_keys(self, keys: Keys) -> Keys:
        """Return the keys of `content` that affect a pod that references `keys`."""
        return keys

    def get_used_keys(self, keys: Keys) -> list[str]:
        """Return those of `keys` that are in `content`, sorted."""
        return sorted(self.content if keys is None else keys & self.content.keys())

    def __str__(self) -> str:
        return format_object_name(self.kind, self.namespace, self.name)


class StreamSource(ConfigSource):
    """A source in the stream, whose body is parsed only when `content` is read."""

    resource: Resource

    def __init__(self, resource: Resource) -> None:
        self.resource = resource
        self.kind = resource.kind
        self.name = resource.name
        self.namespace = resource.namespace

    @cached_property
    def content(self) -> dict[str, bytes]:  # type: ignore[override]
        return read_content(self.kind, self.resource)


class SourceIndex:
    """Resolves references to the sources in `stream`, `external` and `generated`."""

    def __init__(
        self,
        stream: ManifestStream,
        external: list[ConfigSource],
        generated: Iterable[ConfigSource],
    ) -> None:
        self._stream = stream
        self._external = _NameIndex(external)
        self._generated = _NameIndex(generated)
        self._in_stream: dict[str, _NameIndex] = {}

    def resolve(self, kind: str, name: str, namespace: str) -> list[ConfigSource]:
        """Return the sources that define or generate the `kind` named `name` in `namespace`.

        For an equal namespace match, the stream takes precedence over the config, because the
        stream is what is deployed.
        """
        if kind not in self._in_stream:
            self._in_stream[kind] = _NameIndex(iter_sources(self._stream, SOURCE_KINDS & {kind}))
        defined = _select_by_namespace(
            namespace, self._in_stream[kind][kind, name], self._external[kind, name]
        )
        generated = _select_by_namespace(namespace, self._generated[kind, name])
        # If an object is defined twice, the last definition wins.
        return [duplicates[-1] for duplicates in defined] + [*group for group in generated]


class _NameIndex:
    """Sources by kind and name, and then by namespace."""

    def __init__(self, sources: Iterable[ConfigSource]) -> None:
        self._index: dict[tuple[str, str], _SourcesByNamespace] = {}
        for source in sources:
            by_namespace = self._index.setdefault((source.kind, source.name), {})
            by_namespace.setdefault(source.namespace, []).append(source)

    def __getitem__(self, reference: tuple[str, str]) -> _SourcesByNamespace:
        return self._index.get(reference, {})


def _select_by_namespace(
    namespace: str, *candidates: _SourcesByNamespace
) -> list[list[ConfigSource]]:
    """Return the `candidates` in `namespace`, or else those where either namespace is unset."""
    for key in (namespace, ""):
        for by_namespace in candidates:
            if key in by_namespace:
                return [by_namespace[key]]
    return [] if namespace else list(next(filter(None, candidates), {}).values())


def iter_sources(stream: ManifestStream, kinds: Iterable[str]) -> Iterator[StreamSource]:
    """Yield the sources of `kinds` in `stream`, except hooks."""
    # Helm 3 passes no hooks to a post-renderer, and every entry point must give the same hash.
    resources = stream.find_any({("", kind) for kind in kinds})
    return (StreamSource(resource) for resource in resources if not resource.is_hook)


def read_content(kind: str, tree: Tree) -> dict[str, bytes]:
    """Return the decoded content of `tree`, a ConfigMap or a Secret according to `kind`."""
    content = {}
    for name, is_base64 in _CONTENT_FIELDS[kind].items():
        field = tree[name]
        for key in field.as_dict():
            content[key] = _decode_base64(field[key]) if is_base64 else field[key].as_str().encode()
    return content


def _decode_base64(field: Field) -> bytes:
    try:
        # Go's decoder ignores only line breaks.
        return b64decode(field.as_str().replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        raise field.make_error("is not base64; encode it in the chart, with b64enc") from None
