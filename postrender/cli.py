"""The console entry points, and the conversion of an exception to a message and an exit code."""

import gc
import os
import sys

from postrender.commands.registry import dispatch_command
from postrender.errors import Error
from postrender.system.console import log_message

# A key derivation thread needs the GIL between jobs of 2 ms, and the default switch interval
# would make it wait 5 ms. Only `render` is short enough for that delay to be measurable.
_RENDER_SWITCH_INTERVAL_SECONDS = 0.00005


def run_storagegen() -> None:
    """Run `storagegen` with `sys.argv`, and exit."""
    _run_and_exit(sys.argv[1:])


def run_post_renderer() -> None:
    """Run `storagegen-render` with `sys.argv`, and exit."""
    _run_and_exit(["render", *sys.argv[1:]])


def run_helm_shim() -> None:
    """Run `storagegen-helm` with `sys.argv`, and exit.

    `helm/executable.py` recognizes pip's script for the shim by the name of this function.
    """
    _run_and_exit(["helm", *sys.argv[1:]])


def main(arguments: list[str]) -> int:
    """Run the command line `arguments` and return its exit code. Log a failure on stderr."""
    try:
        return dispatch_command(arguments)
    except SystemExit:
        return 0  # argparse has printed the help
    except Error as error:
        return _report_failure(str(error), error.exit_code)
    except OSError as error:
        message = ": ".join(filter(None, [error.filename, error.strerror]))
        return _report_failure(message or str(error))
    except ImportError as error:
        return _report_failure(
            f"{sys.executable} cannot import {error.name}; run `doctor` to check the installation"
        )
    except MemoryError:
        return _report_failure("out of memory")
    except KeyboardInterrupt:
        return _report_failure("interrupted")


def _run_and_exit(arguments: list[str]) -> None:
    if arguments[:1] == ["render"]:
        # A render is short and creates few reference cycles, so garbage collection and
        # interpreter finalization would only cost time.
        gc.disable()
        sys.setswitchinterval(_RENDER_SWITCH_INTERVAL_SECONDS)
        os._exit(main(arguments))
    sys.exit(main(arguments))


def _report_failure(message: str, exit_code: int = 1) -> int:
    log_message(message)
    return exit_code
