"""TopoLVM, which is also the driver of OpenShift's LVM Storage."""

from postrender.drivers.record import Driver, build_empty_parameters
from postrender.drivers.value_types import TEXT, define_keys

TOPOLVM = Driver(
    "TopoLVM",
    "topolvm.io",
    parameters=define_keys("topolvm.io/device-class topolvm.io/lvcreate-option-class", TEXT),
    requires_delayed_binding=True,
    build_snapshot_parameters=build_empty_parameters,
)
