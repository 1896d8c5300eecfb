"""`render`: the post-renderer, from stdin to stdout."""

from postrender.commands.inputs import create_render_context, load_plan
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.render.pipeline import render_stream
from postrender.system import console
lazy from postrender.commands.options import CommandParser


def build_parser() -> CommandParser:
    """Build the parser of `render`."""
    parser = CommandParser(
        "render", "helm template web ./chart | helm storagegen render -c storagegen.yaml"
    )
    parser.add_release_option()
    parser.add_config_options()
    parser.add_phase_option()
    return parser


def run_command(arguments: list[str]) -> int:
    """Render the manifest stream on stdin with the options in `arguments`."""
    if arguments[1:]:
        options = build_parser().parse_args(arguments[1:])
        _render_stdin(options.config, options.config_set, options.phase, options.release)
    else:
        # Helm usually passes no options, and that case does not have to load argparse.
        _render_stdin(config_paths=[], overrides=[], phase=None, release="")
    return 0


def _render_stdin(
    config_paths: list[str], overrides: list[str], phase: str | None, release: str
) -> None:
    stream = ManifestStream(console.read_stdin("render"))
    register_manifest(lambda: stream)
    plan = load_plan(config_paths, overrides)
    context = create_render_context(plan, phase, release)
    render_stream(plan, stream, context)
    output = stream.serialize()
    console.log_warnings(context.diagnostics)
    console.write_stdout(output)
