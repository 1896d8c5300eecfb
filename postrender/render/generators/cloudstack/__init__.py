"""Generates Cluster API machines on CloudStack, from EKS Anywhere's machine configs and groups."""

from collections.abc import Iterator

from postrender.config.sections.base import Located
from postrender.config.sections.cloudstack import CloudStackSection
from postrender.kubernetes.generated import GeneratedObject
from postrender.render.generators.cloudstack.deployments import build_machine_deployment
from postrender.render.generators.cloudstack.templates import build_machine_template
from postrender.system.diagnostics import Diagnostic


def generate_machines(section: CloudStackSection) -> Iterator[GeneratedObject | Diagnostic]:
    """Yield the machine templates and deployments of `section`, and warn of its ignored keys."""
    generated: list[tuple[GeneratedObject, Located]] = []
    templates = {}
    for machine in section.machine_configs:
        template = build_machine_template(machine, section.cluster.name, section.namespace)
        templates[machine.name] = template
        generated.append((template, machine))
    for group in section.worker_groups:
        template = templates[group.machine_config_name]
        generated.append((build_machine_deployment(group, template, section), group))
    _reject_duplicate_names(generated)

    yield from (manifest for manifest, _ in generated)
    for key in section.ignored_keys:
        yield Diagnostic(
            f"{key.location}: has no effect here; set it in the {key.effective_kind} that you "
            "supply",
            is_warning=True,
        )


def _reject_duplicate_names(generated: list[tuple[GeneratedObject, Located]]) -> None:
    seen = set()
    for manifest, entry in generated:
        if (manifest.kind, manifest.name) in seen:
            raise entry.make_error(
                f"generates a duplicate {manifest.kind} {manifest.name}; rename one"
            )
        seen.add((manifest.kind, manifest.name))
