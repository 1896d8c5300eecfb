"""The checks that `doctor` runs.

Modules that need PyYAML or jsonschema-rs are imported lazily, because either may be missing.
"""

import os
import platform
import re
import shlex
import sys
from enum import StrEnum, auto
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from postrender import __version__
from postrender.errors import Error
from postrender.helm.executable import find_helm_executable
from postrender.helm.version import MIN_HELM_VERSION, HelmVersion, query_helm_version
from postrender.system.processes import capture_output, find_program
lazy from postrender.commands.inputs import load_plan
lazy from postrender.config.load import resolve_config_paths
lazy from postrender.render.injection import validate_without_chart

_ROOT = Path(__file__).resolve().parents[2]
_MAIN_PLUGIN = "storagegen"
_RENDERER_PLUGIN = "storagegen-render"


class Status(StrEnum):
    """The severity of a result. Only a problem fails `doctor`."""

    OK = auto()
    WARNING = auto()
    PROBLEM = auto()


class CheckResult(NamedTuple):
    """The state of one component of the installation."""

    status: Status
    message: str
    remedy: str = ""


def check_installation(config_paths: list[str], overrides: list[str]) -> dict[str, CheckResult]:
    """Return a result for each component, the config of `config_paths` and `overrides` included.

    A component is omitted if one that it depends on has a problem.
    """
    python = f"{platform.python_version()}, {os.path.realpath(sys.executable)}"
    results = {
        "storagegen": CheckResult(Status.OK, f"{__version__}, in {_ROOT}"),
        "python": CheckResult(Status.OK, python),
        "libraries": _check_libraries(),
        **_check_helm_and_plugins(),
        "kubectl": _check_kubectl(),
    }
    if results["libraries"].status is Status.OK:
        results["config"] = _check_config(config_paths, overrides)
    return results


def _check_libraries() -> CheckResult:
    remedy = f"{sys.executable} -m pip install -I --only-binary :all: PyYAML jsonschema-rs"
    if sys.flags.no_site:  # only the launcher's private runtime starts with -S
        remedy = f"delete {_ROOT / '.runtime'}; the next run rebuilds it"
    try:
        yaml = import_module("yaml")
        import_module("jsonschema_rs")
    except ImportError as error:
        return CheckResult(Status.PROBLEM, f"{error.name} is missing", remedy)
    if not yaml.__with_libyaml__:
        return CheckResult(Status.PROBLEM, "PyYAML was built without libyaml", remedy)
    libyaml_version = import_module("yaml._yaml").get_version_string()
    message = f"PyYAML {yaml.__version__} with libyaml {libyaml_version}, and jsonschema-rs"
    return CheckResult(Status.OK, message)


def _check_helm_and_plugins() -> dict[str, CheckResult]:
    try:
        executable = find_helm_executable()
        version = query_helm_version(executable)
    except (Error, OSError) as error:
        return {"helm": CheckResult(Status.PROBLEM, str(error))}
    try:
        plugins_result = _check_plugins(executable, version)
    except (Error, OSError) as error:
        plugins_result = CheckResult(Status.PROBLEM, str(error))
    return {"helm": _check_helm_version(executable, version), "plugins": plugins_result}


def _check_helm_version(executable: str, version: HelmVersion) -> CheckResult:
    if version.is_supported:
        return CheckResult(Status.OK, f"{version}, {executable}")
    min_version = ".".join(map(str, MIN_HELM_VERSION))
    remedy = f"`install` and `upgrade` need Helm {min_version} or newer"
    return CheckResult(Status.WARNING, str(version), remedy)


def _check_plugins(executable: str, version: HelmVersion) -> CheckResult:
    search_path = _capture_text(executable, "env", "HELM_PLUGINS")
    directories = [Path(path) for path in search_path.split(os.pathsep)]
    manifests = {
        path.parent: path.read_text(errors="replace")
        for directory in directories
        for path in sorted(directory.glob("*/plugin.yaml"))
    }

    def find_plugins(pattern: str) -> list[Path]:
        return [path for path, text in manifests.items() if re.search(pattern, text, re.MULTILINE)]

    for name in (_MAIN_PLUGIN, _RENDERER_PLUGIN):
        if len(duplicates := find_plugins(f"^name: {name}$")) > 1:
            return CheckResult(
                Status.PROBLEM,
                f"{' and '.join(map(str, duplicates))} both declare the plugin name {name}",
                "remove one; until then Helm loads no plugin",
            )
    if version.is_helm_3 and (helm_4_plugins := find_plugins("^apiVersion:")):
        plugin = str(helm_4_plugins[0])
        return CheckResult(
            Status.PROBLEM,
            f"{plugin} is a Helm 4 plugin, and Helm 3 loads no plugin while it is installed",
            f"give Helm 4 its own HELM_DATA_HOME, or run `rm {shlex.quote(plugin)}`",
        )
    if not (main_plugins := find_plugins(f"^name: {_MAIN_PLUGIN}$")):
        return CheckResult(
            Status.WARNING,
            f"storagegen is not installed in {directories[0]}",
            "`helm plugin install` this project's directory or git URL",
        )
    plugin_directory = main_plugins[0]
    if version.is_helm_3:
        renderer = shlex.quote(str(plugin_directory / "bin" / _RENDERER_PLUGIN))
        return CheckResult(Status.OK, f"--post-renderer {renderer}")
    if not find_plugins(f"^name: {_RENDERER_PLUGIN}$"):
        link_target = plugin_directory / "plugins" / _RENDERER_PLUGIN
        link_path = plugin_directory.parent / _RENDERER_PLUGIN
        link_command = shlex.join(["ln", "-sfn", str(link_target), str(link_path)])
        return CheckResult(
            Status.WARNING,
            f"Helm 4 lacks the plugin {_RENDERER_PLUGIN}, which --post-renderer needs",
            f"unless Helm 3 shares the directory, run `{link_command}`",
        )
    return CheckResult(Status.OK, f"--post-renderer {_RENDERER_PLUGIN}")


def _check_kubectl() -> CheckResult:
    try:
        executable = find_program("kubectl")
        first_line = _capture_text(executable, "version", "--client").partition("\n")[0]
    except (Error, OSError) as error:
        return CheckResult(Status.WARNING, str(error), "`check`, `install` and `upgrade` need it")
    return CheckResult(Status.OK, f"{first_line.rpartition(' ')[2]}, {executable}")


def _check_config(config_paths: list[str], overrides: list[str]) -> CheckResult:
    try:
        resolved_paths = resolve_config_paths(config_paths)
    except Error as error:
        return CheckResult(Status.WARNING, str(error))
    try:
        validate_without_chart(load_plan(resolved_paths, overrides))
    except (Error, OSError) as error:
        return CheckResult(Status.PROBLEM, str(error))
    return CheckResult(Status.OK, ", ".join(map(os.path.abspath, resolved_paths)))


def _capture_text(*command: str) -> str:
    return capture_output(*command).decode().strip()
