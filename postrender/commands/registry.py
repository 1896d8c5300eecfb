"""The registry of commands: it maps a command's name to its module, and loads only that module."""

from collections.abc import Callable

from postrender import __version__
from postrender.commands.summaries import COMMAND_SUMMARIES
from postrender.errors import UsageError, suggest_name
from postrender.system.console import print_text
lazy from postrender.commands import (
    argocd,
    check,
    diff,
    doctor,
    explain,
    helm_shim,
    import_classes,
    init,
    manifests,
    render,
    schema,
    validate,
    values,
    wrappers,
)


def dispatch_command(arguments: list[str]) -> int:
    """Run the command that `arguments[0]` names, and return its exit code."""
    name = arguments[0] if arguments else ""
    if run_command := _load_command(name):
        return run_command(arguments)
    if name == "--version":
        print_text(f"storagegen {__version__}\n")
    elif name in ("-h", "--help", "help"):
        print_text(_format_usage())
    elif name:
        suggestion = suggest_name(name, list(COMMAND_SUMMARIES))
        raise UsageError(f"'{name}' is not a command; {suggestion}")
    else:
        raise UsageError(f"a command is required\n\n{_format_usage()}")
    return 0


def _load_command(name: str) -> Callable[[list[str]], int] | None:
    # Not a dict: building one would resolve every lazy import.
    match name:
        case "render":
            return render.run_command
        case "values":
            return values.run_command
        case "manifests":
            return manifests.run_command
        case "explain":
            return explain.run_command
        case "check":
            return check.run_command
        case "diff":
            return diff.run_command
        case "install" | "upgrade" | "rollback" | "uninstall" | "template":
            return wrappers.run_command
        case "helm":
            return helm_shim.run_command
        case "argocd":
            return argocd.run_command
        case "import":
            return import_classes.run_command
        case "init":
            return init.run_command
        case "validate":
            return validate.run_command
        case "schema":
            return schema.run_command
        case "doctor":
            return doctor.run_command
    return None


def _format_usage() -> str:
    rows = "".join(f"  {name:<11}{summary}\n" for name, summary in COMMAND_SUMMARIES.items())
    return (
        "usage: helm storagegen COMMAND [OPTIONS]\n\n"
        "Adds storage classes, config hashes and placement to charts that you don't own.\n\n"
        f"commands:\n{rows}\n"
        "example:\n"
        "  helm storagegen init --provider aws\n"
        "  helm storagegen upgrade --install web ./chart\n\n"
        "`COMMAND --help` prints a command's options, and `--version` the version.\n"
    )
