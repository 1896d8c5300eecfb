"""Validation against the JSON Schema, with errors that name the file, line and key."""

import re
from functools import cache

from jsonschema_rs import Draft202012Validator, ValidationError

from postrender.config.schema_file import load_schema
from postrender.config.setting import Setting
from postrender.errors import Error, suggest_name
from postrender.yaml_io.data import FALSE_WORDS, TRUE_WORDS, Data, get_scalar_text

_TYPE_NAMES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text",
    "integer": "a whole number, in digits alone",
    "boolean": "true or false",
}
_CONSTRAINT_MESSAGES = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "maxLength": "must have at most {} characters",
    "minLength": "must not be empty",
    "minItems": "must not be empty",
    "not": "must be a name, or false",
}
_CLASS_KEY_HINT = (
    " (A driver's own keys go in `parameters`, and the default in storageClasses.default.)"
)


def validate_config(root: Setting) -> None:
    """Raise an Error for the most relevant schema violation in the config `root`, if any."""
    try:
        instance = _convert_scalars(root, root.value, load_schema().root)
        errors = list(_load_validator().iter_errors(instance))
    except UnicodeError:
        raise root.make_error("a --config-set is not UTF-8 text") from None
    if errors:
        # Report `additionalProperties` first: a misspelled key also causes a `required` error.
        first = min(errors, key=lambda error: error.schema_path[-1] != "additionalProperties")
        raise _convert_error(first, root)


@cache
def _load_validator() -> Draft202012Validator:
    return Draft202012Validator(load_schema().root)


def _convert_scalars(setting: Setting, data: Data, rule: Data) -> Data:
    """Return `data` with each scalar converted to the type in its rule, quoted or not."""
    types, get_child_rule = _get_types(rule), load_schema().get_child_rule
    if isinstance(data, dict):
        _reject_unwrapped_entry(setting, data, rule)
        return {
            str(key): _convert_scalars(setting[key], data[key], get_child_rule(rule, key))
            for key in data
        }
    if isinstance(data, list):
        return [
            _convert_scalars(setting[index], item, get_child_rule(rule, index))
            for index, item in enumerate(data)
        ]
    if data is None:
        empty: Data = {} if "object" in types else [] if "array" in types else None
        return empty if "null" in types else None
    text = get_scalar_text(data)
    if "boolean" in types and text.lower() in TRUE_WORDS | FALSE_WORDS:
        return text.lower() in TRUE_WORDS
    if "integer" in types and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    return text


def _reject_unwrapped_entry(setting: Setting, data: dict[str, Data], rule: Data) -> None:
    """Reject a list entry that lacks its `- `, which would parse as a mapping of entries."""
    if "object" not in _get_types(rule):
        return
    for key, child_rule in load_schema().get_child_rule(rule, 0).get("properties", {}).items():
        # A StorageClass may be named `encrypted`, but no rule needs the name `match`.
        is_ambiguous = "propertyNames" not in rule and "object" in _get_types(
            load_schema().resolve_rule(child_rule)
        )
        if key in data and (is_ambiguous or not isinstance(data[key], dict)):
            raise setting.make_error(
                f"must be a list, or a mapping by name, and '{key}' is an entry's key; put `- ` "
                "before the entry, or a name above it"
            )


def _get_types(rule: Data) -> list[str]:
    types = rule.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def _convert_error(error: ValidationError, setting: Setting) -> Error:
    rule = load_schema().root
    for step in error.instance_path:
        step = str(step) if isinstance(setting.value, dict) else step
        setting, rule = setting[step], load_schema().get_child_rule(rule, step)
    if (key_error := getattr(error.kind, "error", None)) is not None:
        error, rule = key_error, load_schema().resolve_rule(rule["propertyNames"])
        setting = setting[str(error.instance)]
    keyword = str(error.schema_path[-1])

    if keyword == "additionalProperties":
        known_keys = [key for key in rule["properties"] if key != "$schema"]
        key = next(key for key in getattr(error.kind, "unexpected", []))
        hint = suggest_name(key, known_keys)
        if "parameters" in known_keys:
            hint += _CLASS_KEY_HINT
        return setting[key].make_error(f"unknown key; {hint}")
    if keyword == "required":
        missing_key = next(key for key in rule["required"] if key not in setting.as_dict())
        return setting.make_error(f"needs '{missing_key}'")
    if error.instance is None:
        return setting.make_error("has no value; give it one, or remove it")
    if keyword == "enum":
        return setting.make_error(f"must be one of: {', '.join(filter(None, rule['enum']))}")
    if keyword == "type" and _get_types(rule)[0] == "object" and "properties" in rule:
        return setting.make_error(
            f"must be a mapping, with keys from: {', '.join(rule['properties'])}"
        )
    if keyword == "type":
        return setting.make_error(f"must be {_TYPE_NAMES[_get_types(rule)[0]]}")
    if keyword == "pattern":
        return setting.make_error(rule["patternErrorMessage"])
    return setting.make_error(_CONSTRAINT_MESSAGES[keyword].format(rule[keyword]))
