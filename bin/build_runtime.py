"""Builds .runtime/: a symlink to this Python, and the libraries at their tested versions."""

import compileall
import configparser
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

MIN_PYTHON_VERSION = (3, 15)
ROOT = Path(__file__).resolve().parent.parent
RUNTIME_DIRECTORY = ROOT / ".runtime"
PYTHON_LINK = RUNTIME_DIRECTORY / "python"
# Extension modules are specific to one ABI. bin/main.py computes the same path.
LIBRARY_DIRECTORY = RUNTIME_DIRECTORY / "lib" / f"{sys.implementation.cache_tag}{sys.abiflags}"
BUILD_STAMP = RUNTIME_DIRECTORY / "requirements"  # written last, so it marks a complete build
MAX_ERROR_LINES = 6


def read_requirements() -> str:
    """Return the `tested` extra of setup.cfg, one requirement per line."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", encoding="utf-8")
    return setup["options.extras_require"]["tested"].strip()


def is_runtime_current() -> bool:
    """Return whether the runtime has the required libraries and a supported Python."""
    if not (PYTHON_LINK.exists() and BUILD_STAMP.exists()):
        return False
    if BUILD_STAMP.read_text() != read_requirements():
        return False
    if PYTHON_LINK.samefile(sys.executable):
        return LIBRARY_DIRECTORY.is_dir()
    return is_python_supported(PYTHON_LINK)


def is_python_supported(python: Path) -> bool:
    """Return whether the interpreter `python` runs, and is `MIN_PYTHON_VERSION` or newer."""
    probe = f"import sys; sys.exit(sys.version_info < {MIN_PYTHON_VERSION})"
    try:
        run_quietly(python, "-I", "-S", "-c", probe)
    except OSError:
        return False
    return True


def build_runtime() -> None:
    """Replace the runtime with one for this Python. The caller holds the lock."""
    print("storagegen: building its Python environment; this happens once", flush=True)
    BUILD_STAMP.unlink(missing_ok=True)
    shutil.rmtree(LIBRARY_DIRECTORY.parent, ignore_errors=True)
    LIBRARY_DIRECTORY.parent.mkdir()
    with tempfile.TemporaryDirectory(dir=RUNTIME_DIRECTORY) as temporary_directory:
        install_libraries(Path(temporary_directory)).rename(LIBRARY_DIRECTORY)
    compileall.compile_dir(ROOT / "postrender", quiet=2)
    PYTHON_LINK.unlink(missing_ok=True)
    PYTHON_LINK.symlink_to(os.path.realpath(sys.executable))
    BUILD_STAMP.write_text(read_requirements())


def install_libraries(temporary_directory: Path) -> Path:
    """Install the libraries under `temporary_directory`, and return their directory.

    The user's pip settings apply to the download, where they select the index. They do not apply
    to the installation, which settings such as `prefix` and `dry-run` would redirect or skip.
    """
    venv_directory = temporary_directory / "venv"
    wheel_directory = temporary_directory / "wheels"
    target_directory = temporary_directory / "lib"
    run_quietly(sys.executable, "-I", "-m", "venv", venv_directory)
    python = venv_directory / "bin/python"
    pip = (python, "-I", "-m", "pip", "--no-input", "--disable-pip-version-check")
    requirements = read_requirements().splitlines()
    run_quietly(*pip, "wheel", "--no-deps", "--wheel-dir", wheel_directory, *requirements)

    environment = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    environment["PIP_CONFIG_FILE"] = os.devnull
    wheels = wheel_directory.iterdir()
    run_quietly(
        *pip, "install", "--no-index", "--target", target_directory, *wheels, env=environment
    )
    probe = "import sys; sys.path.append(sys.argv[1]); import jsonschema_rs, yaml.cyaml"
    run_quietly(sys.executable, "-I", "-S", "-c", probe, target_directory)
    return target_directory


def run_quietly(*command: str | Path, env: dict[str, str] | None = None) -> None:
    """Run `command` in `env`. If it fails, raise OSError with the last lines of its output."""
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env
    )
    if result.returncode:
        raise OSError("\n".join(result.stdout.strip().splitlines()[-MAX_ERROR_LINES:]))


def main() -> None:
    """Build the runtime unless it is current. Concurrent callers build it once."""
    if is_runtime_current():
        with suppress(OSError):
            BUILD_STAMP.touch()  # the launcher compares its modification time with setup.cfg's
        return
    try:
        RUNTIME_DIRECTORY.mkdir(exist_ok=True)
        with open(RUNTIME_DIRECTORY / "lock", "w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            if not is_runtime_current():
                build_runtime()
    except OSError as error:
        sys.exit(
            f"{error}\nstoragegen: could not build {RUNTIME_DIRECTORY}. With no network or a "
            "read-only directory, set STORAGEGEN_PYTHON to a Python 3.15 that has: "
            + ", ".join(read_requirements().split())
        )


if __name__ == "__main__":
    main()
