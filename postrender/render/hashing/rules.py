"""The rules that decide which config is hashed."""

from postrender.config.sections.config_hash import ConfigHashSection
from postrender.kubernetes.workloads import WorkloadCatalog
from postrender.render.hashing.external import ExternalSources
from postrender.render.hashing.reloaders import ReloaderDetector
from postrender.render.hashing.salt import HashKeyResolver
from postrender.render.hashing.secret_generators import SecretGeneratorCatalog


class HashRules:
    """The `configHash` section, combined with the built-in reloaders and Secret generators."""

    def __init__(self, section: ConfigHashSection, workloads: WorkloadCatalog) -> None:
        self.enabled = section.enabled
        self.annotation = section.annotation
        self.key_resolver = HashKeyResolver(section)
        self.skip_rules = section.skip_rules
        self.always_selectors = section.always_selectors
        self.reloaders = ReloaderDetector(section.reloader_patterns)
        self.secret_generators = SecretGeneratorCatalog(section.secret_generators)
        self.external = ExternalSources(section.external)
        self.workloads = workloads
