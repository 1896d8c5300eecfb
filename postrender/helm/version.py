"""Helm's version, and the two ways to determine it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from postrender.system.processes import capture_output

MIN_HELM_VERSION = (3, 13)  # the first release with --dry-run=server
HELM_4_SETTING = "HELM_CONTENT_CACHE"  # `helm env` prints it only on Helm 4


@dataclass(frozen=True)
class HelmVersion:
    """The version of a Helm executable."""

    numbers: tuple[int, ...]  # the major version, then the minor and the patch if they are known
    text: str

    @classmethod
    def parse(cls, text: str) -> HelmVersion:
        """Parse `text`, the output of `helm version --short`, such as `v3.19.0+g3d8990f`."""
        return cls(tuple(map(int, re.findall(r"\d+", text)[:3])), text)

    @classmethod
    def from_settings(cls, settings: Mapping[str, str]) -> HelmVersion:
        """Infer the major version from `settings`, the variables of `helm env`.

        A deploy reads those variables anyway, so this starts no additional process.
        """
        return cls.parse("v4" if HELM_4_SETTING in settings else "v3")

    @property
    def is_helm_3(self) -> bool:
        return self.numbers[:1] == (3,)

    @property
    def is_supported(self) -> bool:
        """Whether it is known to be `MIN_HELM_VERSION` or newer."""
        return self.numbers >= MIN_HELM_VERSION

    @property
    def deletes_on_api_version_change(self) -> bool:
        """Whether an upgrade takes a changed `apiVersion` for the removal of the object."""
        return (4, 0, 0) <= self.numbers <= (4, 1, 0)

    def __str__(self) -> str:
        return self.text


def query_helm_version(executable: str) -> HelmVersion:
    """Run `helm version` with `executable`, and return the full version."""
    return HelmVersion.parse(capture_output(executable, "version", "--short").decode().strip())
