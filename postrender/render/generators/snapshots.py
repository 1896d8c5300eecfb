"""Generates one VolumeSnapshotClass for each driver that the generated StorageClasses use."""

from collections.abc import Iterator

from postrender import drivers
from postrender.config.sections.storage_classes import SnapshotOptions
from postrender.drivers.class_spec import StorageClassSpec
from postrender.kubernetes.snapshot_class import SnapshotClassSpec
from postrender.system.diagnostics import Diagnostic


def generate_snapshot_classes(
    options: SnapshotOptions, storage_classes: list[StorageClassSpec]
) -> Iterator[SnapshotClassSpec | Diagnostic]:
    """Yield the snapshot classes that `options` requests for `storage_classes`.

    Also yield a Diagnostic for each StorageClass that gets no usable snapshot class.
    """
    by_provisioner: dict[str, SnapshotClassSpec] = {}
    for storage_class in storage_classes:
        provisioner = storage_class.provisioner
        driver = drivers.find_driver(provisioner)
        if not (driver and driver.build_snapshot_parameters):
            reason = (
                "does not support snapshots" if driver else "is not a driver that storagegen knows"
            )
            # A warning for an unknown driver, which the user may expect to support snapshots.
            yield Diagnostic(
                f"{options.location}: no VolumeSnapshotClass for StorageClass "
                f"{storage_class.name}: {provisioner} {reason}",
                is_warning=not driver,
            )
            continue
        desired = SnapshotClassSpec(
            provisioner,
            driver.build_snapshot_parameters(storage_class.parameters),
            options.deletion_policy,
            requests_default=options.requests_default,
        )
        if by_provisioner.setdefault(provisioner, desired).parameters != desired.parameters:
            yield Diagnostic(
                f"{options.location}: VolumeSnapshotClass {desired.name} does not apply to "
                f"StorageClass {storage_class.name}, which needs different parameters",
                is_warning=True,
            )
    if not by_provisioner:
        yield Diagnostic(
            f"{options.location}: no generated StorageClass supports snapshots", is_warning=True
        )
    yield from (by_provisioner[provisioner] for provisioner in sorted(by_provisioner))
