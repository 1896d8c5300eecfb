"""Gets a chart's output from Helm, with as few runs of Helm as possible.

An upgrade needs no dry run: the real `helm upgrade` is suspended in its post-renderer while its
output is checked, so exactly what was checked is applied. An install cannot be suspended in that
way, because Helm applies the chart's crds/ before it renders.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.helm.client import HelmClient
from postrender.helm.command import HelmCommand
from postrender.helm.process import HelmProcess
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.system.concurrency import run_in_background

_NO_SCHEMAS_FLAG = "--disable-openapi-validation"
_KIND_SINCE_1_28 = ("authentication.k8s.io/v1", "SelfSubjectReview")


@dataclass(frozen=True)
class RenderedChart:
    """A chart's output before post-rendering. The two loaders may wait for another run of Helm."""

    source: bytes
    load_hidden_hooks: Callable[[], ManifestStream]  # Helm 3 gives a post-renderer no hooks
    load_second_source: Callable[[], bytes]  # shows which values are nondeterministic
    suspended_helm: HelmProcess | None = None


# Helm renders in the background between the start of a chart and the call of its loader.
type ChartLoader = Callable[[], RenderedChart]


def start_dry_run(helm: HelmClient, command: HelmCommand) -> ChartLoader:
    """Return a loader that gets the chart of `command` from a dry run of `helm`."""

    def load_chart() -> RenderedChart:
        output = helm.capture(command)
        load_hooks = cache(lambda: ManifestStream(output.hooks))
        return RenderedChart(output.source, load_hooks, lambda: helm.capture(command).source)

    return load_chart


def start_suspended_upgrade(
    helm: HelmClient, command: HelmCommand, reader: CachedClusterReader, exit_stack: ExitStack
) -> ChartLoader:
    """Start the real `command` through `helm`, and return a loader of its output.

    Helm applies nothing until it is sent a manifest, and `exit_stack` ends it otherwise. `reader`
    tells the server's version.
    """
    # Helm spends half of its time reading OpenAPI schemas, only to find that the server validates
    # by itself. It uses them only for an older server, and for the items of a List.
    skips_schemas = not command.get_values(_NO_SCHEMAS_FLAG) and reader.is_served(*_KIND_SINCE_1_28)
    first_command = command.with_flag(_NO_SCHEMAS_FLAG) if skips_schemas else command
    first_process = exit_stack.enter_context(helm.start(first_command))

    # Helm 3 shows its hooks only in the record of a dry run.
    hides_hooks = helm.is_helm_3 and not command.is_enabled("--no-hooks")
    capture = partial(helm.capture, command)
    is_concurrent = hides_hooks and command.can_run_concurrently
    get_dry_run = run_in_background(capture) if is_concurrent else cache(capture)

    def load_chart() -> RenderedChart:
        process = first_process
        has_list = any(item.path for item in ManifestStream(process.source).iter_resources())
        if has_list and skips_schemas:
            process.close()
            process = exit_stack.enter_context(helm.start(command))
        source = process.source
        get_output = run_in_background(get_dry_run) if hides_hooks else get_dry_run
        load_hooks = cache(lambda: ManifestStream(get_output().hooks if hides_hooks else b""))
        return RenderedChart(source, load_hooks, lambda: get_output().source, process)

    return load_chart
