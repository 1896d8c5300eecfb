"""The plugin parameters of an Application: their announcement to Argo CD, and their parser."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from postrender.errors import Error, suggest_name
from postrender.yaml_io.data import Data


class Parameters(NamedTuple):
    """The parsed parameters. One that the Application omits is empty or false."""

    values_files: list[str]
    ignore_missing_values_files: bool
    inline_values: str
    set_values: dict[str, str]
    set_strings: dict[str, str]
    set_files: dict[str, str]
    release_name: str
    namespace: str
    kube_version: str
    api_versions: list[str]
    skip_crds: bool
    skip_tests: bool
    skip_schema_validation: bool
    config_files: list[str]
    inline_config: str
    config_overrides: dict[str, str]

    @property
    def has_values(self) -> bool:
        """Whether any parameter supplies Helm values."""
        overrides = (self.set_values, self.set_strings, self.set_files)
        return any((self.values_files, self.inline_values, *overrides))


class _Declaration(NamedTuple):
    field: str  # of Parameters
    value_type: type
    tooltip: str  # shown in Argo CD's UI


# The keys are public: Applications spell them. Argo CD's UI lists them in this order.
_DECLARATIONS = {
    "values-files": _Declaration(
        "values_files", list, "Paths or globs, from the app or, with /, the repository"
    ),
    "ignore-missing-value-files": _Declaration(
        "ignore_missing_values_files", bool, "A path or glob that finds no file is no error"
    ),
    "values": _Declaration("inline_values", str, "Inline YAML, which overrides the value files"),
    "set": _Declaration("set_values", dict, "As Helm's --set"),
    "set-string": _Declaration("set_strings", dict, "As Helm's --set-string"),
    "set-file": _Declaration("set_files", dict, "As Helm's --set-file"),
    "release-name": _Declaration("release_name", str, "The default is the Application's name"),
    "namespace": _Declaration("namespace", str, "The default is the destination's"),
    "kube-version": _Declaration("kube_version", str, "The default is the cluster's"),
    "api-versions": _Declaration("api_versions", list, "The default is the cluster's"),
    "skip-crds": _Declaration("skip_crds", bool, "Leave out the chart's crds/"),
    "skip-tests": _Declaration("skip_tests", bool, "As Helm's --skip-tests"),
    "skip-schema-validation": _Declaration(
        "skip_schema_validation", bool, "As Helm's --skip-schema-validation"
    ),
    "config": _Declaration(
        "config_files", list, "Files in place of storagegen.yaml; later ones override"
    ),
    "config-inline": _Declaration(
        "inline_config", str, "Inline YAML, which overrides the config files"
    ),
    "config-set": _Declaration("config_overrides", dict, "As storagegen's --config-set"),
}
# Argo CD's name for each type, which is also the key that holds the value in an Application.
_COLLECTION_TYPES: dict[type, str] = {list: "array", dict: "map", str: "string", bool: "string"}
_NUL_OR_SURROGATE = re.compile(r"[\0\ud800-\udfff]")


def build_announcement() -> list[Data]:
    """Return the JSON with which a plugin announces its parameters to Argo CD."""
    return [
        {
            "name": name,
            "tooltip": declaration.tooltip,
            "itemType": "boolean" if declaration.value_type is bool else "string",
            "collectionType": _COLLECTION_TYPES[declaration.value_type],
        }
        for name, declaration in _DECLARATIONS.items()
    ]


def read_parameters(environment: Mapping[str, str]) -> Parameters:
    """Parse `ARGOCD_APP_PARAMETERS` in `environment`. Errors omit values, which may be secret."""
    entries = _index_entries(environment.get("ARGOCD_APP_PARAMETERS") or "null")
    return Parameters(
        **{
            declaration.field: _parse_value(name, declaration.value_type, entries.get(name, {}))
            for name, declaration in _DECLARATIONS.items()
        }
    )


def _index_entries(text: str) -> dict[str, Data]:
    """Return the entries of the JSON list `text`, by parameter name."""
    try:
        entries = json.loads(text) or []
    except ValueError, RecursionError:
        entries = None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise Error("ARGOCD_APP_PARAMETERS is not a JSON list of parameters")
    entries_by_name: dict[str, Data] = {}
    for entry in entries:
        name = str(entry.get("name"))
        if name not in _DECLARATIONS:
            raise Error(f"unknown parameter '{name}'; {suggest_name(name, list(_DECLARATIONS))}")
        if name in entries_by_name:
            raise Error(f"parameter '{name}' is given twice; merge the two entries")
        entries_by_name[name] = entry
    return entries_by_name


def _parse_value(name: str, value_type: type, entry: dict[str, Data]) -> Data:
    expected_key = _COLLECTION_TYPES[value_type]
    populated_keys = {key for key in _COLLECTION_TYPES.values() if entry.get(key)}
    if not populated_keys:
        return value_type()
    value = entry.get(expected_key)
    if populated_keys != {expected_key} or _COLLECTION_TYPES.get(type(value)) != expected_key:
        raise Error(f"parameter '{name}' takes `{expected_key}`")
    if value_type is bool:
        # Stricter than Go's ParseBool: Argo CD passes the string on without parsing it.
        if value not in ("true", "false"):
            raise Error(f"""parameter '{name}' takes `string: "true"` or `string: "false"`""")
        return value == "true"
    if not all(map(_is_valid_string, _list_scalars(value))):
        raise Error(f"parameter '{name}' may contain only strings of valid Unicode without NUL")
    return value


def _list_scalars(value: Data) -> list[Data]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    return value if isinstance(value, list) else [value]


def _is_valid_string(value: Data) -> bool:
    return isinstance(value, str) and not _NUL_OR_SURROGATE.search(value)
