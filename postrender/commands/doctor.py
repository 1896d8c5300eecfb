"""`doctor`: checks the installation, and prints a remedy for each problem."""

from postrender.commands.installation import Status, check_installation
from postrender.commands.options import CommandParser
from postrender.system import console


def build_parser() -> CommandParser:
    """Build the parser of `doctor`."""
    parser = CommandParser("doctor", "helm storagegen doctor")
    parser.add_config_options()
    return parser


def run_command(arguments: list[str]) -> int:
    """Check the installation and the config that `arguments` select. Return 1 on a problem."""
    options = build_parser().parse_args(arguments[1:])
    results = check_installation(options.config, options.config_set)
    for component, result in results.items():
        console.print_text(f"{result.status:<9}{component:<11}{result.message}\n")
        if result.remedy:
            console.print_text(f"{'':<20}remedy: {result.remedy}\n")
    return int(any(result.status is Status.PROBLEM for result in results.values()))
