"""A polling substitute for the CSI sidecars external-provisioner and external-resizer."""

import logging
import re
from functools import partial

from tests.support.node.csi_driver import TOPOLOGY_KEY
from tests.support.node.isolation import NODE_NAME
from tests.support.node.storage_classes import DRIVER_NAME

_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_UNIT_BYTES = {
    "": 1,
    **{unit: 1000**power for power, unit in enumerate("kMGT", 1)},
    **{f"{unit}i": 1024**power for power, unit in enumerate("KMGT", 1)},
}

_logger = logging.getLogger(__name__)


class Sidecars:
    """Provisions, expands and deletes the volumes of `driver`, as the objects of `cluster` ask."""

    def __init__(self, cluster, driver):
        self._cluster, self._driver = cluster, driver

    def reconcile_volumes(self):
        """Run each pending operation once. One that fails is retried by the next call."""
        pvcs = self._cluster.call_api("GET", "persistentvolumeclaims")["items"]
        pvs = {
            name: pv
            for name, pv in self._cluster.list_objects("persistentvolumes").items()
            if pv["spec"].get("csi", {}).get("driver") == DRIVER_NAME
        }
        operations = [partial(self._delete_if_released, pv) for pv in pvs.values()]
        for pvc in pvcs:
            pv_name = pvc["spec"].get("volumeName")
            if not pv_name and _get_volume_id(pvc) not in pvs:
                operations.append(partial(self._provision_if_scheduled, pvc))
            elif pv_name in pvs and pvc["status"].get("phase") == "Bound":
                operations.append(partial(self._expand_if_requested, pvc, pvs[pv_name]))
        for operation in operations:
            try:
                operation()
            except (AssertionError, OSError, ValueError) as error:
                _logger.error("%s failed: %s", operation.func.__name__, error)

    def _provision_if_scheduled(self, pvc):
        metadata, spec = pvc["metadata"], pvc["spec"]
        annotations = metadata.get("annotations", {})
        if annotations.get("volume.kubernetes.io/storage-provisioner") != DRIVER_NAME:
            return
        storage_class = self._cluster.call_api("GET", "storageclasses", spec["storageClassName"])
        if not storage_class:
            return
        is_scheduled = "volume.kubernetes.io/selected-node" in annotations
        if storage_class["volumeBindingMode"] != "Immediate" and not is_scheduled:
            return
        if spec.get("dataSourceRef") or spec["volumeMode"] != "Filesystem":
            raise ValueError(f"PVC {metadata['name']} has a dataSource or volumeMode=Block")
        size = spec["resources"]["requests"]["storage"]
        parameters = {"fsType": "xfs", **storage_class.get("parameters", {})}
        self._driver.create_volume(_get_volume_id(pvc), _parse_size(size), parameters)
        pv = _make_pv(pvc, storage_class["reclaimPolicy"], parameters["fsType"])
        self._cluster.call_api("POST", "persistentvolumes", body=pv)
        _logger.info("provisioned %s for PVC %s", _get_volume_id(pvc), metadata["name"])

    def _expand_if_requested(self, pvc, pv):
        """Expand the volume. The kubelet then expands the file system, and updates the PVC."""
        size = pvc["spec"]["resources"]["requests"]["storage"]
        if _parse_size(size) <= _parse_size(pv["spec"]["capacity"]["storage"]):
            return

        def set_status(resize_status, condition_type):
            status = {
                "allocatedResources": {"storage": size},
                "allocatedResourceStatuses": {"storage": resize_status},
                "conditions": [{"type": condition_type, "status": "True"}],
            }
            name, namespace = pvc["metadata"]["name"], pvc["metadata"]["namespace"]
            self._cluster.call_api(
                "PATCH", "persistentvolumeclaims", f"{name}/status", namespace, {"status": status}
            )

        set_status("ControllerResizeInProgress", "Resizing")
        self._driver.expand_volume(pv["spec"]["csi"]["volumeHandle"], _parse_size(size))
        patch = {"spec": {"capacity": {"storage": size}}}
        self._cluster.call_api("PATCH", "persistentvolumes", pv["metadata"]["name"], body=patch)
        set_status("NodeResizePending", "FileSystemResizePending")
        _logger.info("expanded %s to %s", pv["metadata"]["name"], size)

    def _delete_if_released(self, pv):
        metadata = pv["metadata"]
        if (
            pv["status"].get("phase") == "Released"
            and pv["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            and metadata.get("annotations", {}).get(_PROVISIONED_BY) == DRIVER_NAME
        ):
            self._driver.delete_volume(pv["spec"]["csi"]["volumeHandle"])
            self._cluster.call_api("DELETE", "persistentvolumes", metadata["name"])
            _logger.info("deleted %s", metadata["name"])


def _get_volume_id(pvc):
    return f"pvc-{pvc['metadata']['uid']}"


def _parse_size(quantity):
    """Return the bytes of `quantity`, in the canonical form that the API server stores."""
    match = re.fullmatch(r"(\d+)([A-Za-z]*)", quantity)
    if not match or match[2] not in _UNIT_BYTES:
        raise ValueError(f"unsupported storage quantity {quantity}")
    return int(match[1]) * _UNIT_BYTES[match[2]]


def _make_pv(pvc, reclaim_policy, file_system):
    volume_id, spec = _get_volume_id(pvc), pvc["spec"]
    reference = {key: pvc["metadata"][key] for key in ("namespace", "name", "uid")}
    node_selector = {"key": TOPOLOGY_KEY, "operator": "In", "values": [NODE_NAME]}
    return {
        "metadata": {"name": volume_id, "annotations": {_PROVISIONED_BY: DRIVER_NAME}},
        "spec": {
            "capacity": spec["resources"]["requests"],
            "accessModes": spec["accessModes"],
            "storageClassName": spec["storageClassName"],
            "persistentVolumeReclaimPolicy": reclaim_policy,
            "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **reference},
            "csi": {"driver": DRIVER_NAME, "volumeHandle": volume_id, "fsType": file_system},
            "nodeAffinity": {
                "required": {"nodeSelectorTerms": [{"matchExpressions": [node_selector]}]}
            },
        },
    }
