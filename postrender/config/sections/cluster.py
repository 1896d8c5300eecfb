"""The `cluster` section."""

import re
from functools import cached_property

from postrender.config.sections.base import Located
from postrender.config.setting import Setting

type MinorVersion = tuple[int, int]

# A pre-release counts as its release, so only the major and minor numbers are captured.
_VERSION_PATTERN = r"[vV]?([0-9]{1,4})\.([0-9]{1,4})(?:\.[0-9]+)*(?:[-+][\w.+~-]+)?"


class ClusterSection(Located):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.name = setting["name"].as_str()
        self.namespace = setting["namespace"].or_default.as_str()
        self.is_single_node = setting["singleNode"].or_default.as_bool()

    @cached_property
    def openshift_version(self) -> MinorVersion | None:
        """The major and minor numbers of `openshiftVersion`, or None if it is unset."""
        version = self._setting["openshiftVersion"]
        if not version.is_set:
            return None
        if not (match := re.fullmatch(_VERSION_PATTERN, version.as_str().strip(), re.ASCII)):
            raise version.make_error("is not an OpenShift version, such as 4.11.3")
        return int(match[1]), int(match[2])
