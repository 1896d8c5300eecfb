"""`schema`: prints the JSON Schema of the config."""

from postrender.commands.options import CommandParser
from postrender.config.schema_file import read_schema_text
from postrender.system import console


def build_parser() -> CommandParser:
    """Build the parser of `schema`."""
    return CommandParser("schema", "helm storagegen schema > storagegen.schema.json")


def run_command(arguments: list[str]) -> int:
    """Print the schema. The only option that `arguments` may have is `--help`."""
    build_parser().parse_args(arguments[1:])
    console.write_stdout([read_schema_text()])
    return 0
