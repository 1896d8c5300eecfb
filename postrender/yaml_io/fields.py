"""Typed reads and copy-on-write edits of parsed data, with errors that name the field."""

lazy from typing import Self

from postrender.errors import Error
from postrender.yaml_io.data import (
    FALSE_WORDS,
    TRUE_WORDS,
    Data,
    FieldPath,
    format_path,
    get_scalar_text,
)


class Tree:
    """Editable data. An edit copies the containers on its path, so aliased data is unaffected."""

    data: Data

    def __init__(self, data: Data, name: str) -> None:
        self.data = data
        self._name = name

    def __getitem__(self, key: str) -> Field:
        return Field(self, (key,))

    def locate(self, path: FieldPath) -> str:
        """Return the location of the field at `path`, for an error message."""
        return format_location(self._name, path)


class Field:
    """A path in a tree. The field need not exist."""

    __slots__ = ("path", "tree")

    def __init__(self, tree: Tree, path: FieldPath = ()) -> None:
        self.tree = tree
        self.path = path

    def __getitem__(self, key: str | int) -> Self:
        return type(self)(self.tree, (*self.path, key))

    def get_field(self, path: FieldPath) -> Self:
        """Return the descendant at the relative `path`."""
        return type(self)(self.tree, self.path + path)

    def get_dotted_field(self, path: str) -> Self:
        """Return the descendant at the relative `path`, whose keys are separated by dots."""
        return self.get_field(tuple(filter(None, path.split("."))))

    def make_error(self, message: str) -> Error:
        """Return an Error with this field's location and `message`."""
        return Error(f"{self.tree.locate(self.path)}: {message}")

    @property
    def value(self) -> Data:
        """The raw value, or None if the field or an ancestor is missing or null."""
        value = self.tree.data
        for depth, key in enumerate(self.path):
            if type(value) is dict:
                value = value.get(key)
            elif value is None:
                break
            elif isinstance(key, int):
                value = value[key]
            else:
                raise Field(self.tree, self.path[:depth]).make_error("must be a mapping")
        return value

    @property
    def exists(self) -> bool:
        """Whether the field is present, even if it is null."""
        if not self.path:
            return True
        parent = Field(self.tree, self.path[:-1])
        container = parent.value if parent.exists else None
        if isinstance(container, list):
            return self.path[-1] in range(len(container))
        return isinstance(container, dict) and self.path[-1] in container

    def as_str(self, default: str = "") -> str:
        """Return the scalar's text, or `default` if it is unset."""
        value = self.value
        if isinstance(value, (dict, list)):
            raise self.make_error("must be text")
        return default if value is None else get_scalar_text(value)

    def as_bool(self, default: bool = False) -> bool:
        """Return the YAML 1.1 boolean, or `default` for any other scalar."""
        text = self.as_str().lower()
        return text in TRUE_WORDS or (default and text not in FALSE_WORDS)

    def as_int(self, default: int = 0) -> int:
        """Return the integer, or `default` if it is unset."""
        try:
            return int(self.as_str(str(default)))
        except ValueError:
            raise self.make_error("must be a whole number") from None

    def as_dict(self) -> dict[str, Data]:
        """Return the mapping, which is empty if it is unset."""
        value = self.value
        if not (value is None or isinstance(value, dict)):
            raise self.make_error("must be a mapping")
        return value or {}

    def as_list(self) -> list[Data]:
        """Return the list, which is empty if it is unset."""
        value = self.value
        if not (value is None or isinstance(value, list)):
            raise self.make_error("must be a list")
        return value or []

    def as_str_list(self) -> list[str]:
        """Return the text of each list item."""
        return [item.as_str() for item in self.get_items()]

    def as_str_dict(self) -> dict[str, str]:
        """Return the mapping with the text of each value."""
        return {str(key): self[key].as_str() for key in self.as_dict()}

    def get_items(self) -> list[Self]:
        """Return a field for each list item."""
        return [self[index] for index in range(len(self.as_list()))]

    def get_items_with(self, *keys: str) -> list[Self]:
        """Return the list items that have one of `keys`.

        Items that are not mappings are included, so that reading one reports the type error.
        """
        return [
            self[index]
            for index, item in enumerate(self.as_list())
            if type(item) is not dict or not item.keys().isdisjoint(keys)
        ]

    def set(self, value: Data) -> None:
        """Set the field to `value`, creating any missing ancestor mappings."""
        if self.value != value:
            self.tree.data = _copy_with_value(self.tree.data, self.path, value)

    def update(self, entries: dict[str, Data]) -> None:
        """Set each of `entries` in this mapping."""
        for key, value in entries.items():
            self[key].set(value)

    def append(self, item: Data) -> None:
        """Append `item` to this list."""
        self.set([*self.as_list(), item])

    def discard(self, key: str) -> None:
        """Remove `key` from this mapping if it is present."""
        if key in self.as_dict():
            self.set({name: value for name, value in self.as_dict().items() if name != key})


def format_location(subject: str, path: FieldPath) -> str:
    """Format the location of `path` in `subject`, which describes a file or an object."""
    return f"{subject}: {format_path(path)}" if path else subject


def _copy_with_value(data: Data, path: FieldPath, value: Data) -> Data:
    if not path:
        return value
    key = path[0]
    copy = {} if data is None else data.copy()
    child = copy[key] if isinstance(key, int) else copy.get(key)
    copy[key] = _copy_with_value(child, path[1:], value)
    return copy
