"""`explain`: reports what a render changes in a manifest stream, and why."""

import os

from postrender.commands.inputs import create_render_context, load_plan
from postrender.commands.options import CommandParser
from postrender.errors import Error
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.reporting.render_report import build_render_report
from postrender.reporting.text import format_render_report, should_use_color
from postrender.system import console, limits
lazy from postrender.helm.environment import HelmEnvironment


def build_parser() -> CommandParser:
    """Build the parser of `explain`."""
    parser = CommandParser(
        "explain",
        "helm template web ./chart | helm storagegen explain",
        "helm template web ./chart | helm storagegen explain --since <(helm get manifest web)",
    )
    parser.add_argument(
        "--since", metavar="FILE", help="a previous manifest: report which pods restart, and why"
    )
    parser.add_release_option()
    parser.add_output_option("text", "json")
    parser.add_config_options()
    parser.add_phase_option()
    return parser


def run_command(arguments: list[str]) -> int:
    """Report on the manifest stream on stdin, with the options in `arguments`."""
    options = build_parser().parse_args(arguments[1:])
    stream = ManifestStream(console.read_stdin("explain"))
    register_manifest(lambda: stream)
    if not any(stream.iter_resources()):
        console.log_message(
            "warning: the input has no objects; did the command before the pipe fail?"
        )
    previous_stream = _read_previous_stream(options.since) if options.since else None
    plan = load_plan(options.config, options.config_set)
    context = create_render_context(plan, options.phase, options.release)
    if any(resource.is_hook for resource in stream.iter_resources()):
        context.edits_hooks = not _is_run_by_helm_3()
    report = build_render_report(plan, stream, context, previous_stream)
    if options.output == "json":
        console.print_json(report.to_json())
    else:
        console.print_text(format_render_report(report, use_color=should_use_color()))
    return 0


def _read_previous_stream(path: str) -> ManifestStream:
    stream = ManifestStream(limits.read_file(path, limits.MAX_STREAM_BYTES), path)
    register_manifest(lambda: stream)
    if not any(stream.iter_resources()):
        raise Error(f"{path} has no objects to compare with")
    return stream


def _is_run_by_helm_3() -> bool:
    """Detect Helm 3 through $HELM_BIN. Without that variable, the deploying tool is unknown."""
    if not os.environ.get("HELM_BIN"):
        return False
    with HelmEnvironment(os.environ) as helm_environment:
        return helm_environment.is_helm_3
