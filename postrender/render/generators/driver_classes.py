"""Generates the StorageClasses of a driver's section, such as `aws`, from the driver's record."""

from collections.abc import Iterator

from postrender import drivers
from postrender.config.sections.providers import Providers
from postrender.drivers.class_spec import StorageClassSpec
from postrender.drivers.record import Driver, SectionLayout
from postrender.drivers.rules import Parameters
from postrender.drivers.value_types import Boolean
lazy from postrender.config.sections.driver import DriverClassEntry, DriverSection


def generate_driver_classes(family: str, providers: Providers) -> Iterator[StorageClassSpec]:
    """Yield the classes that the section `family` of `providers` defines for each driver."""
    for driver in drivers.load_family(family):
        if not (layout := driver.section):
            continue
        section = providers.get_driver_section(layout.name)
        if not section.matches_switches(layout.switches):
            continue
        provisioner = driver.provisioner
        if layout.prefix_key:
            provisioner = f"{section.get_provisioner_prefix(layout.prefix_key)}.{provisioner}"
        for entry, parameters in _iter_entries(section, layout):
            yield StorageClassSpec(
                entry,
                provisioner,
                parameters=parameters | _expand_shorthands(entry, driver, layout),
                base_parameters=layout.build_base_parameters(providers),
                reclaim_policy=layout.reclaim_policy,
                binding_mode=layout.binding_mode,
                allows_expansion=driver.supports_expansion or None,
                requests_default=entry.name == layout.default_class,
            )


def _iter_entries(
    section: DriverSection, layout: SectionLayout
) -> Iterator[tuple[DriverClassEntry, Parameters]]:
    """Yield each class with its built-in parameters. An entry replaces a same-name built-in."""
    entries = section.get_entries(layout.list_key)
    if section.has_built_in_classes:
        entry_names = {entry.name for entry in entries}
        for name, parameters in layout.built_in_classes.items():
            if name not in entry_names:
                yield section.make_built_in_entry(name), parameters
    for entry in entries:
        yield entry, {}


def _expand_shorthands(
    entry: DriverClassEntry, driver: Driver, layout: SectionLayout
) -> Parameters:
    parameters = {}
    for key, parameter in layout.shorthands.items():
        is_boolean = isinstance(driver.parameters[parameter], Boolean)
        if (value := entry.resolve_shorthand(key, parameter, is_boolean=is_boolean)) is not None:
            parameters[parameter] = value
    return parameters
