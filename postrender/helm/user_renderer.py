"""Runs the user's `--post-renderer` as Helm would. Helm accepts only one, which is our relay."""

import os
import platform
import shutil
import subprocess
from collections.abc import Mapping
from glob import escape, glob
from typing import NamedTuple

from postrender.errors import Error
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.system import limits
from postrender.system.go_compat import expand_variables
from postrender.system.redaction import redact_message
from postrender.yaml_io.fields import Tree
from postrender.yaml_io.parser import load_tree

_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class _Plugin(NamedTuple):
    directory: str
    manifest: Tree  # its plugin.yaml


class UserRenderer:
    """The post-renderer `name`: a Helm 4 plugin, or else an executable, as on Helm 3.

    `plugin_path` lists the plugin directories as `$HELM_PLUGINS` does, and is empty on Helm 3.
    """

    def __init__(
        self, name: str, arguments: list[str], environment: Mapping[str, str], plugin_path: str
    ) -> None:
        self._name = name
        self._environment = dict(environment)
        if plugin := _find_plugin(name, plugin_path):
            self._environment |= {"HELM_PLUGIN_NAME": name, "HELM_PLUGIN_DIR": plugin.directory}
            argv = _select_platform_command(plugin.manifest)
            self._argv = [*(expand_variables(item, self._environment) for item in argv), *arguments]
        elif executable := shutil.which(name):
            self._argv = [executable, *arguments]
        else:
            expected = "a post-renderer plugin or an executable" if plugin_path else "an executable"
            raise Error(f"--post-renderer {name} is not {expected}")

    def __call__(self, source: bytes) -> bytes:
        """Return the post-renderer's output for the manifest stream `source`."""
        result = subprocess.run(
            self._argv, input=source, capture_output=True, env=self._environment
        )
        if result.returncode:
            stderr = redact_message(result.stderr.decode(errors="replace")).strip()
            detail = f": {stderr}" if stderr else ""
            raise Error(f"the post-renderer {self._name} failed{detail}")
        limits.check_size(limits.MAX_STREAM_BYTES, result.stdout, f"the output of {self._name}")
        # Our generated objects would hide the empty output from Helm, which would then delete
        # every object of the chart.
        if _has_resources(source) and not _has_resources(result.stdout):
            raise Error(f"the post-renderer {self._name} printed no objects")
        return result.stdout


def _has_resources(source: bytes) -> bool:
    return any(ManifestStream(source).iter_resources())


def _find_plugin(name: str, plugin_path: str) -> _Plugin | None:
    for directory in filter(None, plugin_path.split(os.pathsep)):
        for path in sorted(glob(os.path.join(escape(directory), "*", "plugin.yaml"))):
            content = limits.read_file(path, limits.MAX_FILE_BYTES)
            if name.encode() not in content:
                continue  # a syntax error in an unrelated plugin must not fail this run
            manifest = load_tree(content, path)
            if (manifest["name"].as_str(), manifest["type"].as_str()) == (name, "postrenderer/v1"):
                return _Plugin(os.path.dirname(path), manifest)
    return None


def _select_platform_command(manifest: Tree) -> list[str]:
    """Return the argv of the `platformCommand` in `manifest` that best matches this machine."""
    if manifest["runtime"].as_str() != "subprocess":
        raise manifest["runtime"].make_error(
            "only a `subprocess` post-renderer can run before storagegen"
        )
    system, machine = platform.system().lower(), platform.machine()
    commands = manifest["runtimeConfig"]["platformCommand"]
    for selector in ((system, _GO_ARCHITECTURES.get(machine, machine)), (system, ""), ("", "")):
        for entry in commands.get_items():
            if (entry["os"].as_str().lower(), entry["arch"].as_str().lower()) == selector:
                return [*entry["command"].as_str().split(" "), *entry["args"].as_str_list()]
    raise commands.make_error(f"has no command for {system}")
