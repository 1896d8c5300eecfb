"""An Application on disk, for running `argocd generate` without Argo CD."""

import json
import os

import pytest

from tests.support.argocd import HASH_KEY, to_parameter_list
from tests.support.objects import (
    parse_yaml,
)
from tests.support.process import (
    run_storagegen,
    write_chart,
    write_files,
)

SECRET = "hunter2-s3cret"
VALUES_TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: v}
data: {v: {{ toJson .Values | quote }} }
"""


class LocalApp:
    """A chart at apps/a in a repository under `directory`, which is rendered with `helm`."""

    def __init__(self, directory, helm):
        self.outside = write_files(directory, {"outside.yaml": f"leak: {SECRET}", "tmp/keep": ""})
        self.directory = write_chart(
            directory / "repo/apps/a", VALUES_TEMPLATE, files={"storagegen.yaml": ""}
        )
        self.helm = helm
        self.environment = {
            "ARGOCD_APP_NAME": "a",
            "ARGOCD_APP_SOURCE_PATH": "apps/a",
            "STORAGEGEN_HASH_KEY": HASH_KEY,
            "PATH": f"{helm.parent}{os.pathsep}{os.environ['PATH']}",
            "TMPDIR": directory / "tmp",
            "HOME": None,
            "XDG_CACHE_HOME": None,
        }

    def set_dependency(self, repository, key="repository"):
        """Give the chart one dependency, whose field `key` is `repository`."""
        dependency = {"name": "chart", "version": "1.0.0", key: repository}
        chart = {"apiVersion": "v2", "name": "a", "version": "1.0.0", "dependencies": [dependency]}
        write_files(self.directory, {"Chart.yaml": json.dumps(chart)})

    def generate(self, parameters=None, code=0, **env):
        """Run `argocd generate` with `parameters` and `env`. It must exit with `code`."""
        env["ARGOCD_APP_PARAMETERS"] = json.dumps(parameters and to_parameter_list(parameters))
        env = self.environment | env
        result = run_storagegen("argocd", "generate", cwd=self.directory, env=env, code=code)
        assert os.listdir(self.outside / "tmp") == ["keep"]
        return result

    def render_values(self, parameters):
        """Return the values that the chart receives with `parameters`."""
        return json.loads(parse_yaml(self.generate(parameters).stdout)[0]["data"]["v"])

    def assert_refused(self, parameters=None, **env):
        """Assert that `generate` fails with no output and no secret, and return its stderr."""
        result = self.generate(parameters, code=1, **env)
        assert result.stdout == ""
        assert SECRET not in result.stderr
        return result.stderr


# For tests that run Helm. The others fail validation first.
both_helms = pytest.mark.parametrize("app", ["helm3", "helm4"], indirect=True)
