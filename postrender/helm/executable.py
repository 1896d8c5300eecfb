"""Finds the Helm executable, skipping the `storagegen-helm` shim and scripts that call it."""

import os

from postrender.errors import Error

HELM_VARIABLE = "STORAGEGEN_HELM"

# A script that contains one of these is the shim. Running it as Helm would recurse forever.
_SHIM_SIGNATURES = (
    b"storagegen-helm",  # the launcher, or a user's script that calls it
    b"run_helm_shim",  # pip's console script
    b"postrender.cli",  # pip's console script of any release, whatever its entry point is named
)
_MAX_SCRIPT_HEADER_BYTES = 4096


def find_helm_executable() -> str:
    """Return the absolute path of Helm.

    In order of precedence, that is the Helm that started this plugin (`$HELM_BIN`), the one in
    `$STORAGEGEN_HELM`, and the first on `$PATH`.
    """
    for variable in ("HELM_BIN", HELM_VARIABLE):
        if name := os.environ.get(variable):
            if not (candidates := _list_executables(name)):
                raise Error(f"${variable} is {name}, which is not an executable")
            if executable := _find_first_non_shim(candidates):
                return executable
    if not (executable := _find_first_non_shim(_list_executables("helm"))):
        raise Error(f"helm is not on PATH; install it, or set ${HELM_VARIABLE} to its path")
    return executable


def _list_executables(name: str) -> list[str]:
    """Return every executable that `name`, a path or a command name, resolves to."""
    directories = [""] if os.sep in name else os.get_exec_path()
    paths = (os.path.join(directory, name) for directory in directories)
    return [
        os.path.abspath(path) for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)
    ]


def _find_first_non_shim(paths: list[str]) -> str | None:
    return next((path for path in paths if not _is_shim(path)), None)


def _is_shim(path: str) -> bool:
    if not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        header = file.read(_MAX_SCRIPT_HEADER_BYTES)
    return header.startswith(b"#!") and any(signature in header for signature in _SHIM_SIGNATURES)
