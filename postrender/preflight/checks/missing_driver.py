"""missing-driver: the CSI driver of a desired StorageClass is not installed."""

from collections.abc import Iterator

from postrender import drivers
from postrender.kubernetes.kinds import STORAGE_CLASSES
from postrender.kubernetes.objects import ObjectRef
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, Severity

_CSI_DRIVERS: ObjectRef = ObjectRef("storage.k8s.io/v1", "CSIDriver")


def check_missing_driver(context: PreflightContext) -> Iterator[Finding]:
    """Warn about each provisioner in `context` that has no CSIDriver object.

    Check only known drivers, because another provisioner need not be a CSI driver.
    """
    class_names: dict[str, list[str]] = {}
    for change in context.get_changes(STORAGE_CLASSES):
        if drivers.find_driver(change.desired.provisioner):
            class_names.setdefault(change.desired.provisioner, []).append(change.desired.name)
    # An operator that this deploy installs will install its driver later.
    installs_operator = any(generated.awaits_operator for generated in context.render_plan.objects)
    if not class_names or installs_operator:
        return
    installed = {driver.name for driver in context.reader.list_objects(_CSI_DRIVERS)}
    installed |= {change.desired.name for change in context.get_changes(_CSI_DRIVERS)}
    for provisioner in sorted(class_names.keys() - installed):
        yield Finding(
            Severity.WARNING,
            f"StorageClass {', '.join(class_names[provisioner])}",
            f"the cluster has no CSIDriver {provisioner}, so PVCs will stay Pending",
            "install that driver",
            refs=tuple(map(STORAGE_CLASSES.with_name, class_names[provisioner])),
        )
