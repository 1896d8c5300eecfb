"""`storagegen-helm`: a shim for `helm` that routes deploys to the wrappers, and the rest to Helm.

It has no parser of its own, because its command line is Helm's.
"""

import os
import signal
import sys
lazy from typing import NoReturn

from postrender.helm.executable import HELM_VARIABLE, find_helm_executable
lazy from postrender.commands import diff, wrappers
lazy from postrender.helm.command import HelmCommand, split_verb
lazy from postrender.helm.helm_diff import translate_arguments

_UNINSTALL_ALIASES = frozenset({"uninstall", "un", "del", "delete"})
_WRAPPED_VERBS = _UNINSTALL_ALIASES | {"install", "upgrade", "rollback", "template"}
_HELP_FLAGS = frozenset({"-h", "--help"})
_CHARTIFY_DIRECTORY_PREFIX = "helmx."


def run_command(arguments: list[str]) -> int:
    """Run the Helm command line `arguments[1:]` with a wrapper, or else execute Helm."""
    helm_arguments = arguments[1:]
    # Most invocations have no wrapped verb, so this condition avoids the lazy imports.
    if _WRAPPED_VERBS.intersection(helm_arguments) and _HELP_FLAGS.isdisjoint(helm_arguments):
        verb, verb_arguments = split_verb(helm_arguments)
        if verb in _WRAPPED_VERBS:
            command = HelmCommand.parse(
                "uninstall" if verb in _UNINSTALL_ALIASES else verb, verb_arguments
            )
            if not _is_chartify_render(command):
                return wrappers.run_helm_command(command)
        elif verb == "diff":
            diff_verb, diff_arguments = split_verb(verb_arguments)
            if diff_verb == "upgrade":
                return _run_diff(diff_arguments)
    return _execute_helm(helm_arguments)


def _run_diff(arguments: list[str]) -> int:
    """Replace helm-diff, whose post-renderer would have no access to the deployed release."""
    if "--color" in arguments or os.environ.get("HELM_DIFF_COLOR") == "true":
        os.environ["FORCE_COLOR"] = "1"
    # `helmfile apply` diffs all releases before it deploys any, so a release may still lack a
    # StorageClass or a CRD that another one installs.
    return diff.run_arguments(list(translate_arguments(arguments)), fails_if_refused=False)


def _is_chartify_render(command: HelmCommand) -> bool:
    """Detect the render that helmfile patches into a temporary chart, which it deploys later."""
    output_directory = command.get_value("--output-dir")
    return os.path.basename(output_directory).startswith(_CHARTIFY_DIRECTORY_PREFIX)


def _execute_helm(arguments: list[str]) -> NoReturn:
    executable = find_helm_executable()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and Helm would inherit that
    environment = {**os.environ, HELM_VARIABLE: executable}
    os.execve(executable, [_choose_process_name(executable), *arguments], environment)


def _choose_process_name(executable: str) -> str:
    """Return the `argv[0]` for Helm's `executable`: the shim's path, where that is safe.

    Helm passes it to plugins as $HELM_BIN, so `helm secrets upgrade` calls the shim again.
    """
    if not os.path.basename(os.path.realpath(executable)).startswith("helm"):
        return executable  # a version manager's symlink, which selects the program by `argv[0]`
    shim_path = os.path.join(os.path.dirname(os.path.abspath(sys.argv[0])), "storagegen-helm")
    return shim_path if os.path.exists(shim_path) else executable
