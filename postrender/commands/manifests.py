"""`manifests`: prints the generated objects, or writes them to a directory."""

import os
lazy from pathlib import Path

from postrender.commands.inputs import create_render_context, load_plan
from postrender.commands.options import CommandParser
from postrender.kubernetes.generated import MANAGED_LABEL
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.injection import InjectedObjects, inject_generated
from postrender.system import console
lazy from postrender.system.files import replace_file


def build_parser() -> CommandParser:
    """Build the parser of `manifests`."""
    parser = CommandParser("manifests", "helm storagegen manifests --output-dir install/openshift")
    parser.add_argument("--output-dir", metavar="DIR", help="write files to DIR, not to stdout")
    parser.add_config_options()
    parser.add_phase_option()
    return parser


def run_command(arguments: list[str]) -> int:
    """Generate the objects of the config that `arguments` select."""
    options = build_parser().parse_args(arguments[1:])
    plan = load_plan(options.config, options.config_set)
    stream = ManifestStream(b"")
    context = create_render_context(plan, options.phase, release=plan.owner)
    injected_objects = inject_generated(plan, stream, context)
    console.log_warnings(context.diagnostics)
    if options.output_dir:
        _write_files(injected_objects, options.output_dir)
    else:
        console.write_stdout(stream.serialize())
    return 0


def _write_files(injected_objects: InjectedObjects, output_directory: str) -> None:
    objects_by_file: dict[str, InjectedObjects] = {}
    for generated, resource in injected_objects:
        objects_by_file.setdefault(generated.file, []).append((generated, resource))
    os.makedirs(output_directory, exist_ok=True)
    for file_name, objects in sorted(objects_by_file.items()):
        path = os.path.join(output_directory, file_name)
        content = b"".join(resource.document.serialize() for _, resource in objects)
        has_secret = any(generated.kind == "Secret" for generated, _ in objects)
        replace_file(path, content.removeprefix(b"---\n"), private=has_secret)
        console.log_message(f"wrote {path}")
    _warn_about_stale_files(output_directory, current_file_names=set(objects_by_file))


def _warn_about_stale_files(output_directory: str, current_file_names: set[str]) -> None:
    for path in sorted(Path(output_directory).glob("*.yaml")):
        if path.name not in current_file_names and MANAGED_LABEL.encode() in path.read_bytes():
            console.log_message(
                f"warning: {path} is from an earlier run; delete it if it is no longer needed"
            )
