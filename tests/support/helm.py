"""The Helm 3 and Helm 4 binaries, each with an isolated environment."""

import os

import pytest

from tests.support.process import run_command
from tests.support.tools import ROOT, require_tool

HELM_NAMES = ("helm3", "helm4")

# Marks a test whose result does not depend on the Helm version.
on_one_helm = pytest.mark.parametrize("helm", ["helm4"], indirect=True)


class Helm:
    """Runs the Helm binary `name`, with its data in `home` and storagegen from `checkout`."""

    def __init__(self, name, home, checkout=ROOT):
        self.name = name
        self.binary = require_tool(name)
        self.launcher = checkout / "bin" / "storagegen"
        search_path = [self.binary.parent, require_tool("kubectl").parent, os.environ["PATH"]]
        self.env = {
            "HELM_DATA_HOME": home / "data with a space",
            "HELM_CACHE_HOME": home / "cache",
            "PATH": os.pathsep.join(map(str, search_path)),
        }
        # Helm 4's --post-renderer takes a plugin name; Helm 3's takes an executable.
        renderer = "storagegen-render"
        self.renderer = renderer if name == "helm4" else self.launcher.with_name(renderer)

    def __call__(self, *arguments, env=None, **options):
        return run_command(self.binary, *arguments, env=self.env | (env or {}), **options)
