"""`init`: writes a starter config, and a copy of the schema beside it."""

import os
from contextlib import suppress
from pathlib import Path

from postrender.commands.options import CommandParser
from postrender.config.load import CONFIG_VARIABLE, DEFAULT_CONFIG_NAME
from postrender.config.schema_file import read_schema_text
from postrender.errors import Error
from postrender.render.hashing.salt import generate_salt
from postrender.system import console

_STARTERS_DIRECTORY = Path(__file__).parent / "starters"
_COMMON_STARTER = "common"
# A copy beside the config resolves in every checkout, with no network.
_SCHEMA_FILE_NAME = "storagegen.schema.json"


def build_parser() -> CommandParser:
    """Build the parser of `init`."""
    parser = CommandParser("init", "helm storagegen init --provider aws")
    starters = {path.stem for path in _STARTERS_DIRECTORY.glob("*.yaml")}
    parser.add_argument(
        "--provider",
        choices=sorted(starters - {_COMMON_STARTER}),
        help="`custom` is for any other driver",
    )
    parser.add_argument(
        "-c",
        "--config",
        metavar="FILE",
        help=f"default: $STORAGEGEN_CONFIG, or {DEFAULT_CONFIG_NAME}",
    )
    return parser


def run_command(arguments: list[str]) -> int:
    """Write the starter config that `arguments` select. Never overwrite a file."""
    options = build_parser().parse_args(arguments[1:])
    config_path = Path(options.config or os.environ.get(CONFIG_VARIABLE) or DEFAULT_CONFIG_NAME)
    try:
        _create_file(config_path, _build_starter_config(options.provider))
    except FileExistsError:
        raise Error(f"{config_path} exists; edit it, or name another file with --config") from None
    with suppress(FileExistsError):
        _create_file(config_path.with_name(_SCHEMA_FILE_NAME), read_schema_text())
    config_flag = f" -c {config_path}" if options.config else ""
    console.log_message(f"next: helm storagegen diff NAME CHART{config_flag}")
    return 0


def _build_starter_config(provider: str | None) -> bytes:
    sections = [f"# yaml-language-server: $schema=./{_SCHEMA_FILE_NAME}\n".encode()]
    if provider:
        sections.append(_read_starter(provider))
    sections.append(_read_starter(_COMMON_STARTER).replace(b"$SALT", generate_salt().encode()))
    return b"\n".join(sections)


def _read_starter(name: str) -> bytes:
    return (_STARTERS_DIRECTORY / f"{name}.yaml").read_bytes()


def _create_file(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
    console.log_message(f"wrote {path}")
