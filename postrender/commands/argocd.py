"""`argocd`: the commands of the Argo CD config management plugin."""

import os
import signal

from postrender.argocd.application import Application
from postrender.argocd.generate import generate_manifests
from postrender.argocd.parameters import build_announcement
from postrender.commands.inputs import get_hash_key
from postrender.commands.options import CommandParser
from postrender.system import console
from postrender.yaml_io import emitter


def build_parser() -> CommandParser:
    """Build the parser of `argocd`."""
    parser = CommandParser("argocd", "ARGOCD_APP_NAME=web helm storagegen argocd generate")
    parser.add_argument(
        "action",
        choices=["generate", "parameters"],
        help="print the manifests of the app in this directory, or the parameters that it accepts",
    )
    return parser


def run_command(arguments: list[str]) -> int:
    """Print the manifests or the parameters of the Application, as `arguments` select."""
    if build_parser().parse_args(arguments[1:]).action == "parameters":
        console.print_text(emitter.emit_json(build_announcement()))
        return 0
    # Argo CD sends SIGTERM on a timeout, and the temporary directory must still be deleted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stream, diagnostics = generate_manifests(Application(os.getcwd(), os.environ), get_hash_key())
    output = stream.serialize()
    console.log_warnings(diagnostics)
    console.write_stdout(output)
    return 0
