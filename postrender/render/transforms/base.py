"""The interface of a transform."""

from collections.abc import Callable

from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import RenderContext


class Transform:
    """An edit to a stream. One instance serves many renders, so it keeps no state between them.

    The constructor raises for an invalid config, so that `validate` needs no stream.
    """

    def apply(self, stream: ManifestStream, context: RenderContext) -> None:
        """Edit `stream` in place, and add diagnostics to `context`."""
        raise NotImplementedError

    def prepare(self, stream: ManifestStream, context: RenderContext) -> Callable[[], None]:
        """Return a function that applies this transform to `stream`.

        Every transform is prepared before any is applied. Override this to start background work.
        """
        return lambda: self.apply(stream, context)
