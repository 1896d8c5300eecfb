"""Detection of keys that a chart regenerates on each render, such as a `randAlphaNum` password."""

from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.sources import SOURCE_KINDS, SourceKey, iter_sources


def find_nondeterministic_keys(
    first: ManifestStream, second: ManifestStream
) -> frozenset[SourceKey]:
    """Return the ConfigMap and Secret keys that differ between the renders `first` and `second`."""
    second_sources = {str(source): source for source in iter_sources(second, SOURCE_KINDS)}
    return frozenset(
        (source.kind, source.namespace, source.name, key)
        for source in iter_sources(first, SOURCE_KINDS)
        if (counterpart := second_sources.get(str(source)))
        and source.resource.document.raw != counterpart.resource.document.raw
        for key in source.content | counterpart.content
        if source.content.get(key) != counterpart.content.get(key)
    )
