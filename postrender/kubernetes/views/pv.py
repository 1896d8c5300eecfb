"""The view of a PersistentVolume."""

from postrender.kubernetes.claims import get_storage_class_name
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.kubernetes.views.pvc import PersistentVolumeClaim


class PersistentVolume(ApiObject):
    @property
    def is_bound(self) -> bool:
        return self["status"]["phase"].as_str() == "Bound"

    @property
    def storage_class_name(self) -> str:
        return get_storage_class_name(self.root)

    @property
    def csi_driver(self) -> str:
        """The name of the CSI driver, or an empty string for an in-tree volume."""
        return self["spec"]["csi"]["driver"].as_str()

    @property
    def claim_ref(self) -> ObjectRef[PersistentVolumeClaim] | None:
        """The PVC that the volume is bound to or reserved for."""
        claim = self["spec"]["claimRef"]
        if not claim.value:
            return None
        namespace, name = claim["namespace"].as_str(), claim["name"].as_str()
        return ObjectRef("v1", "PersistentVolumeClaim", namespace, name)
