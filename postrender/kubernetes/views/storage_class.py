"""The view of a StorageClass."""

from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.storage_class import get_immutable_fields, is_default


class StorageClass(ApiObject):
    @property
    def provisioner(self) -> str:
        return self["provisioner"].as_str()

    @property
    def parameters(self) -> dict[str, str]:
        return self["parameters"].as_str_dict()

    @property
    def is_default(self) -> bool:
        return is_default(self.annotations)

    @property
    def allows_expansion(self) -> bool:
        return self["allowVolumeExpansion"].as_bool()

    @property
    def retains_volumes(self) -> bool:
        return self["reclaimPolicy"].as_str() == "Retain"

    @property
    def immutable_fields(self) -> dict[str, str]:
        """The fields that an update cannot change, by dotted path, with the server's defaults."""
        return get_immutable_fields(self)
