"""The JSON Schema as data. It is the single definition of the config's keys and defaults."""

import os
from functools import cache
lazy import json

from postrender.yaml_io.data import Data, FieldPath


def read_schema_text() -> bytes:
    """Return the content of schema.json."""
    with open(os.path.join(os.path.dirname(__file__), "schema.json"), "rb") as file:
        return file.read()


class Schema:
    """Navigates a JSON Schema. A rule is the subschema for one config path."""

    def __init__(self, root: Data) -> None:
        self.root = root

    def resolve_rule(self, rule: Data) -> Data:
        """Return `rule` with its `$ref` inlined. Its own keywords override the referenced ones."""
        while "$ref" in rule:
            siblings = {key: value for key, value in rule.items() if key != "$ref"}
            referenced = self.root["$defs"][rule["$ref"].rpartition("/")[2]]
            required = [*siblings.get("required", []), *referenced.get("required", [])]
            rule = referenced | siblings | ({"required": required} if required else {})
        return rule

    def get_child_rule(self, rule: Data, step: str | int) -> Data:
        """Return the resolved rule for the key or index `step` below `rule`, or {}."""
        if isinstance(step, int):
            return self.resolve_rule(rule.get("items", {}))
        property_rule = rule.get("properties", {}).get(step)
        return self.resolve_rule(property_rule or rule.get("additionalProperties") or {})

    def get_rule(self, path: FieldPath) -> Data:
        """Return the resolved rule for the config path `path`."""
        rule = self.root
        for step in path:
            rule = self.get_child_rule(rule, step)
        return rule


@cache
def load_schema() -> Schema:
    """Parse schema.json, once per process."""
    return Schema(json.loads(read_schema_text()))
