"""Helm's own commands, planned and checked: install, upgrade, rollback, uninstall and template."""

import argparse
from contextlib import ExitStack

from postrender.commands.helm_arguments import split_options
from postrender.commands.helm_session import (
    load_inputs,
    open_deploy_request,
    start_helm_environment,
)
from postrender.commands.options import CommandParser
from postrender.errors import Error, UsageError
from postrender.helm.command import HelmCommand
from postrender.system import console
lazy from postrender.commands.inputs import create_render_context
lazy from postrender.deploy.run import run_deploy
lazy from postrender.render.pipeline import render_source

_CHART_USAGE = "NAME CHART", "web ./chart -f values.yaml -c storagegen.yaml"
_USAGES = {"rollback": ("NAME [REVISION]", "web 4"), "uninstall": ("NAME...", "web --keep-data")}


def build_parser(verb: str) -> CommandParser:
    """Return the parser of storagegen's own options for Helm's command `verb`."""
    operands, example = _USAGES.get(verb, _CHART_USAGE)
    parser = CommandParser(verb, f"helm storagegen {verb} {example}")
    parser.usage = f"%(prog)s {operands} [OPTIONS] [any flag of `helm {verb}`]"
    parser.set_defaults(recreate=[], keep_data=False)
    parser.add_config_options()
    if verb == "template":
        parser.add_phase_option()
        return parser
    parser.add_allow_option()
    if verb == "uninstall":
        parser.add_argument(
            "--keep-data", action="store_true", help="keep each PVC that would be deleted"
        )
    else:
        parser.add_recreate_option()
    return parser


def run_command(arguments: list[str]) -> int:
    """Run the Helm command line `arguments`, which starts with its verb."""
    return run_helm_command(HelmCommand.parse(arguments[0], arguments[1:]))


def run_helm_command(command: HelmCommand) -> int:
    """Run `command`, which may hold storagegen's options, and return the exit code."""
    command, options = split_options(command, build_parser(command.verb), "--keep-data")
    if not (command.takes_chart or command.release_name):
        raise UsageError(f"{command.verb} needs a release name")
    if command.verb == "template":
        _run_template(command, options)
        return 0
    is_uninstall = command.verb == "uninstall"
    for each in map(command.with_operands, command.operands) if is_uninstall else [command]:
        with open_deploy_request(each, options) as request:
            run_deploy(request)
    return 0


def _run_template(command: HelmCommand, options: argparse.Namespace) -> None:
    with ExitStack() as exit_stack:
        environment = start_helm_environment(command, exit_stack)
        command, render_plan, helm = load_inputs(command, options, environment, exit_stack)
        context = create_render_context(render_plan, options.phase, command.release_name)
        if command.get_values("--output-dir") and helm.is_helm_3:
            raise Error(
                "with --output-dir, Helm 3 writes the chart's files without post-rendering them"
            )

        def render_chart(source: bytes) -> list[bytes]:
            output = render_source(render_plan, source, context).serialize()
            console.log_warnings(context.diagnostics)
            return output

        helm.run(command, render_chart)
