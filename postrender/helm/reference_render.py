"""Restores the scalars that Helm 4 alters, from as few additional renders as possible."""

from collections.abc import Callable

from postrender.helm.block_scalars import AffectedResources, PreviousRevision
from postrender.helm.command import HelmCommand
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.system.concurrency import SingleFlightCache
from postrender.system.console import format_list, log_message


class ReferenceRender:
    """Caches the chart's output without a post-renderer, which the callback `render` returns.

    For an upgrade, set `previous_revision` before Helm's output is read.
    """

    def __init__(self, render: Callable[[HelmCommand], ManifestStream]) -> None:
        self.previous_revision = PreviousRevision()
        self._render = render
        self._streams: SingleFlightCache[bool, ManifestStream] = SingleFlightCache()

    def restore_scalars(self, source: bytes, command: HelmCommand) -> bytes:
        """Return `source`, the post-renderer's input for `command`, with the chart's scalars."""
        if not (affected := AffectedResources(source)):
            return source
        reference = self._select_reference(affected, command)
        if missing := affected.list_missing(reference):
            log_message(
                f"warning: Helm 4 may have changed line breaks in {format_list(missing)}; they "
                "cannot be restored, as a render without a post-renderer omits those objects"
            )
        restored = affected.restore(reference, self.previous_revision)
        if affected.newly_preserved:
            log_message(
                f"warning: {format_list(affected.newly_preserved)}: deployed with other line "
                "breaks than the chart's, which Helm 4 causes with a post-renderer; the deployed "
                "text is preserved until the value changes"
            )
        return restored

    def _select_reference(
        self, affected: AffectedResources, command: HelmCommand
    ) -> ManifestStream:
        def get_stream(*, offline: bool) -> ManifestStream:
            variant = command.as_template() if offline else command
            return self._streams.get_or_compute(offline, lambda: self._render(variant))

        # An offline render takes a fifth of the time, but has no `lookup` and no stored values.
        needs_stored_values = self.previous_revision.has_values and command.reuses_values
        reference = get_stream(offline=not needs_stored_values)
        if command.verb == "template" or affected.are_covered_by(reference):
            return reference
        candidates = get_stream(offline=False), get_stream(offline=True)
        return min(candidates, key=lambda stream: len(affected.list_missing(stream)))
