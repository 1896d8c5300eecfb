"""Converts one live StorageClass to a config entry, and verifies the entry by rendering it."""

import re
from collections.abc import Iterator

from postrender import drivers
from postrender.class_import.ownership import drop_tool_metadata
from postrender.config.layers import FileLayer
from postrender.config.load import read_any_file
from postrender.config.model import Config
from postrender.config.schema import validate_config
from postrender.config.setting import ConfigTree, Setting
from postrender.drivers.record import Driver, SectionLayout
from postrender.drivers.validation import InvalidClassError
from postrender.errors import Error
from postrender.kubernetes.storage_class import IMMUTABLE_DEFAULTS
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.render.plan import RenderPlan
from postrender.yaml_io import emitter
from postrender.yaml_io.data import Data, FieldPath, PlainScalar, drop_empty_values
from postrender.yaml_io.fields import Field, Tree

_CONFIG_NAME = "config"


class ImportedEntry:
    """A candidate config entry for a live StorageClass."""

    def __init__(
        self, path: FieldPath, fields: dict[str, Data], section_keys: dict[str, Data]
    ) -> None:
        """Define the entry `fields` at `path`, which requires `section_keys` on its section."""
        self._path = path
        self._fields = fields
        self._section_keys = section_keys
        # Whether the rendered class makes itself the default, as `cinder` does.
        self.requests_default = False
        # Why the entry has `unchecked: true`; empty if it does not.
        self.violation = ""

    def add_to(self, config: Field) -> None:
        """Write this entry and its section keys into `config`."""
        config[self._path[0]].update(self._section_keys)
        config.get_field(self._path).set(self._fields)

    def is_compatible_with(self, config: Field) -> bool:
        """Return whether the section keys agree with those that `config` already has."""
        section = config[self._path[0]]
        return all(section[key].value in (None, value) for key, value in self._section_keys.items())

    def disable_validation(self, violation: str) -> None:
        """Set `unchecked: true` on the entry, and record `violation` as the reason."""
        self._fields["unchecked"] = True
        self.violation = violation

    def find_mismatch(self, live: StorageClass) -> str:
        """Render this entry alone. Return why the result differs from `live`; empty if equal."""
        config = Field(Tree({}, _CONFIG_NAME))
        self.add_to(config)
        try:
            (spec,) = RenderPlan(_parse_config(config.value)).classes
        except InvalidClassError as error:
            return error.reason
        except Error as error:
            # Remove the location, which refers to a config that the user never sees.
            return re.sub(rf"^{_CONFIG_NAME}:\d+: \S+ ", "", str(error).splitlines()[0])
        self.requests_default = spec.requests_default
        rendered = StorageClass(spec.build_object(default=False).data)
        differences = dict(live.immutable_fields.items() ^ rendered.immutable_fields.items())
        if not differences:
            return ""
        return f"{', '.join(sorted(differences))} would be rendered differently"


def select_entry(live: StorageClass, config: Field) -> ImportedEntry:
    """Return the simplest entry that reproduces `live` and that is compatible with `config`.

    Raise an Error with the reason if there is none.
    """
    candidates = [entry for entry in _iter_candidates(live) if entry.is_compatible_with(config)]
    for entry in candidates:
        if not (mismatch := entry.find_mismatch(live)):
            return entry
    # `mismatch` is now that of the last candidate, the custom entry, which is always compatible.
    for entry in candidates:
        entry.disable_validation(mismatch)
        if not entry.find_mismatch(live):
            return entry
    raise Error(mismatch)


def _iter_candidates(live: StorageClass) -> Iterator[ImportedEntry]:
    if (driver := drivers.find_driver(live.provisioner)) and driver.section:
        yield _build_section_entry(live, driver, driver.section)
    fields = {"provisioner": live.provisioner, **_build_common_fields(live, live.parameters, {})}
    yield ImportedEntry(("storageClasses", "custom", live.name), fields, {})


def _build_section_entry(
    live: StorageClass, driver: Driver, layout: SectionLayout
) -> ImportedEntry:
    section_keys: dict[str, Data] = {"builtIn": False, **layout.switches}
    if layout.prefix_key:
        prefix = live.provisioner.removesuffix(driver.provisioner).rstrip(".")
        section_keys[layout.prefix_key] = prefix

    base = layout.build_base_parameters(_parse_config({}).providers)
    parameters = {key: value for key, value in live.parameters.items() if base.get(key) != value}
    # An empty value removes a base parameter that the live class lacks.
    parameters |= dict.fromkeys(base.keys() - live.parameters.keys(), "")
    shorthands = {}
    for key, parameter in layout.shorthands.items():
        value = parameters.get(parameter)
        if value and driver.parameters[parameter].normalize(value) == value:
            shorthands[key] = _make_scalar(parameters.pop(parameter))

    section_defaults = {
        "volumeBindingMode": layout.binding_mode,
        "allowVolumeExpansion": driver.supports_expansion,
    }
    fields = shorthands | _build_common_fields(live, parameters, section_defaults)
    return ImportedEntry((layout.name, layout.list_key, live.name), fields, section_keys)


def _build_common_fields(
    live: StorageClass, parameters: dict[str, str], section_defaults: dict[str, Data]
) -> dict[str, Data]:
    """Return the keys that any class entry may have, omitting those with default values."""
    defaults = {**IMMUTABLE_DEFAULTS, "allowVolumeExpansion": False} | section_defaults
    fields: dict[str, Data] = {key: live.immutable_fields[key] for key in IMMUTABLE_DEFAULTS}
    fields["allowVolumeExpansion"] = live.allows_expansion
    return drop_empty_values(
        {
            "parameters": {key: _make_scalar(parameters[key]) for key in sorted(parameters)},
            **{key: value for key, value in fields.items() if value != defaults[key]},
            "mountOptions": live["mountOptions"].as_str_list(),
            "allowedTopologies": live["allowedTopologies"].value,
            "labels": drop_tool_metadata(live.labels),
            "annotations": drop_tool_metadata(live.annotations),
        }
    )


def _make_scalar(text: str) -> Data:
    """Emit a boolean or an integer without quotes: the config reads any scalar as it is typed."""
    return PlainScalar(text) if re.fullmatch(r"true|false|[1-9][0-9]*", text) else text


def _parse_config(data: Data) -> Config:
    """Serialize `data` and parse the text, as the user's copy of the config will be parsed."""
    layer = FileLayer(_CONFIG_NAME, emitter.emit_block(data).encode())
    root = Setting(ConfigTree(layer.merge_over(None), [layer], read_any_file))
    validate_config(root)
    return Config(root)
