"""Matches the `KIND/NAME` of `--recreate` and `--allow` against an object."""

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.kubernetes.objects import ObjectRef


def is_named_by(ref: ObjectRef, object_name: str, reader: CachedClusterReader) -> bool:
    """Return whether `object_name`, a `KIND/NAME` in any case, names `ref`.

    As for kubectl, KIND may be the plural or a short name, which `reader` discovers.
    """
    kind, _, name = object_name.lower().partition("/")
    if name != ref.name.lower():
        return False
    if kind == ref.kind.lower():
        return True
    resource = reader.get_api_resources(ref.api_version).get(ref.kind)
    return resource is not None and kind in (resource.plural, *resource.short_names)
