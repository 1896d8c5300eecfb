"""Builds the CloudStackMachineTemplate of a machine config."""

import hashlib
import json

from postrender.config.sections.cloudstack_machines import MachineConfig
from postrender.kubernetes.generated import GeneratedObject
from postrender.yaml_io.data import Data, drop_empty_values

MAX_NAME_LENGTH = 253
_ANNOTATION_SUFFIX = "cloudstack.anywhere.eks.amazonaws.com/v1alpha1"


def build_machine_template(
    machine: MachineConfig, cluster_name: str, namespace: str
) -> GeneratedObject:
    """Build the template of `machine` in `namespace`. `cluster_name` prefixes its default name."""
    spec = _build_spec(machine)
    name = machine.template_name or f"{cluster_name}-{machine.name}-{_hash_spec(spec)}"
    if len(name) > MAX_NAME_LENGTH:
        raise machine.make_error(
            f"the generated name exceeds {MAX_NAME_LENGTH} characters; shorten it"
        )
    return GeneratedObject(
        "infrastructure.cluster.x-k8s.io/v1beta3",
        "CloudStackMachineTemplate",
        name,
        {"spec": {"template": {"spec": spec}}},
        namespace=namespace,
        annotations=_build_annotations(machine),
    )


def _build_spec(machine: MachineConfig) -> Data:
    disk = machine.disk_offering
    disk_spec = {
        **disk.identifier.to_data(),
        "customSizeInGB": disk.size_in_gb or None,
        **disk.mount_fields,
    }
    return drop_empty_values(
        {
            "offering": machine.compute_offering.to_data(),
            "template": machine.template.to_data(),
            "diskOffering": drop_empty_values(disk_spec),
            "details": dict(sorted(machine.custom_details.items())),
            "affinityGroupIDs": machine.affinity_group_ids,
            "affinity": machine.affinity,
        }
    )


def _hash_spec(spec: Data) -> str:
    """Return the name suffix for `spec`: a template is immutable, so each spec needs its own name.

    The algorithm is frozen, because a new template name replaces every machine.
    """
    canonical = json.dumps(spec, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:10]


def _build_annotations(machine: MachineConfig) -> dict[str, str]:
    mount_fields = machine.disk_offering.mount_fields
    annotations = {f"{key.lower()}.diskoffering": value for key, value in mount_fields.items()}
    # EKS Anywhere sorts the joined pairs, which can differ from the order of their keys.
    pairs = sorted(f"{link}:{target}" for link, target in machine.symlinks.items())
    annotations["symlinks"] = ",".join(pairs)
    return {f"{key}.{_ANNOTATION_SUFFIX}": value for key, value in annotations.items() if value}
