"""ConfigMaps and Secrets from outside the chart, read from files or from the cluster."""

from postrender.config.sections.config_hash import ExternalEntry, ExternalSection
from postrender.kubernetes.sources import ConfigSource, read_content
from postrender.render.context import RenderContext
from postrender.render.hashing.digest import Use
from postrender.yaml_io.fields import Tree
lazy from postrender.kubernetes.objects import ObjectRef


class ExternalSources:
    """The content of the entries of `configHash.external`."""

    def __init__(self, section: ExternalSection) -> None:
        self._section = section
        self._from_files = [
            ConfigSource(entry.kind, entry.name, entry.namespace, entry.read_files())
            for entry in section.entries
            if entry.has_files
        ]
        self.from_cluster: dict[ObjectRef, ExternalEntry] = {
            ObjectRef("v1", entry.kind, entry.namespace, entry.name): entry
            for entry in section.entries
            if not entry.has_files
        }

    def list_sources(self, context: RenderContext) -> list[ConfigSource]:
        """Return the generators' sources in `context`, then those of files, then the live ones."""
        sources = context.external + self._from_files
        for ref, entry in self.from_cluster.items():
            if context.live is None:
                raise entry.make_error(
                    "has no `files`, so it is read from the cluster, which only `helm storagegen "
                    "install`, `upgrade` and `diff` do; use those, or give its content in `files`"
                )
            if ref in context.live:
                live_object = Tree(context.live[ref], f"the live {ref.kind} {ref.name}")
                content = read_content(ref.kind, live_object)
                sources.append(ConfigSource(ref.kind, ref.name, ref.namespace, content))
        return sources

    def warn_about_missing(self, unresolved: set[tuple[str, str]], context: RenderContext) -> None:
        """Warn about each cluster entry whose kind and name are in `unresolved`.

        It is not an error: on a first install, the object may be created later.
        """
        for ref, entry in self.from_cluster.items():
            if (ref.kind, ref.name) in unresolved:
                message = (
                    f"{entry.location}: the cluster has no {ref.kind} {ref.name} yet, so it is "
                    "not hashed"
                )
                context.add_diagnostic(None, message, is_warning=True)

    def reject_unused_files(self, uses: set[Use]) -> None:
        """Raise if `uses` reference a file source only by keys that it lacks.

        The hash would never change with the content of its files.
        """
        external_uses = [(source, keys) for source, keys in uses if source.resource is None]
        used_sources = {source for source, keys in external_uses if source.get_used_keys(keys)}
        live_names = {(ref.kind, ref.namespace, ref.name) for ref in self.from_cluster}
        for source, keys in external_uses:
            is_live = (source.kind, source.namespace, source.name) in live_names
            if keys and source not in used_sources and not is_live:
                raise self._section.make_error(
                    f"pods use {source} by the keys {', '.join(sorted(keys))}, but the config "
                    f"gives only {', '.join(source.content)}; name a file's key with KEY=PATH"
                )
