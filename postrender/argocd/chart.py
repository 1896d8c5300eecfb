"""Renders an Application's chart at two different times, to find its nondeterministic keys."""

import tempfile
from typing import NamedTuple

from postrender.argocd.application import Application
from postrender.argocd.chart_overlay import ChartOverlay
from postrender.argocd.clock import build_shifted_zone, is_utc
from postrender.argocd.dependencies import build_dependencies
from postrender.argocd.flags import ValueFlag, iter_template_flags, iter_value_flags
from postrender.argocd.helm import Invocation, IsolatedHelm, MissingDependencyError
from postrender.errors import Error
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.sources import SOURCE_KINDS, SourceKey, iter_sources
from postrender.render.hashing.nondeterministic import find_nondeterministic_keys
from postrender.system import limits


class RenderedChart(NamedTuple):
    """A chart's output, and the config keys in it that are random or depend on the time."""

    stream: ManifestStream
    nondeterministic_keys: frozenset[SourceKey]


def render_chart(app: Application) -> RenderedChart:
    """Render the chart of `app` in the working directory, building its dependencies if needed."""
    app.repository.validate_symlinks(app.repository.app_directory)
    flags, values = list(iter_template_flags(app)), list(iter_value_flags(app))
    with tempfile.TemporaryDirectory(prefix="storagegen-") as directory:
        helm = IsolatedHelm(app.repository, directory)
        try:
            return _render_and_compare(helm, flags, values, ChartOverlay(directory))
        except MissingDependencyError:
            build_dependencies(helm, app.repository)
            return _render_and_compare(helm, flags, values, ChartOverlay(directory))


def _render_and_compare(
    helm: IsolatedHelm, flags: list[str], values: list[ValueFlag], overlay: ChartOverlay
) -> RenderedChart:
    """Render the chart as it is, and compare that with a reference render at a shifted time."""

    def build_arguments(chart: str, value_flags: list[ValueFlag]) -> list[str]:
        return ["template", chart, *flags, *(flag.to_argument(helm) for flag in value_flags)]

    def render_once(invocation: Invocation) -> ManifestStream:
        return _parse_output(*helm.run_concurrently(invocation))

    primary = Invocation(build_arguments(".", values), {})
    shifted_values = [flag._replace(content=overlay.rewrite_data(flag.content)) for flag in values]
    shifted_zone = {"TZ": helm.write_file("zone", build_shifted_zone())}
    shifted = Invocation(build_arguments(overlay.rewrite_chart("."), shifted_values), shifted_zone)
    # If the chart fails at the shifted time, the zone alone still changes the output of `date`.
    zone_only = Invocation(primary.arguments, shifted_zone)
    reference, outputs = _run_with_reference(helm, primary, shifted, zone_only)
    stream, reference_stream = map(_parse_output, outputs)
    keys = find_nondeterministic_keys(stream, reference_stream)

    if keys and reference is not primary and (overlay.has_rewritten_data or not is_utc()):
        # A key may differ only because of the rewriting or the zone. Between these two renders,
        # nothing differs but the time.
        unshifted_stream = render_once(Invocation(reference.arguments, {"TZ": "UTC"}))
        keys &= find_nondeterministic_keys(reference_stream, unshifted_stream)
    if _get_source_names(stream) - _get_source_names(reference_stream):
        # An object whose name contains the date has no counterpart in the reference render.
        keys |= find_nondeterministic_keys(stream, render_once(primary))
    return RenderedChart(stream, keys)


def _run_with_reference(
    helm: IsolatedHelm, primary: Invocation, *candidates: Invocation
) -> tuple[Invocation, list[bytes]]:
    """Run `primary` concurrently with each of `candidates`, until both succeed.

    Return that candidate and the two outputs. The last fallback is `primary` itself.
    """
    for candidate in candidates:
        try:
            return candidate, helm.run_concurrently(primary, candidate)
        except MissingDependencyError:
            raise
        except Error:
            continue
    return primary, helm.run_concurrently(primary, primary)


def _parse_output(output: bytes) -> ManifestStream:
    limits.check_size(limits.MAX_STREAM_BYTES, output, "the chart's output")
    return ManifestStream(output)


def _get_source_names(stream: ManifestStream) -> set[str]:
    return set(map(str, iter_sources(stream, SOURCE_KINDS)))
