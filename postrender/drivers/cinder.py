"""The record of the OpenStack Cinder driver."""

from postrender.drivers.record import Driver, SectionLayout
from postrender.drivers.rules import Rule
from postrender.drivers.value_types import TEXT, define_keys


def _require_lowercase(key: str) -> Rule:
    return Rule(
        f"write '{key}' in lower case, or the driver ignores it",
        key,
        lambda params: any(written != key and written.lower() == key for written in params),
    )


CINDER = Driver(
    "Cinder",
    "cinder.csi.openstack.org",
    parameters=define_keys("availability type", TEXT),
    rules=[_require_lowercase("availability"), _require_lowercase("type")],
    # Without `force-create`, Cinder rejects a snapshot of an attached volume.
    build_snapshot_parameters=lambda parameters: {"force-create": "true"},
    in_tree_name="kubernetes.io/cinder",
    platform_classes={"standard-csi": "OpenShift"},
    section=SectionLayout(
        "openstack",
        shorthands={"availabilityZone": "availability", "type": "type"},
        built_in_classes={"cinder": {}},
        default_class="cinder",
        reclaim_policy="Delete",
    ),
)
