"""Runs `helm dependency build` for a chart whose dependencies are not in charts/."""

import os
import re
from collections.abc import Iterator

from postrender.argocd.helm import IsolatedHelm
from postrender.argocd.repository import Repository
from postrender.yaml_io.data import Data, get_scalar_text
from postrender.yaml_io.parser import load_tree

_DEPENDENCY_FILES = ("Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock")


def build_dependencies(helm: IsolatedHelm, repository: Repository) -> None:
    """Fetch the dependencies of the chart in the working directory with `helm`.

    Raise Error if a local dependency is outside `repository`.
    """
    urls = set()
    for file_name in filter(os.path.exists, _DEPENDENCY_FILES):
        tree = load_tree(repository.read(file_name), file_name)
        _validate_local_dependencies(tree.data, file_name, repository)
        urls |= {
            dependency["repository"].as_str() for dependency in tree["dependencies"].get_items()
        }
    for index, url in enumerate(sorted(urls)):
        if url.startswith(("https://", "http://")):
            helm.run("repo", "add", "--", f"repository-{index}", url)
    helm.run("dependency", "build", "--skip-refresh")


def _validate_local_dependencies(data: Data, file_name: str, repository: Repository) -> None:
    # Check every scalar, because Helm ignores the case of keys and drops unprintable characters.
    for text in _iter_scalars(data):
        if re.sub("[^ -~]", "", text).startswith("file://"):
            path = os.path.abspath(text.removeprefix("file://") if text.isprintable() else "/")
            directory = repository.validate_path(path, f"a dependency in {file_name}")
            repository.validate_symlinks(directory)


def _iter_scalars(data: Data) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _iter_scalars(item)
    else:
        yield get_scalar_text(data)
