"""Views of a PersistentVolumeClaim, and of the spec that it shares with a claim template."""

from decimal import Decimal

from postrender.kubernetes.claims import ATTRIBUTES_CLASS_PATH, SIZE_PATH, get_storage_class_name
from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.quantity import parse_quantity
from postrender.yaml_io.fields import Field

_CONTROLLER_ERROR = "ControllerResizeError"
_NODE_ERROR = "NodeResizeError"
_MODIFY_ERROR = "ModifyVolumeError"
_VOLUME_IN_USE = "code = FailedPrecondition"  # a condition has the gRPC code only in its message


class ClaimSpec:
    """The requested properties of a PVC or of a claim template."""

    def __init__(self, claim: Field) -> None:
        """Read from `claim`, the mapping that holds `metadata` and `spec`."""
        self.field = claim

    @property
    def size(self) -> str:
        """The requested size as written, such as `10Gi`."""
        return self.field.get_field(SIZE_PATH).as_str()

    @property
    def size_bytes(self) -> Decimal:
        return parse_quantity(self.field.get_field(SIZE_PATH))

    @property
    def storage_class_name(self) -> str:
        return get_storage_class_name(self.field)

    @property
    def attributes_class_name(self) -> str:
        return self.field.get_field(ATTRIBUTES_CLASS_PATH).as_str()

    @property
    def volume_mode(self) -> str:
        return self.field["spec"]["volumeMode"].as_str("Filesystem")

    @property
    def volume_name(self) -> str:
        return self.field["spec"]["volumeName"].as_str()


class PersistentVolumeClaim(ApiObject):
    @property
    def spec(self) -> ClaimSpec:
        return ClaimSpec(self.root)

    @property
    def is_bound(self) -> bool:
        return self["status"]["phase"].as_str() == "Bound"

    @property
    def capacity_bytes(self) -> Decimal:
        """The size that the volume has reached, or zero if the PVC is not bound."""
        return parse_quantity(self["status"]["capacity"]["storage"])

    @property
    def current_attributes_class_name(self) -> str:
        return self["status"]["currentVolumeAttributesClassName"].as_str()

    @property
    def is_expanding(self) -> bool:
        """Whether the volume or its file system is smaller than the request."""
        return self.capacity_bytes < self.spec.size_bytes

    @property
    def needs_remount(self) -> bool:
        """Whether the CSI driver expands the file system only after every pod has unmounted it."""
        return _VOLUME_IN_USE in self._get_message(_NODE_ERROR)

    @property
    def last_error_message(self) -> str:
        """The CSI driver's last error, which may be transient or concern an earlier request."""
        messages = map(self._get_message, (_CONTROLLER_ERROR, _NODE_ERROR, _MODIFY_ERROR))
        return next(filter(None, messages), "")

    @property
    def failure_message(self) -> str:
        """Why the CSI driver has failed to reach the current spec, or an empty string."""
        return self._get_expansion_failure() or self._get_modification_failure()

    def _get_expansion_failure(self) -> str:
        allocated_bytes = parse_quantity(self["status"]["allocatedResources"]["storage"])
        if not self.is_expanding or allocated_bytes not in (0, self.spec.size_bytes):
            return ""  # the status concerns an earlier request
        state = self["status"]["allocatedResourceStatuses"]["storage"].as_str()
        if state.endswith("Infeasible"):
            return self.last_error_message or state
        # In any other state, the kubelet has not yet attempted this size.
        if state in ("", "NodeResizeInProgress") and not self.needs_remount:
            return self._get_message(_NODE_ERROR)
        return ""

    def _get_modification_failure(self) -> str:
        status = self["status"]["modifyVolumeStatus"]
        class_name = self.spec.attributes_class_name
        is_current = status["targetVolumeAttributesClassName"].as_str(class_name) == class_name
        if is_current and status["status"].as_str() == "Infeasible":
            return self._get_message(_MODIFY_ERROR) or "Infeasible"
        return ""

    def _get_message(self, condition_type: str) -> str:
        condition = self.conditions.get(condition_type)
        return " ".join(condition.message.split()) if condition and condition.is_true else ""
