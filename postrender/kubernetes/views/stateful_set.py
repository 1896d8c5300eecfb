"""The view of a StatefulSet."""

import re
from enum import StrEnum

from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.stateful_set import get_claim_templates, get_ordinals
from postrender.kubernetes.views.pvc import ClaimSpec

RETENTION_POLICY_KEY = "persistentVolumeClaimRetentionPolicy"

_ORDINAL_SUFFIX = re.compile(r"(.+)-(0|[1-9][0-9]*)")


class Retention(StrEnum):
    """A value of `whenDeleted` or `whenScaled`."""

    RETAIN = "Retain"
    DELETE = "Delete"


class StatefulSet(ApiObject):
    @property
    def ordinals(self) -> range:
        return get_ordinals(self)

    @property
    def claim_templates(self) -> dict[str, ClaimSpec]:
        """The volume claim templates, by name, in their order."""
        return {name: ClaimSpec(field) for name, field in get_claim_templates(self).items()}

    @property
    def when_deleted(self) -> Retention:
        return self._get_retention("whenDeleted")

    @property
    def when_scaled(self) -> Retention:
        return self._get_retention("whenScaled")

    @property
    def service_name(self) -> str:
        return self["spec"]["serviceName"].as_str()

    @property
    def label_selector(self) -> str:
        """The selector's `matchLabels`, in the syntax of a list request."""
        labels = self["spec"]["selector"]["matchLabels"].as_str_dict()
        return ",".join(f"{key}={value}" for key, value in labels.items())

    @property
    def partition(self) -> int:
        return self["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_int()

    @property
    def is_updated_on_delete(self) -> bool:
        return self["spec"]["updateStrategy"]["type"].as_str() == "OnDelete"

    @property
    def min_ready_seconds(self) -> int:
        return self["spec"]["minReadySeconds"].as_int()

    @property
    def current_revision(self) -> str:
        """The ControllerRevision of the last rollout that completed."""
        return self["status"]["currentRevision"].as_str()

    @property
    def update_revision(self) -> str:
        """The ControllerRevision of the pod template."""
        return self["status"]["updateRevision"].as_str()

    @property
    def is_rolling_out(self) -> bool:
        return self.current_revision != self.update_revision

    def has_pod_template_of(self, other: ApiObject) -> bool:
        """Return whether the pod template equals that of `other`."""
        return bool(self["spec"]["template"].value == other["spec"]["template"].value)

    def get_pod_ordinal(self, pod_name: str) -> int | None:
        """Return the ordinal in `pod_name`, or None if it is not one of this set's pod names."""
        return _parse_ordinal(pod_name, self.name)

    def get_pvc_ordinal(self, template_name: str, pvc_name: str) -> int | None:
        """Return the ordinal in `pvc_name`, or None if `template_name` does not produce that name.

        Only its name ties a PVC to a StatefulSet.
        """
        return _parse_ordinal(pvc_name, f"{template_name}-{self.name}")

    def _get_retention(self, key: str) -> Retention:
        is_deleted = self["spec"][RETENTION_POLICY_KEY][key].as_str() == Retention.DELETE
        return Retention.DELETE if is_deleted else Retention.RETAIN


def _parse_ordinal(name: str, prefix: str) -> int | None:
    match = _ORDINAL_SUFFIX.fullmatch(name)
    return int(match[2]) if match and match[1] == prefix else None
