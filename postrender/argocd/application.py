"""The Application that is being rendered, as Argo CD describes it in environment variables."""

import os
import re
from collections.abc import Mapping

from postrender.argocd.globs import expand_glob, is_glob
from postrender.argocd.parameters import read_parameters
from postrender.argocd.repository import Repository
from postrender.errors import Error
from postrender.system.go_compat import expand_variables

# The variables that Argo CD's native Helm support expands. Any other might be the hash key.
_BUILD_VARIABLES = [
    f"ARGOCD_APP_{name}"
    for name in (
        *("NAME", "NAMESPACE", "PROJECT_NAME", "REVISION", "REVISION_SHORT", "REVISION_SHORT_8"),
        *("SOURCE_PATH", "SOURCE_REPO_URL", "SOURCE_TARGET_REVISION"),
    )
]
_SOURCE_REFERENCE = re.compile(r"\$(?!ARGOCD_APP_)[\w-]+(?=/)")  # as in `$values/prod.yaml`


class Application:
    """The Application whose source is checked out in `directory`, as `environment` describes it."""

    def __init__(self, directory: str, environment: Mapping[str, str]) -> None:
        self.parameters = parameters = read_parameters(environment)
        self._variables = variables = {name: environment.get(name, "") for name in _BUILD_VARIABLES}
        self.repository = Repository(directory, variables["ARGOCD_APP_SOURCE_PATH"])
        # The name of an Application outside Argo CD's own namespace is NAMESPACE_NAME.
        app_name = variables["ARGOCD_APP_NAME"].rpartition("_")[2]
        self.release_name = parameters.release_name or app_name
        self.namespace = parameters.namespace or variables["ARGOCD_APP_NAMESPACE"]
        self.kube_version = parameters.kube_version or environment.get("KUBE_VERSION", "")
        served_versions = environment.get("KUBE_API_VERSIONS", "").split(",")
        self.api_versions = parameters.api_versions or list(filter(None, served_versions))

    def expand_variables(self, text: str) -> str:
        """Substitute Argo CD's build variables into `text`. As in Argo CD, `$$` escapes `$`."""
        return expand_variables(text, {**self._variables, "$": "$"})

    def expand_path(self, path: str) -> str:
        """Substitute variables into `path`. Reject a URL, or a path in another source."""
        if reference := _SOURCE_REFERENCE.match(path):
            raise Error(
                f"{path} is in the source {reference[0]}, and Argo CD sends a plugin only its own "
                "source; put the content in the parameter 'values' or 'config-inline', or make "
                "the app a chart in that repository, with this chart as its dependency"
            )
        if "://" in (expanded := self.expand_variables(path)):
            raise Error("a file parameter must be a path in the repository, not a URL")
        return expanded

    def list_files(self, patterns: list[str], *, ignore_missing: bool = False) -> list[str]:
        """Expand `patterns`, which are paths and globs, as Argo CD expands values files.

        Each file occurs once. One that is also listed literally takes that entry's position.
        With `ignore_missing`, skip a pattern that matches no file.
        """
        patterns = list(map(self.expand_path, patterns))
        repository = self.repository
        literal_paths = {repository.resolve(path) for path in patterns if not is_glob(path)}
        files: dict[str, str] = {}  # by absolute path
        for pattern in patterns:
            if not is_glob(pattern):
                real_path = repository.resolve(pattern)
                if not ignore_missing or os.path.exists(real_path):
                    files.setdefault(real_path, pattern)
                continue
            matches = expand_glob(pattern, repository)
            if not (matches or ignore_missing):
                raise Error(f"the glob {pattern} matches no file")
            for match in matches:
                absolute_path = os.path.normpath(repository.to_absolute(match))
                if absolute_path not in literal_paths:
                    files.setdefault(absolute_path, match)
        return list(files.values())
