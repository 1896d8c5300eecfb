"""`values`: prints the config as a chart's values, or merges it into a values file."""

import os

from postrender import chart_values
from postrender.commands.inputs import create_render_context, load_plan
from postrender.commands.options import CommandParser
from postrender.errors import Error
from postrender.render.context import RenderContext
from postrender.render.plan import RenderPlan
from postrender.system import console, limits
from postrender.yaml_io import emitter
from postrender.yaml_io.fields import Field, Tree
from postrender.yaml_io.parser import load_tree
from postrender.yaml_io.patcher import patch_text
lazy from postrender.system.files import replace_file

_BOM = "\ufeff"
# A shell runs the rest of a pipeline whatever our exit code, and Helm accepts empty input as
# valid values. This line makes Helm fail.
_INVALID_YAML = "@ `helm storagegen values` failed, so this is not YAML; see its message\n"


def build_parser() -> CommandParser:
    """Build the parser of `values`."""
    parser = CommandParser(
        "values",
        "helm storagegen values | helm upgrade --install cinder cpo/openstack-cinder-csi -f -",
        "helm storagegen values --update chart_values.yaml",
    )
    parser.add_argument(
        "--chart",
        choices=list(chart_values.CHARTS),
        help="default: the chart of the config's only provider",
    )
    parser.add_argument(
        "--update", metavar="FILE", help="merge into this file, keeping its comments and order"
    )
    parser.add_output_option("yaml", "json")
    parser.add_config_options()
    return parser


def run_command(arguments: list[str]) -> int:
    """Print or update values, as `arguments` select. On failure, write invalid YAML to a pipe."""
    try:
        _generate_values(arguments)
    except Exception, KeyboardInterrupt:
        is_update = any(argument.startswith("--update") for argument in arguments)
        if not (is_update or os.isatty(1)):
            console.print_text(_INVALID_YAML)
        raise
    return 0


def _generate_values(arguments: list[str]) -> None:
    parser = build_parser()
    options = parser.parse_args(arguments[1:])
    if options.update and options.output != "yaml":
        parser.error("--update keeps the file's format, so it cannot be combined with --output")
    plan = load_plan(options.config, options.config_set)
    context = create_render_context(plan)
    if options.update:
        _update_values_file(options.update, options.chart, plan, context)
    else:
        tree = Tree({}, "values")
        chart_values.fill_values(Field(tree), options.chart, plan, context)
        emit_values = emitter.emit_json if options.output == "json" else emitter.emit_block
        console.print_text(emit_values(tree.data))
    console.log_warnings(context.diagnostics)


def _update_values_file(
    path: str, chart: str | None, plan: RenderPlan, context: RenderContext
) -> None:
    bom, original_text = _read_values_file(path)
    tree = load_tree(original_text, path)
    original_values = tree.data
    chart_values.fill_values(Field(tree), chart, plan, context)
    if tree.data == original_values:
        console.log_message(f"{path} is up to date")
        return
    try:
        updated_text = patch_text(original_text, tree.data)
    except Error as error:
        raise Error(f"{path}: {error}") from None
    has_secret = any(generated.kind == "Secret" for generated in plan.objects)
    replace_file(path, (bom + updated_text).encode(), private=has_secret)
    if has_secret:
        message = f"{path} now contains the cloud's credentials, because cloudConfig.create is true"
        context.add_diagnostic(None, message, is_warning=True)
    console.log_message(f"updated {path}")


def _read_values_file(path: str) -> tuple[str, str]:
    """Return the byte order mark of `path`, if any, and its text. A missing file is empty."""
    if not os.path.exists(path):
        return "", ""
    try:
        text = limits.read_file(path, limits.MAX_FILE_BYTES).decode()
    except UnicodeDecodeError:
        raise Error(f"{path} is not UTF-8 text; save it as UTF-8") from None
    return _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM)
