"""Generates the HostPathProvisioner (HPP) and its StorageClass."""

from collections.abc import Iterator

from postrender.config.sections.openshift import HostPathSection
from postrender.config.sections.providers import Providers
from postrender.drivers.class_spec import StorageClassSpec
from postrender.drivers.host_path import HOST_PATH
from postrender.drivers.record import IMMEDIATE, WAIT_FOR_FIRST_CONSUMER
from postrender.kubernetes.generated import GeneratedObject
from postrender.system.diagnostics import Diagnostic
from postrender.yaml_io.data import Data
lazy from postrender.render.generators.cnv import make_cnv_operator
lazy from postrender.render.generators.product import Product

# The OpenShift versions on which `cnv` gives a single node the HPP by default.
_DEFAULT_VERSIONS = ((4, 10), (4, 11))
_OVERRIDE_HINT = "set `hostPath.enabled: true` to generate it anyway"


def generate_host_path(section: HostPathSection, providers: Providers) -> Iterator[Product]:
    """Yield the objects of `section`, or a Diagnostic that says why `providers` omits them."""
    # Read first, so that an invalid version is an error even if the HPP is disabled.
    _ = providers.cluster.openshift_version
    if section.enabled is False:
        return
    is_automatic = providers.cnv and section.enabled is None
    if is_automatic and (reason := _find_omission_reason(section, providers)):
        yield reason
        return
    if section.class_entry.allows_expansion:
        raise section.expansion_key.make_error(
            "the HostPathProvisioner cannot expand a volume; remove this key"
        )

    operator = make_cnv_operator(providers.cnv) if providers.cnv else None
    yield StorageClassSpec(
        section.class_entry,
        HOST_PATH.provisioner,
        parameters={"storagePool": section.pool_name},
        reclaim_policy="Delete",
        # A volume is local to one node, so with several nodes it must follow its pod.
        binding_mode=IMMEDIATE if providers.cluster.is_single_node else WAIT_FOR_FIRST_CONSUMER,
        requests_default=True,
        file_name=operator.format_file_name("hpp_sc") if operator else "",
    )
    spec = {
        "imagePullPolicy": "IfNotPresent",
        "storagePools": [_build_storage_pool(section)],
        "workload": {"nodeSelector": {"kubernetes.io/os": "linux"}},
    }
    yield GeneratedObject(
        "hostpathprovisioner.kubevirt.io/v1beta1",
        "HostPathProvisioner",
        "hostpath-provisioner",
        {"spec": spec},
        file=operator.custom_resources_file if operator else "",
        awaits_operator=bool(operator),
    )


def _build_storage_pool(section: HostPathSection) -> Data:
    pool: Data = {"name": section.pool_name, "path": section.path}
    if section.backing_class:
        pool["pvcTemplate"] = {
            "storageClassName": section.backing_class,
            "volumeMode": "Block",
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": section.pool_size}},
        }
    return pool


def _find_omission_reason(section: HostPathSection, providers: Providers) -> Diagnostic | None:
    """Return why `cnv` does not imply the HPP on this cluster, or None if it does."""
    cluster = providers.cluster
    if not cluster.is_single_node or providers.lvms:
        reason = (
            "lvms provides this node's storage"
            if cluster.is_single_node
            else "cnv implies it only on a single node"
        )
        # A user who wrote a `hostPath` section expects the HPP.
        return Diagnostic(
            f"no HostPathProvisioner: {reason}; {_OVERRIDE_HINT}", is_warning=section.is_set
        )
    version = cluster.openshift_version
    if version is None:
        raise cluster.make_error(
            "requires 'openshiftVersion', which selects a single node's storage"
        )
    if version in _DEFAULT_VERSIONS:
        return None
    alternative = "install the Local Storage Operator"
    if version > _DEFAULT_VERSIONS[-1]:
        alternative = "add `lvms`, with the `paths` of its disks, for LVM Storage"
    return Diagnostic(
        "this single node gets no storage: the HostPathProvisioner is for OpenShift 4.10 and "
        f"4.11, and this is {version[0]}.{version[1]}; {alternative}, or {_OVERRIDE_HINT}",
        is_warning=True,
    )
