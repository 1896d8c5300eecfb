"""Generates LVM Storage: its operator, and the LVMCluster from which that creates the classes."""

from collections.abc import Iterator

from postrender.config.sections.cluster import ClusterSection
from postrender.config.sections.lvms import DeviceClass, LvmsSection
from postrender.drivers.class_spec import OperatorClass
from postrender.render.generators.operators import Operator
from postrender.yaml_io.data import Data, drop_empty_values
lazy from postrender.render.generators.product import Product

MIN_VERSION = (4, 12)  # In earlier versions, the operator was a preview with another name.
MIN_MULTI_NODE_VERSION = (4, 15)


def generate_lvms(section: LvmsSection, cluster: ClusterSection) -> Iterator[Product]:
    """Yield the objects of `section`, and the classes that its operator creates on `cluster`."""
    version = cluster.openshift_version
    if version and version < MIN_VERSION:
        raise section.make_error("requires OpenShift 4.12 or later")
    if version and version < MIN_MULTI_NODE_VERSION and not cluster.is_single_node:
        raise section.make_error("requires `cluster.singleNode: true` before OpenShift 4.15")

    operator = Operator("openshift-lvm", section.namespace)
    yield from operator.generate_installation(
        group_name="openshift-storage-operatorgroup",
        subscription_name="lvms-operator",
        catalog="redhat-operators",
        package="lvms-operator",
        channel=section.channel,
        namespace_labels={"openshift.io/cluster-monitoring": "true"},
    )
    spec = {"storage": {"deviceClasses": list(map(_build_device_class, section.device_classes))}}
    yield operator.build_custom_resource(
        "lvm.topolvm.io/v1alpha1", "LVMCluster", "lvmcluster", spec
    )
    for device_class in section.device_classes:
        yield OperatorClass(device_class.class_name, section, is_default=device_class.is_default)


def _build_device_class(device_class: DeviceClass) -> Data:
    expressions = [
        {"key": key, "operator": "In", "values": [value]}
        for key, value in sorted(device_class.node_selector.items())
    ]
    node_selector = {"nodeSelectorTerms": [{"matchExpressions": expressions}]}
    device_selector = {"paths": device_class.paths, "optionalPaths": device_class.optional_paths}
    return drop_empty_values(
        {
            "name": device_class.name,
            "default": device_class.is_default,
            "fstype": device_class.file_system,
            "deviceSelector": drop_empty_values(device_selector),
            "nodeSelector": node_selector if expressions else None,
            "thinPoolConfig": {
                "name": "thin-pool-1",
                "sizePercent": device_class.size_percent,
                "overprovisionRatio": device_class.overprovision_ratio,
            },
        }
    )
