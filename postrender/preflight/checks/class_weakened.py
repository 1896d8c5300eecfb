"""class-weakened: a StorageClass loses its encryption or its Retain policy."""

from collections.abc import Iterator

from postrender import drivers
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity, make_finding
from postrender.preflight.storage_classes import list_class_updates

_REMEDY = (
    "set it again (a list in a later config file replaces the whole earlier list), "
    "or pass --allow class-weakened"
)


def check_class_weakened(context: PreflightContext) -> Iterator[Finding]:
    """Report each StorageClass in `context` whose new volumes would be less protected."""
    for change, live in list_class_updates(context):
        remaining = set(_iter_protections(change.intended))
        if lost := [name for name in _iter_protections(live) if name not in remaining]:
            problem = f"would lose {' and '.join(lost)}, and so would each new volume"
            yield make_finding(Severity.ERROR, live, problem, _REMEDY)


def _iter_protections(storage_class: StorageClass) -> Iterator[str]:
    if storage_class.retains_volumes:
        yield "`reclaimPolicy: Retain`"
    if drivers.is_encrypted(storage_class.provisioner, storage_class.parameters):
        yield "its encryption"
