"""Generates objects from the config. A generator is imported only if the config has its section."""

from collections.abc import Iterator

from postrender import drivers
from postrender.config.sections.providers import Providers
from postrender.drivers.class_spec import StorageClassSpec
lazy from postrender.render.generators.cloud_config import generate_cloud_config
lazy from postrender.render.generators.cloudstack import generate_machines
lazy from postrender.render.generators.cnv import generate_cnv
lazy from postrender.render.generators.driver_classes import generate_driver_classes
lazy from postrender.render.generators.host_path import generate_host_path
lazy from postrender.render.generators.lvms import generate_lvms
lazy from postrender.render.generators.product import Product


def generate_products(providers: Providers) -> Iterator[Product]:
    """Yield the objects, class specs, config sources and diagnostics that `providers` defines."""
    for family in drivers.FAMILIES:
        if providers.has_section(family):
            yield from generate_driver_classes(family, providers)
    if providers.openstack and providers.openstack.cloud_config:
        yield from generate_cloud_config(providers.openstack.cloud_config, providers)
    if providers.cnv:
        yield from generate_cnv(providers.cnv)
    if providers.host_path:
        yield from generate_host_path(providers.host_path, providers)
    if providers.lvms:
        yield from generate_lvms(providers.lvms, providers.cluster)
    if providers.cloudstack:
        yield from generate_machines(providers.cloudstack)
    for entry in providers.storage_classes.custom_classes:
        yield StorageClassSpec(entry, entry.provisioner)
