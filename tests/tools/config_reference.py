"""Generates the tables of docs/config.md from the schema. Run it to update the page."""

import json

from postrender.config.schema_file import load_schema
from tests.support.tools import ROOT

PAGE = ROOT / "docs/config.md"
MARKER = "<!-- The rest is generated from the schema. -->\n"
SCHEMA = load_schema()
_SELECTOR_PROPERTIES = SCHEMA.root["$defs"]["selector"]["properties"]
_TYPE_NAMES = {"object": "mapping", "array": "list", "string": "text", "integer": "integer"}


def render_page():
    """Return the page with the text after MARKER regenerated."""
    shared_rules = {}
    rows_by_title = {
        key: list(_iter_rows(key, rule, SCHEMA.root, shared_rules))
        for key, rule in SCHEMA.root["properties"].items()
        if key != "$schema"
    }
    for title, rules in (("Selector", _SELECTOR_PROPERTIES), ("Shared keys", shared_rules)):
        rows_by_title[title] = [*_iter_rows(key, rule, {}, {}) for key, rule in rules.items()]
    tables = (
        f"\n### {title}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n" + "".join(rows)
        for title, rows in rows_by_title.items()
    )
    return PAGE.read_text().partition(MARKER)[0] + MARKER + "".join(tables)


def _iter_rows(path, unresolved_rule, parent_rule, shared_rules):
    """Yield the rows of `path` and its children. Add a child that is a $ref to `shared_rules`."""
    rule = SCHEMA.resolve_rule(unresolved_rule)
    item_suffix, item_rule = "", rule
    for suffix, keyword in ((".NAME", "additionalProperties"), ("[]", "items")):
        if rule.get(keyword):
            item_suffix, item_rule = suffix, SCHEMA.resolve_rule(rule[keyword])
    is_selector = item_rule.get("properties") is _SELECTOR_PROPERTIES
    children = {} if is_selector else item_rule.get("properties", {})
    shared_keys = [key for key, child in children.items() if child.keys() == {"$ref"}]
    shared_rules |= {key: children[key] for key in shared_keys}

    if is_selector:
        type_name = "[selector](#selector)" + ("s" if item_suffix else "")
    else:
        type_name = _format_type(rule)
    is_required = path.rpartition(".")[2] in parent_rule.get("required", [])
    default = f"`{json.dumps(rule['default']).strip('"')}`" if "default" in rule else ""
    meaning = rule["description"]
    if shared_keys:
        meaning += f" Takes the [shared keys](#shared-keys) `{'`, `'.join(shared_keys)}`."
    yield f"| `{path}` | {type_name} | {'required' if is_required else default} | {meaning} |\n"
    for key, child in children.items():
        if key not in shared_keys:
            yield from _iter_rows(f"{path}{item_suffix}.{key}", child, item_rule, shared_rules)


def _format_type(rule):
    if "enum" in rule:
        return ", ".join(f"`{choice}`" for choice in rule["enum"] if choice)
    if rule["type"][:2] == ["array", "object"]:
        return "[entries](#lists-and-mappings-by-name)"
    json_type = rule["type"] if isinstance(rule["type"], str) else rule["type"][0]
    return _TYPE_NAMES.get(json_type, json_type)


if __name__ == "__main__":
    PAGE.write_text(render_page())
