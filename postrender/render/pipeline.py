"""The render pipeline that every entry point calls. It reads no file and contacts no cluster."""

from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import RenderContext
from postrender.render.injection import InjectedObjects, inject_generated
from postrender.render.plan import RenderPlan


def render_stream(
    plan: RenderPlan, stream: ManifestStream, context: RenderContext
) -> InjectedObjects:
    """Inject the objects of `plan` into `stream`, then apply its transforms.

    Return each generated object with its resource in `stream`. Diagnostics go to `context`.
    """
    injected = inject_generated(plan, stream, context)
    plan.transforms.apply(stream, context)
    return injected + context.generated


def render_source(plan: RenderPlan, source: bytes, context: RenderContext) -> ManifestStream:
    """Parse the manifests in `source`, render them with `plan`, and return the stream."""
    stream = ManifestStream(source)
    render_stream(plan, stream, context)
    return stream
