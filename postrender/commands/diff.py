"""`diff`: prints the plan of `upgrade --install` without executing it."""

import argparse

from postrender.commands.helm_arguments import split_options
from postrender.commands.helm_session import open_deploy_request
from postrender.commands.options import CommandParser
from postrender.errors import Error, UsageError
from postrender.helm.command import HelmCommand
from postrender.system import console
lazy from postrender.deploy.run import prepare_plan
lazy from postrender.reporting.markdown import format_markdown
lazy from postrender.reporting.preview import Preview
lazy from postrender.reporting.preview_builder import build_preview
lazy from postrender.reporting.text import format_findings, format_preview, should_use_color

_DIFF_FLAGS = ("--output", "--detailed-exitcode", "--brief")
_CHANGED_EXIT_CODE = 2


def build_parser() -> CommandParser:
    """Return the parser of storagegen's own options for `diff`."""
    parser = CommandParser(
        "diff",
        "helm storagegen diff web ./chart -f values.yaml",
        "helm storagegen diff web ./chart -o markdown --detailed-exitcode > comment.md",
    )
    parser.usage = "%(prog)s NAME CHART [OPTIONS] [any flag of `helm upgrade`]"
    parser.add_argument(
        "--detailed-exitcode", action="store_true", help="exit with 2 if anything would change"
    )
    parser.add_argument("--brief", action="store_true", help="omit the old and new lines")
    parser.add_output_option("text", "markdown", "json")
    parser.add_config_options()
    parser.add_allow_option()
    parser.add_recreate_option()
    return parser


def run_command(arguments: list[str]) -> int:
    """Run the command line `arguments`, which starts with `diff`."""
    return run_arguments(arguments[1:])


def run_arguments(arguments: list[str], *, fails_if_refused: bool = True) -> int:
    """Print the preview for `arguments`. With `fails_if_refused`, a failed check exits with 1."""
    try:
        command = HelmCommand.parse("upgrade", arguments)
        command, options = split_options(command, build_parser(), *_DIFF_FLAGS)
        preview = _create_preview(command, options)
    except UsageError as error:
        if "--detailed-exitcode" in arguments:
            raise Error(str(error)) from None  # exit code 2 would mean that there are changes
        raise
    _print_preview(preview, options)
    if fails_if_refused and not preview.report.ok:
        return 1
    return _CHANGED_EXIT_CODE if options.detailed_exitcode and not preview.is_empty else 0


def _create_preview(command: HelmCommand, options: argparse.Namespace) -> Preview:
    if command.operands[:-2] == ["upgrade"]:  # helm-diff's syntax
        raise UsageError("diff takes a release name and a chart; omit the word `upgrade`")
    dry_run = command.with_flag("--install").with_flag("--dry-run")
    with open_deploy_request(dry_run, options, is_preview=True) as request:
        if not request.release.name:
            raise UsageError("diff needs a release name and a chart")
        history = request.clients.storage.read_history()
        plan, _ = prepare_plan(request, history)
        return build_preview(plan, history)


def _print_preview(preview: Preview, options: argparse.Namespace) -> None:
    for entry in preview.objects if options.brief else ():
        entry.diff = []
    if options.output == "json":
        console.print_json(preview.to_json())
    elif preview.is_empty:
        console.write_stderr("".join(f"{line}\n" for line in format_findings(preview)))
        console.log_message(f"release {preview.release} is up to date")
    elif options.output == "markdown":
        console.print_text(format_markdown(preview))
    else:
        console.print_text(format_preview(preview, use_color=should_use_color()))
