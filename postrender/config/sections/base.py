"""The base class of every typed config section and entry."""

from postrender.config.setting import Setting
from postrender.errors import Error


class Located:
    """A typed config value that knows the file, line and path from which it was parsed."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting

    @property
    def location(self) -> str:
        """The file, line and path, such as `storagegen.yaml:4: placement[0]`."""
        return self._setting.location

    def make_error(self, message: str) -> Error:
        """Return an error that prefixes `message` with this value's location."""
        return self._setting.make_error(message)


class LocatedString(Located):
    """A string value, which is empty if the key is unset."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.value = setting.as_str()
