"""The view of a Pod."""

from datetime import datetime

from postrender.kubernetes.objects import ApiObject


class Pod(ApiObject):
    @property
    def is_ready(self) -> bool:
        """Whether the pod passes its readiness checks and is not terminating."""
        return self.has_condition("Ready") and not self.is_terminating

    @property
    def is_active(self) -> bool:
        """Whether a kubelet is running or starting the pod."""
        phase = self["status"]["phase"].as_str()
        return phase == "Running" or (phase == "Pending" and self["spec"]["nodeName"].exists)

    @property
    def revision(self) -> str:
        """The ControllerRevision from which a StatefulSet created the pod."""
        return self.labels.get("controller-revision-hash", "")

    @property
    def pvc_names(self) -> set[str]:
        """The PVCs that the pod's volumes refer to."""
        volumes = self["spec"]["volumes"].get_items_with("persistentVolumeClaim")
        return {volume["persistentVolumeClaim"]["claimName"].as_str() for volume in volumes}

    @property
    def deployment_name(self) -> str:
        """The name of the Deployment that controls the pod, or an empty string."""
        suffix = f"-{self.labels.get('pod-template-hash')}"
        for owner in (reference.ref for reference in self.owner_references):
            if owner.kind == "ReplicaSet" and owner.name.endswith(suffix):
                return owner.name.removesuffix(suffix)
        return ""

    def is_available(self, min_ready_seconds: int, timestamp: float) -> bool:
        """Return whether the pod has been ready for `min_ready_seconds` at the Unix `timestamp`."""
        if not (self.is_ready and min_ready_seconds):
            return self.is_ready
        if not (ready_since := self.conditions["Ready"].last_transition_time):
            return False
        # The API truncates times to whole seconds.
        return timestamp >= datetime.fromisoformat(ready_since).timestamp() + min_ready_seconds + 1
