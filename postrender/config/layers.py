"""Config layers: files and `--config-set` overrides, each merged over the preceding ones."""

import os
import re

from postrender.errors import Error, UsageError
from postrender.system import limits
from postrender.yaml_io.data import Data, FieldPath, format_path, get_scalar_text
from postrender.yaml_io.nodes import Alias, Mapping, Node, Scalar, Sequence
from postrender.yaml_io.parser import NO_BREAK_SPACE_HINT, parse_file


class Layer:
    """One source of config data."""

    name: str
    directory: str  # the base of the relative file paths that this layer sets

    def merge_over(self, base: Data) -> Data:
        """Return this layer merged over `base`, which is not modified."""
        raise NotImplementedError

    def find_location(self, path: FieldPath) -> str:
        """Return the location at which this layer sets `path`, or "" if it does not."""
        raise NotImplementedError


class FileLayer(Layer):
    """A config file, merged as Helm merges values: mappings by key, lists whole, null removes."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self.directory = os.path.dirname(name)
        self._root = parse_file(content, name)
        if self._root is not None:
            if not isinstance(self._root.data, dict):
                raise Error(f"{name}:{self._root.line}: a config is a mapping, such as `aws: {{}}`")
            _reject_no_break_spaces(self._root, name)
            _reject_duplicate_keys(self._root, name)

    def merge_over(self, base: Data) -> Data:
        data = self._root.data if self._root else {}
        return data if base is None else self._merge(base, data, ())

    def find_location(self, path: FieldPath) -> str:
        line_and_node = self._find_node(path)
        return f"{self.name}:{line_and_node[0]}" if line_and_node else ""

    def _merge(self, base: Data, overlay: Data, path: FieldPath) -> Data:
        if not isinstance(overlay, dict):
            return overlay
        if isinstance(base, list) and base:
            raise self._make_error(
                path,
                "is a mapping, but an earlier file has a list, which would be lost; write both as "
                "mappings by name, and they merge",
            )
        merged = dict(base) if isinstance(base, dict) else {}
        for key, value in overlay.items():
            if value is not None:
                merged[key] = self._merge(merged.get(key), value, (*path, key))
            elif not self._is_implicit_null((*path, key)):
                merged.pop(key, None)
            elif merged.setdefault(key) is not None:
                raise self._make_error(
                    (*path, key),
                    "is empty, but an earlier file sets it; write `null` to remove it, or delete "
                    "the line to keep it",
                )
        return merged

    def _make_error(self, path: FieldPath, message: str) -> Error:
        return Error(f"{self.find_location(path)}: {format_path(path)}: {message}")

    def _is_implicit_null(self, path: FieldPath) -> bool:
        """Return whether the key at `path` is written with nothing after its colon."""
        if (line_and_node := self._find_node(path)) is None:
            return False
        _, node = line_and_node
        return type(node) is Scalar and node.start == node.end

    def _find_node(self, path: FieldPath) -> tuple[int, Node] | None:
        """Return the line of the key or item at `path`, and its value's node."""
        if self._root is None:
            return None
        line, node = self._root.line, self._root
        for step in path:
            node = node.target if type(node) is Alias else node
            if type(node) is Mapping and isinstance(step, str) and step in node.data:
                if step not in node.owners:
                    break  # the key comes from a `<<` merge; report the enclosing mapping
                line, node = node.keys[node.owners[step]].line, node.values[node.owners[step]]
            elif type(node) is Sequence and isinstance(step, int) and step < len(node.values):
                line, node = node.values[step].line, node.values[step]
            else:
                return None
        return line, node


class OverrideLayer(Layer):
    """A `--config-set PATH=VALUE`, with Helm's paths: `a.b[0].c`, and `\\.` for a dot in a key."""

    name = "--config-set"
    directory = ""

    def __init__(self, assignment: str) -> None:
        path_text, separator, value_text = assignment.partition("=")
        key_regex = r"(?:[^.\[\]\\]|\\.)+"
        path_regex = rf"{key_regex}(?:\.{key_regex}|\[\d{{1,6}}\])*"
        if not separator or not re.fullmatch(path_regex, path_text):
            raise UsageError("--config-set takes PATH=VALUE, such as aws.provision[0].iops=4000")
        self._path: FieldPath = tuple(
            int(index) if index else re.sub(r"\\(.)", r"\1", key)
            for index, key in re.findall(rf"\[(\d+)\]|({key_regex})", path_text)
        )
        if len(self._path) > limits.MAX_NESTING_DEPTH:
            raise Error(f"--config-set: nested deeper than the limit of {limits.MAX_NESTING_DEPTH}")
        self._value = _parse_override_value(value_text, f"--config-set {path_text}")

    def merge_over(self, base: Data) -> Data:
        return self._assign(base, 0)

    def find_location(self, path: FieldPath) -> str:
        prefix_length = min(len(path), len(self._path))
        return self.name if path and path[:prefix_length] == self._path[:prefix_length] else ""

    def _assign(self, data: Data, depth: int) -> Data:
        """Return a copy of `data`, which is `depth` steps along the path, with the value set."""
        if depth == len(self._path):
            return self._value
        step = self._path[depth]
        container_type: Data = list if isinstance(step, int) else dict
        if not (data is None or isinstance(data, container_type)):
            type_name = "list" if container_type is list else "mapping"
            raise Error(f"{self.name}: {format_path(self._path[:depth])} is not a {type_name}")
        copy = container_type(data or ())
        if step not in (range(len(copy)) if container_type is list else copy):
            if self._value is None:
                return data
            if container_type is dict:
                copy[step] = None
            elif step == len(copy):
                copy.append(None)
            else:
                raise Error(f"{self.name}: {format_path(self._path[:depth])} has {len(copy)} items")
        copy[step] = self._assign(copy[step], depth + 1)
        if self._value is None and depth + 1 == len(self._path):
            del copy[step]
        return copy


def _parse_override_value(text: str, source_name: str) -> Data:
    """Parse `text` as YAML if it is `null`, bracketed or quoted. Otherwise return it unchanged."""
    if text == "null":
        return None
    if len(text) < 2 or text[0] + text[-1] not in ("[]", "{}", '""', "''"):
        return text
    root = parse_file(os.fsencode(text), source_name)
    if type(root) is Mapping and root.data and ":" not in text:
        return list(root.data)  # Helm's list syntax: {a,b}
    if root is not None:
        _reject_duplicate_keys(root, source_name)
    return root.data if root else None


def _reject_no_break_spaces(root: Node, source_name: str) -> None:
    """After a colon or as indentation, U+00A0 makes a key and its value parse as one scalar."""
    for node in root.walk():
        if type(node) is Scalar and not node.style and "\xa0" in get_scalar_text(node.data):
            raise Error(f"{source_name}:{node.line}: {NO_BREAK_SPACE_HINT}, or quote the text")


def _reject_duplicate_keys(root: Node, source_name: str) -> None:
    for node in root.walk():
        if type(node) is not Mapping:
            continue
        effective_indexes = set(node.owners.values())
        for index, key in enumerate(node.keys):
            if index in effective_indexes or key.data == "<<":
                continue
            key_text = get_scalar_text(key.data)
            if key_text in node.owners:
                line = node.keys[node.owners[key_text]].line
                raise Error(
                    f"{source_name}:{line}: '{key_text}' is repeated from line {key.line}; keep one"
                )
            raise Error(
                f"{source_name}:{key.line}: '{key_text}' is set again by a `<<`; put the `<<` first"
            )
