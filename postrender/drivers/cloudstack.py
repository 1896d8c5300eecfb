"""Apache CloudStack's volumes."""

from postrender.drivers.record import Driver, build_empty_parameters
from postrender.drivers.rules import require_any
from postrender.drivers.value_types import TEXT, OneOf

_DISK_OFFERING_KEY = "csi.cloudstack.apache.org/disk-offering-id"

CLOUDSTACK = Driver(
    "CloudStack",
    "csi.cloudstack.apache.org",
    parameters={_DISK_OFFERING_KEY: TEXT},
    file_systems=OneOf("ext4 ext3 ext2 xfs", ignore_case=True),
    rules=[require_any(_DISK_OFFERING_KEY)],
    requires_delayed_binding=True,
    build_snapshot_parameters=build_empty_parameters,
)
