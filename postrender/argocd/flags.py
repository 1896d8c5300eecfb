"""The flags that Argo CD's native Helm support would pass to `helm template`."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from postrender.argocd.application import Application
from postrender.argocd.helm import IsolatedHelm
from postrender.errors import Error

# Helm evaluates the name as a template, in which `env` would read Helm's environment.
_RELEASE_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?")


class ValueFlag(NamedTuple):
    """A flag that supplies values, inline or in a file.

    A file is passed as a copy, because Helm splits a path at each comma and opens every part.
    """

    prefix: str  # up to and including the last `=`
    content: bytes
    file_name: str = ""  # of the copy; empty if `content` is inline

    def to_argument(self, helm: IsolatedHelm) -> str:
        """Return the command-line argument. Write the copy, if any, in the directory of `helm`."""
        if self.file_name:
            return self.prefix + helm.write_file(self.file_name, self.content)
        return self.prefix + os.fsdecode(self.content)


def iter_template_flags(app: Application) -> Iterator[str]:
    """Yield the flags of `app` other than its values.

    Each has the form `--flag=value`, so that Helm cannot parse a value as a flag.
    """
    if not _RELEASE_NAME.fullmatch(app.release_name):
        raise Error(
            "a release name is up to 53 lower-case letters, digits, '-' and '.'; set a valid one "
            "in the parameter 'release-name'"
        )
    yield f"--name-template={app.release_name}"
    if app.namespace:
        yield f"--namespace={app.namespace}"
    if app.kube_version:
        yield f"--kube-version={app.kube_version}"
    yield from (f"--api-versions={version}" for version in app.api_versions)
    if not app.parameters.skip_crds:
        yield "--include-crds"
    if app.parameters.skip_tests:
        yield "--skip-tests"
    if app.parameters.skip_schema_validation:
        yield "--skip-schema-validation"


def iter_value_flags(app: Application) -> Iterator[ValueFlag]:
    """Yield the flags that supply the values of `app`, in ascending order of precedence."""
    parameters = app.parameters
    paths = app.list_files(
        parameters.values_files, ignore_missing=parameters.ignore_missing_values_files
    )
    contents = list(map(app.repository.read, paths))
    if parameters.inline_values:
        contents.append(parameters.inline_values.encode())
    for number, content in enumerate(contents, 1):
        yield ValueFlag("--values=", content, f"values-{number}.yaml")

    overrides = {"--set": parameters.set_values, "--set-string": parameters.set_strings}
    for flag, values in overrides.items():
        for key, value in sorted(values.items()):
            text = _escape_commas(app.expand_variables(value))
            yield ValueFlag(f"{flag}={key}=", os.fsencode(text))

    for number, (key, path) in enumerate(sorted(parameters.set_files.items()), 1):
        if "=" in key:  # Helm would open the rest of the key as a path
            raise Error("a key in the parameter 'set-file' must not contain '='")
        content = app.repository.read(app.expand_path(path))
        yield ValueFlag(f"--set-file={key}=", content, f"file-{number}")


def _escape_commas(value: str) -> str:
    """Escape the commas in `value` unless it is a `{list}`, as Argo CD does."""
    is_list = value.startswith("{") and value.endswith("}")
    return value if is_list else re.sub(r"(?<!\\),", r"\\,", value)
