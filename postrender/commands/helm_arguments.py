"""Separates storagegen's options from Helm's on the command line of a wrapper command."""

import argparse
import os
from dataclasses import replace

from postrender.commands.options import CommandParser
from postrender.errors import UsageError
from postrender.helm.command import RENDERER_FLAGS, HelmCommand

_STORAGEGEN_FLAGS = ("--config", "--config-set", "--phase", "--allow", "--recreate", "--help")
_FLAG_PREFIX = "--storagegen-"
_RENDERER_NAME = "storagegen-render"


def split_options(
    command: HelmCommand, parser: CommandParser, *extra_flags: str
) -> tuple[HelmCommand, argparse.Namespace]:
    """Return Helm's part of `command`, and our part with `extra_flags` as parsed by `parser`."""
    command, flags = _extract_renderer_options(command), (*_STORAGEGEN_FLAGS, *extra_flags)
    return command.remove_flags(*flags), parser.parse_args(command.select_flags(*flags).to_argv())


def _extract_renderer_options(command: HelmCommand) -> HelmCommand:
    """helmfile lets a single release add only a post-renderer's arguments to Helm's."""
    if len(renderers := list(filter(None, command.get_values("--post-renderer")))) > 1:
        raise UsageError("only one --post-renderer can be used beside storagegen")
    user_renderers = [name for name in renderers if os.path.basename(name) != _RENDERER_NAME]
    user_arguments = [("--post-renderer", name) for name in user_renderers]
    own_argv = []
    for argument in command.get_values("--post-renderer-args"):
        if argument.startswith(_FLAG_PREFIX):
            own_argv.append("--" + argument.removeprefix(_FLAG_PREFIX))
        elif user_renderers:
            user_arguments.append(("--post-renderer-args", argument))
        else:
            own_argv.append(argument)
    options = HelmCommand.parse(command.verb, own_argv)
    if unknown := options.remove_flags(*_STORAGEGEN_FLAGS, "--release").arguments:
        flag, value = unknown[0]
        raise UsageError(
            f"--post-renderer-args has {flag or value}, which is not a storagegen option"
        )
    # helmfile passes the same arguments with every verb, and we know the release and the phase.
    ignored = ("--allow", "--recreate") if command.verb == "template" else ("--phase",)
    own_arguments = options.remove_flags("--release", *ignored).arguments
    helm_arguments = command.remove_flags(*RENDERER_FLAGS).arguments
    return replace(command, arguments=(*own_arguments, *user_arguments, *helm_arguments))
