"""`validate`: checks a config without a chart or a cluster."""

from postrender.commands.inputs import load_plan
from postrender.commands.options import CommandParser
from postrender.config.load import resolve_config_paths
from postrender.render.injection import validate_without_chart
from postrender.system import console


def build_parser() -> CommandParser:
    """Build the parser of `validate`."""
    parser = CommandParser("validate", "helm storagegen validate -c storagegen.yaml -c prod.yaml")
    parser.add_config_options()
    return parser


def run_command(arguments: list[str]) -> int:
    """Validate the config that `arguments` select, and log its warnings."""
    options = build_parser().parse_args(arguments[1:])
    plan = load_plan(options.config, options.config_set)
    console.log_warnings(validate_without_chart(plan))
    console.print_text(f"{', '.join(resolve_config_paths(options.config))}: valid\n")
    return 0
