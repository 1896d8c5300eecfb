"""The Helm executable, its environment variables, and the settings that `helm env` reports."""

import re
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property

from postrender.errors import Error
from postrender.helm.executable import find_helm_executable
from postrender.helm.version import HELM_4_SETTING, HelmVersion
from postrender.system.processes import extract_error_message


class HelmEnvironment(ExitStack):
    """Helm's settings under the variables in `environment`.

    The constructor starts `helm env` and does not wait for it, so that it runs while the caller
    imports its modules and loads the config.
    """

    def __init__(self, environment: Mapping[str, str]) -> None:
        super().__init__()
        self.executable = find_helm_executable()
        self.environment = environment
        self._process = None
        # Helm exports every setting to a plugin, so a plugin needs no `helm env`. The exception is
        # HELM_4_SETTING, which Helm 3 passes through if the parent process has set it.
        if environment.get("HELM_PLUGIN_NAME") != "storagegen" or HELM_4_SETTING in environment:
            process = subprocess.Popen(
                [self.executable, "env"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
            )
            self._process = self.enter_context(process)

    def __getitem__(self, name: str) -> str:
        """Return the setting `name`. Wait for `helm env` only if `environment` does not set it."""
        return self.environment.get(name) or self._settings[name]

    @cached_property
    def version(self) -> HelmVersion:
        """Helm's major version."""
        return HelmVersion.from_settings(self._settings)

    @property
    def is_helm_3(self) -> bool:
        return self.version.is_helm_3

    @cached_property
    def _settings(self) -> Mapping[str, str]:
        if not self._process:
            return self.environment
        stdout, stderr = self._process.communicate()
        if self._process.returncode:
            raise Error(f"`helm env` failed: {extract_error_message(stderr)}")
        return dict(re.findall(r'(?m)^(\w+)="(.*)"$', stdout.decode()))
