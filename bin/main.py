"""Runs the package beside this directory, without the working directory on the import path.

This file must parse on every Python 3, so that an unsupported one gets a message and not a
SyntaxError. That is why it has no `lazy import`.
"""

import os
import sys

MIN_PYTHON_VERSION = (3, 15)
ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


def run_build(*command: str) -> None:
    """Run `command`, which builds the runtime, and exit if it fails."""
    import subprocess

    if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(1)


uses_private_runtime = sys.flags.no_site  # only the launcher's runtime starts with -S

if sys.version_info < MIN_PYTHON_VERSION:
    if not uses_private_runtime:
        sys.exit(
            "storagegen: requires Python 3.15 or newer, but "
            + sys.executable
            + " is Python "
            + sys.version.split()[0]
            + "; change or unset STORAGEGEN_PYTHON"
        )
    # The runtime links to an older Python. Its build stamp may still look current to the
    # launcher, because a plugin archive keeps the modification times of its files.
    run_build(ROOT + "/bin/build-runtime")
    runtime_python = ROOT + "/.runtime/python"
    os.execv(runtime_python, [runtime_python, "-I", "-S", *sys.argv])

sys.path.insert(0, ROOT)
if uses_private_runtime:
    library_directory = ROOT + "/.runtime/lib/" + sys.implementation.cache_tag + sys.abiflags
    if not os.path.isdir(library_directory):  # Python was upgraded in place
        run_build(os.path.realpath(sys.executable), "-I", ROOT + "/bin/build_runtime.py")
    sys.path.append(library_directory)

from postrender.cli import run_storagegen  # noqa: E402

run_storagegen()
