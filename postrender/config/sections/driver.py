"""The section of a storage driver, such as `aws` or `ceph`.

A driver's record declares the keys that differ between drivers: its lists, switches and shorthands.
"""

from postrender.config.sections.base import Located
from postrender.config.sections.class_entry import ClassEntry
from postrender.config.setting import Setting


class DriverClassEntry(ClassEntry):
    """A class of a driver's section: an entry of one of its lists, or a built-in class."""

    def __init__(self, name: str, setting: Setting, section: Setting) -> None:
        super().__init__(name, setting)
        self._section = section

    def resolve_shorthand(self, key: str, parameter: str, *, is_boolean: bool) -> str | None:
        """Return the value that the shorthand `key` gives to `parameter`, or None if it is unset.

        The same key on the section applies to an entry that sets neither `key` nor `parameter`.
        With `is_boolean`, the value is normalized to `true` or `false`.
        """
        is_overridden = self._setting[key].is_set or parameter in self.parameters
        shorthand = self._setting[key] if is_overridden else self._section[key]
        if not shorthand.is_set:
            return None
        return str(shorthand.as_bool()).lower() if is_boolean else shorthand.as_str()


class BuiltInClassEntry(DriverClassEntry):
    """A class that a section generates without an entry. Its location is the section's."""

    def __init__(self, name: str, section: Setting) -> None:
        super().__init__(name, section, section)

    @property
    def explicit_keys(self) -> list[str]:
        return []


class DriverSection(Located):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.has_built_in_classes = not setting["builtIn"].is_false
        self._entries: dict[str, list[DriverClassEntry]] = {}

    def get_entries(self, list_key: str) -> list[DriverClassEntry]:
        """Return the classes in the list `list_key`, such as `provision`."""
        if list_key not in self._entries:
            self._entries[list_key] = [
                DriverClassEntry(item.get_entry_name(), item, self._setting)
                for item in self._setting[list_key].get_items()
            ]
        return self._entries[list_key]

    def make_built_in_entry(self, name: str) -> DriverClassEntry:
        """Return the entry of the built-in class `name`."""
        return BuiltInClassEntry(name, self._setting)

    def matches_switches(self, switches: dict[str, bool]) -> bool:
        """Return whether each boolean key in `switches` has the given value in this section."""
        return all(self._setting[key].as_bool() == value for key, value in switches.items())

    def get_provisioner_prefix(self, prefix_key: str) -> str:
        """Return the value of `prefix_key`, or its default."""
        return self._setting[prefix_key].or_default.as_str()
