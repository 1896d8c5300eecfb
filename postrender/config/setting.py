"""The merged config as an untyped tree, from which the typed sections are parsed."""

import os
from collections.abc import Callable

from postrender.config.layers import Layer
from postrender.config.pattern import Pattern
from postrender.config.schema_file import load_schema
from postrender.errors import Error
from postrender.yaml_io.data import FALSE_WORDS, Data, FieldPath, format_path
from postrender.yaml_io.fields import Field, Tree

type ReadFile = Callable[[str], bytes]


class ConfigTree(Tree):
    """The merged data, and the layers that give each path its location."""

    def __init__(self, data: Data, layers: list[Layer], read_file: ReadFile) -> None:
        self.data = data
        self.read_file = read_file
        self._layers = layers

    def find_origin(self, path: FieldPath) -> tuple[Layer, str]:
        """Return the last layer that sets `path` or its nearest ancestor, and the location."""
        existing_path = path
        while existing_path and not Field(self, existing_path).exists:
            existing_path = existing_path[:-1]
        for layer in reversed(self._layers):
            if location := layer.find_location(existing_path):
                return layer, location
        return self._layers[0], self._layers[0].name

    def locate(self, path: FieldPath) -> str:
        """Return the file and line that set `path`, followed by `path`."""
        location = self.find_origin(path)[1]
        return f"{location}: {format_path(path)}" if path else location


class Setting(Field):
    """A path in the config. Scalars keep their source text, so `4.10` equals `"4.10"`."""

    __slots__ = ()
    tree: ConfigTree

    @property
    def is_set(self) -> bool:
        """Whether the key is present, even with a null value."""
        return self.exists

    @property
    def is_false(self) -> bool:
        return self.as_str().lower() in FALSE_WORDS

    @property
    def location(self) -> str:
        return self.tree.locate(self.path)

    @property
    def or_default(self) -> Setting:
        """This setting if it is set, or else a setting that holds the schema's default."""
        if self.is_set:
            return self
        return Setting(
            ConfigTree(load_schema().get_rule(self.path)["default"], [], self.tree.read_file)
        )

    def get_items(self) -> list[Setting]:
        """Return the entries of a list, which may also be written as a mapping by name."""
        value = self.value
        return [self[key] for key in value] if isinstance(value, dict) else super().get_items()

    def get_entry_name(self, default: str = "") -> str:
        """Return this entry's key in a mapping, or else its `name`, or else `default`."""
        key = self.path[-1]
        if isinstance(key, int):
            return self["name"].as_str(default)
        if self["name"].as_str(key) != key:
            raise self["name"].make_error(
                f"differs from its key '{key}', which is the name; remove it"
            )
        return str(key)

    def as_pattern(self) -> Pattern:
        """Compile this setting as a regular expression."""
        return Pattern(self.as_str(), self.make_error)

    def read_file(self, path: str = "", *, optional: bool = False) -> bytes:
        """Read `path`, by default this setting's value, relative to the config file that sets it.

        With `optional`, a missing file reads as empty.
        """
        path = path or self.as_str()
        directory = self.tree.find_origin(self.path)[0].directory
        try:
            return self.tree.read_file(os.path.join(directory, path))
        except OSError as error:
            if optional and isinstance(error, FileNotFoundError):
                return b""
            raise self.make_error(
                f"can't read {error.filename or path}: {error.strerror}"
            ) from None
        except (Error, ValueError) as error:
            raise self.make_error(str(error)) from None
