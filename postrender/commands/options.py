"""The argument parser of a command, and the options that commands share."""

import argparse
import os
from collections.abc import Sequence
from functools import partial
lazy from typing import NoReturn

from postrender.commands.summaries import COMMAND_SUMMARIES
from postrender.errors import UsageError
from postrender.system.console import print_text
lazy from postrender.preflight.allow_syntax import ALLOW_VARIABLE, find_syntax_error
lazy from postrender.preflight.check_names import CheckName

_HELP_WIDTH = 100


class CommandParser(argparse.ArgumentParser):
    """The parser of `command`. Its help ends with `examples`, and its errors are UsageErrors.

    The overrides have no `@override`, which would load `typing` in `render -c FILE`.
    """

    def __init__(self, command: str, *examples: str) -> None:
        super().__init__(
            prog=f"helm storagegen {command}",
            description=COMMAND_SUMMARIES[command] + ".",
            epilog="example:\n" + "".join(f"  {example}\n" for example in examples),
            # With an explicit width, argparse does not import shutil to measure the terminal.
            formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=_HELP_WIDTH),
            allow_abbrev=False,
        )

    def parse_args(self, args: Sequence[str]) -> argparse.Namespace:  # type: ignore[override]
        """Parse `args`. If the command has `--allow`, add the values of $STORAGEGEN_ALLOW to it."""
        options = super().parse_args(args)
        if "allow" in options:
            items = map(str.strip, os.environ.get(ALLOW_VARIABLE, "").split(","))
            variable_values = list(filter(None, items))
            self._validate_allow_values("--allow", options.allow)
            self._validate_allow_values(f"${ALLOW_VARIABLE}", variable_values)
            options.allow = [*options.allow, *variable_values]
        return options

    def print_help(self, file: object = None) -> None:
        """Print the help on stdout, tolerating a closed pipe. `file` is ignored."""
        print_text(self.format_help())

    def error(self, message: str) -> NoReturn:
        """Raise argparse's `message` as a UsageError."""
        if message.startswith("unrecognized") and message.endswith((".yaml", ".yml", ".json")):
            message += "; pass a config with -c, and manifests on stdin"
        raise UsageError(f"{message}; see `{self.prog} --help`")

    def add_config_options(self) -> None:
        """Add `--config` and `--config-set`."""
        self.add_argument(
            "-c",
            "--config",
            action="append",
            default=[],
            metavar="FILE",
            help="a config; later ones override (default: $STORAGEGEN_CONFIG, or storagegen.yaml)",
        )
        self.add_argument(
            "--config-set",
            action="append",
            default=[],
            metavar="PATH=VALUE",
            help="override one key of the config",
        )

    def add_release_option(self) -> None:
        """Add `--release`."""
        self.add_argument(
            "--release",
            default="",
            metavar="NAME",
            help="the release name, which a config with an `owner` requires",
        )

    def add_phase_option(self) -> None:
        """Add `--phase`."""
        self.add_argument(
            "--phase",
            choices=["bootstrap"],
            help="omit the objects that cannot exist on a first install",
        )

    def add_allow_option(self) -> None:
        """Add `--allow`."""
        self.add_argument(
            "--allow",
            action="append",
            default=[],
            metavar="CHECK[=KIND/NAME]",
            help="report this check's errors, or those of one object, as warnings; "
            f"${ALLOW_VARIABLE} adds a comma-separated list. The checks: {', '.join(CheckName)}",
        )

    def add_recreate_option(self) -> None:
        """Add `--recreate`."""
        self.add_argument(
            "--recreate",
            action="append",
            default=[],
            metavar="KIND/NAME",
            help="delete and recreate this object if its immutable fields change",
        )

    def add_output_option(self, *formats: str) -> None:
        """Add `--output`, with `formats` as its choices. The first is the default."""
        self.add_argument(
            "-o",
            "--output",
            choices=formats,
            default=formats[0],
            help=f"the output format (default: {formats[0]})",
        )

    def _validate_allow_values(self, source: str, values: list[str]) -> None:
        for value in values:
            if problem := find_syntax_error(value):
                raise UsageError(f"{source} {problem}")
