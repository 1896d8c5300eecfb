"""The checkout that Argo CD sends to the plugin, and the confinement of paths to it."""

import os

from postrender.config.load import read_any_file
from postrender.errors import Error


class Repository:
    """The checkout that has `app_directory` at the Application's `source_path`."""

    def __init__(self, app_directory: str, source_path: str) -> None:
        self.app_directory = os.path.realpath(app_directory)
        # No variable names the root, so derive it by removing `source_path` from the directory.
        suffix = os.path.normpath(source_path).strip(os.sep)
        self.root = self.app_directory.removesuffix(os.sep + suffix) or self.app_directory
        # That fails if the path is a symlink, or if manifest-generate-paths sent only a subtree.
        self._is_root_known = suffix == "." or self.root != self.app_directory

    def to_absolute(self, path: str) -> str:
        """Join `path` to the app's directory or, as in Argo CD, to the root if it starts with /."""
        if not path.startswith("/"):
            return os.path.join(self.app_directory, path)
        if not self._is_root_known:
            raise Error(f"{path} is relative to the repository's root, which cannot be determined")
        return os.path.join(self.root, path.lstrip("/"))

    def resolve(self, path: str) -> str:
        """Return the real path of the parameter value `path`, which must be in the repository."""
        return self.validate_path(self.to_absolute(path), path)

    def read(self, path: str) -> bytes:
        """Return the content of `path`. An OSError names `path`, not the temporary checkout."""
        try:
            return read_any_file(self.resolve(path))
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None

    def validate_path(self, path: str, description: str) -> str:
        """Return the real path of `path`, which must be in the repository and not in .git.

        `description` names the path in the error.
        """
        real_path = os.path.realpath(path)
        if os.path.commonpath([self.root, real_path]) != self.root:
            raise Error(f"{description} leads outside the repository")
        if ".git" in os.path.relpath(real_path, self.root).split(os.sep):
            raise Error(f"{description} is in .git, which may contain credentials")
        return real_path

    def validate_symlinks(self, directory: str) -> None:
        """Validate the target of every symlink that is reachable from `directory`.

        Helm follows every symlink in a chart, and a template can print any of the chart's files.
        """
        pending, visited = [directory], {directory}
        while pending:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    path = entry.path
                    if entry.is_symlink():
                        description = f"the symlink {os.path.relpath(path, self.root)}"
                        path = self.validate_path(path, description)
                    if os.path.isdir(path) and path not in visited:
                        visited.add(path)
                        pending.append(path)
