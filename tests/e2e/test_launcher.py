"""bin/storagegen, and the private runtime that it builds."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest

from tests.support.objects import parse_yaml
from tests.support.previous_releases import require_release
from tests.support.process import (
    EXAMPLES,
    LAUNCHER,
    commit_all,
    copy_project,
    run_command,
    write_files,
)
from tests.support.tools import require_tool

SOURCE = (EXAMPLES / "rendered.yaml").read_text()
CONFIG_ENV = {"STORAGEGEN_CONFIG": EXAMPLES / "storagegen.yaml"}
PRIVATE_RUNTIME_ENV = {"STORAGEGEN_PYTHON": None}
LIBRARIES = ("pyyaml", "jsonschema_rs")


@pytest.fixture(scope="module")
def older_python():
    return require_tool("python3.13")


@pytest.fixture(scope="module")
def runtime_of_0_2_1(older_python, tmp_path_factory):
    """The .runtime directory that 0.2.1 builds with an older Python."""
    checkout = require_release("0.2.1", tmp_path_factory.mktemp("previous"))
    path = f"{older_python.parent}{os.pathsep}{os.environ['PATH']}"
    run_command(checkout / "bin/storagegen", "--version", env=PRIVATE_RUNTIME_ENV | {"PATH": path})
    assert (checkout / ".runtime/python").samefile(older_python)
    return checkout / ".runtime"


def copy_project_with_runtime(directory, runtime, newer_file="setup.cfg"):
    """`newer_file` is setup.cfg after a git update, and may be the stamp after an archive's."""
    clone = copy_project(directory)
    shutil.copytree(runtime, clone / ".runtime", symlinks=True)
    for name in ("setup.cfg", ".runtime/requirements"):
        timestamp = 1_700_000_000 + 60 * (name == newer_file)
        os.utime(clone / name, (timestamp, timestamp))
    return clone


def render_and_detect_build(clone, env=None):
    """Assert that the launcher of `clone` renders correctly. Return whether it built a runtime."""
    expected = run_command(LAUNCHER, "render", stdin=SOURCE, env=CONFIG_ENV).stdout
    env = PRIVATE_RUNTIME_ENV | CONFIG_ENV | (env or {})
    result = run_command(clone / "bin/storagegen-render", stdin=SOURCE, env=env)
    assert result.stdout == expected
    return "building" in result.stderr


def assert_reports_required_python(result):
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert "Python 3.15" in result.stderr
    assert "STORAGEGEN_PYTHON" in result.stderr


def test_runtime_is_built_once_despite_pip_settings_and_rebuilt_for_new_abi(tmp_path):
    clone = commit_all(copy_project(tmp_path / "clone"))
    write_files(tmp_path, {"pip/pip.conf": "[install]\ndry-run = true\nuser = true\n"})
    pip_env = {
        "PIP_ROOT": tmp_path / "root",
        "PIP_PREFIX": tmp_path / "prefix",
        "PIP_DRY_RUN": "1",
        "XDG_CONFIG_HOME": tmp_path,
    }

    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(render_and_detect_build, [clone] * 3, [pip_env] * 3)) == 1
    distributions = {path.name for path in clone.glob(".runtime/lib/*/*.dist-info")}
    assert distributions == {f"{name}-{version(name)}.dist-info" for name in LIBRARIES}
    assert run_command("git", "status", "--porcelain", cwd=clone).stdout == ""
    (clone / "setup.cfg").touch()
    assert not render_and_detect_build(clone, pip_env)

    # After an in-place upgrade of Python, the libraries are those of another ABI.
    (library_directory,) = clone.glob(".runtime/lib/*")
    library_directory.rename(library_directory.with_name("cpython-other"))
    assert [render_and_detect_build(clone, pip_env) for _ in range(2)] == [True, False]


@pytest.mark.parametrize("newer_file", ["setup.cfg", ".runtime/requirements"])
def test_runtime_of_older_python_is_rebuilt(runtime_of_0_2_1, older_python, tmp_path, newer_file):
    clone = copy_project_with_runtime(tmp_path / "clone", runtime_of_0_2_1, newer_file)
    # `python3` is still the older one, so the launcher has to find `python3.15`.
    (tmp_path / "python3.15").symlink_to(os.path.realpath(sys.executable))
    env = {"PATH": os.pathsep.join([str(older_python.parent), str(tmp_path), os.environ["PATH"]])}
    assert [render_and_detect_build(clone, env) for _ in range(2)] == [True, False]
    assert (clone / ".runtime/python").samefile(sys.executable)


@pytest.mark.parametrize("newer_file", ["setup.cfg", ".runtime/requirements"])
def test_only_older_python_on_path_is_reported(
    runtime_of_0_2_1, older_python, tmp_path, newer_file
):
    clone = copy_project_with_runtime(tmp_path, runtime_of_0_2_1, newer_file)
    env = PRIVATE_RUNTIME_ENV | {"PATH": older_python.parent}
    assert_reports_required_python(run_command(clone / "bin/storagegen", "render", env=env, code=1))


def test_older_storagegen_python_is_reported(older_python):
    result = run_command(LAUNCHER, "render", env={"STORAGEGEN_PYTHON": older_python}, code=1)
    assert_reports_required_python(result)
    assert "3.13" in result.stderr


def test_offline_build_failure_names_storagegen_python(tmp_path):
    clone = copy_project(tmp_path)
    offline_env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": clone / "bin", **PRIVATE_RUNTIME_ENV}
    result = run_command(clone / "bin/storagegen", "--version", env=offline_env, code=1)
    assert result.stdout == ""
    assert "STORAGEGEN_PYTHON" in result.stderr


@pytest.mark.parametrize("python", ["missing", "bin/python"])
def test_helm_fails_if_values_cannot_start(tmp_path, python):
    run_command(sys.executable, "-m", "venv", "--without-pip", tmp_path)  # it lacks the libraries
    env = {"STORAGEGEN_PYTHON": tmp_path / python}
    output = run_command(LAUNCHER, "values", env=env, code=1).stdout
    helm_command = (require_tool("helm3"), "template", EXAMPLES / "chart", "-f", "-")
    assert "failed to parse" in run_command(*helm_command, stdin=output, code=1).stderr


def test_launcher_named_storagegen_helm_runs_shim():
    env = {"HELM_BIN": require_tool("helm3")}
    assert run_command(f"{LAUNCHER}-helm", "version", "--short", env=env).stdout.startswith("v3.")


def test_launcher_follows_symlink_and_imports_nothing_from_working_directory(tmp_path):
    write_files(tmp_path, {"storagegen.yaml": "aws:", "yaml.py": "raise SystemExit(9)"})
    (tmp_path / "storagegen-render").symlink_to(LAUNCHER.with_name("storagegen-render"))
    assert len(parse_yaml(run_command("./storagegen-render", cwd=tmp_path).stdout)) == 4
