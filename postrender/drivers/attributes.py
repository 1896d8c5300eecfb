"""The parameters of a VolumeAttributesClass, which a driver modifies on an existing volume."""

from collections.abc import Iterator

from postrender import drivers
from postrender.config.setting import Setting
from postrender.drivers.record import Driver, find_canonical_key
from postrender.drivers.rules import Parameters
from postrender.drivers.value_types import TEXT
from postrender.errors import suggest_name
from postrender.system.diagnostics import Diagnostic


def validate_attributes(
    provisioner: str, setting: Setting, class_parameters: Parameters | None = None
) -> tuple[Parameters, list[Diagnostic]]:
    """Return the attributes in `setting`, sorted and normalized for `provisioner`, and warnings.

    An unknown `provisioner` accepts any attributes. `class_parameters` are those of the PVC's
    StorageClass, or None if they are unknown; the driver's rules apply to both together.
    """
    driver = drivers.find_driver(provisioner)
    if driver is None:
        return dict(sorted(setting.as_str_dict().items())), []
    if not driver.attributes:
        raise setting.make_error(
            f"the {driver.title} driver cannot modify volume attributes; remove this key"
        )
    attributes: Parameters = {}
    for written_key, value in setting.as_str_dict().items():
        key = _resolve_attribute_key(driver, written_key, setting)
        value_type = driver.attributes[key]
        if not (normalized := value_type.normalize(value)):
            raise setting[written_key].make_error(value_type.describe_mismatch(value))
        name = written_key if key.endswith("*") else key
        if name in attributes:
            raise setting[written_key].make_error(f"{name} is set twice; keep one")
        attributes[name] = normalized
    warnings = list(_check_rules(driver, attributes, class_parameters, setting))
    return dict(sorted(attributes.items())), warnings


def get_modified_attributes(provisioner: str, old: Parameters, new: Parameters) -> Parameters:
    """Return the attributes that bring a volume from the class parameters `old` to `new`.

    The result is empty if no parameter that `provisioner` can modify in place differs. A parameter
    that `new` removes and that has no default cannot be expressed, so the volume keeps its value.
    """
    driver = drivers.find_driver(provisioner)
    if driver is None:
        return {}
    old_attributes = _convert_to_attributes(driver, old)
    new_attributes = _convert_to_attributes(driver, new)
    return new_attributes if new_attributes.items() - old_attributes.items() else {}


def _convert_to_attributes(driver: Driver, class_parameters: Parameters) -> Parameters:
    parameters = driver.defaults | driver.normalize_keys(class_parameters)
    return {
        driver.mutable_parameters[key]: value
        for key, value in sorted(parameters.items())
        if key in driver.mutable_parameters
    }


def _resolve_attribute_key(driver: Driver, written_key: str, setting: Setting) -> str:
    """Return the attribute for `written_key`, which may be a class parameter or its shorthand."""
    shorthands = driver.section.shorthands if driver.section else {}
    aliases = driver.mutable_parameters | {
        alias: driver.mutable_parameters[parameter]
        for alias, parameter in (driver.aliases | shorthands).items()
        if parameter in driver.mutable_parameters
    }
    if key := find_canonical_key(written_key, driver.attributes, aliases, ignore_case=True):
        return key
    hint = suggest_name(written_key, [name.rstrip("*") for name in driver.attributes])
    raise setting[written_key].make_error(
        f"the {driver.title} driver cannot modify this attribute in place; {hint}"
    )


def _check_rules(
    driver: Driver, attributes: Parameters, class_parameters: Parameters | None, setting: Setting
) -> Iterator[Diagnostic]:
    modified = {
        parameter: attributes[attribute]
        for parameter, attribute in driver.mutable_parameters.items()
        if attribute in attributes
    }
    parameters = modified
    if class_parameters is not None:
        parameters = driver.defaults | _normalize_valid_values(driver, class_parameters) | modified
    for rule in driver.rules:
        modified_keys = modified.keys() & rule.keys
        # Without the class's parameters, a rule is decidable only if all its keys are attributes.
        is_decidable = class_parameters is not None or len(modified_keys) == len(rule.keys)
        if modified_keys and is_decidable and rule.is_violated(parameters):
            message = rule.format_message(parameters)
            if not rule.is_warning:
                raise setting.make_error(message)
            yield Diagnostic(f"{setting.location}: {message}", is_warning=True)


def _normalize_valid_values(driver: Driver, parameters: Parameters) -> Parameters:
    """Return `parameters` with canonical keys and values, omitting the invalid values."""
    return {
        key: normalized
        for key, value in driver.normalize_keys(parameters).items()
        if (normalized := driver.parameters.get(key, TEXT).normalize(value))
    }
