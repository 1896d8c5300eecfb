"""Compares the immutable fields of two versions of a StatefulSet."""

from postrender.kubernetes.views.pvc import ClaimSpec
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.preflight.differences import describe_differences
from postrender.yaml_io.data import Data, drop_empty_values, prune_empty


def describe_immutable_changes(live: StatefulSet, predicted: StatefulSet) -> list[str]:
    """Describe each immutable field that differs between `live` and `predicted`."""
    differences = describe_differences(_normalize_spec(live), _normalize_spec(predicted))
    old, new = live.claim_templates, predicted.claim_templates
    for name in old | new:
        if name in old and name in new:
            differences += [
                f"{difference} in claim template {name}"
                for difference in _describe_template_changes(old[name], new[name])
            ]
        else:
            differences.append(f"claim template {name} is {'added' if name in new else 'removed'}")
    if not differences and list(old) != list(new):
        return ["the order of its claim templates"]
    return differences


def requires_new_pods(live: StatefulSet, predicted: StatefulSet) -> bool:
    """Return whether the pods of `live` cannot keep running under `predicted`.

    With another selector they would not be adopted. If a claim template is removed or changes its
    volume mode, a pod that restarts before Helm's update would lack a volume.
    """
    old_selector, new_selector = live["spec"]["selector"], predicted["spec"]["selector"]
    if prune_empty(old_selector.value) != prune_empty(new_selector.value):
        return True
    new_templates = predicted.claim_templates
    return any(
        name not in new_templates or template.volume_mode != new_templates[name].volume_mode
        for name, template in live.claim_templates.items()
    )


def _normalize_spec(stateful_set: StatefulSet) -> Data:
    """Return the immutable fields other than claim templates, with the server's defaults."""
    spec = stateful_set["spec"]
    return {
        "selector": drop_empty_values(spec["selector"].as_dict()),
        "serviceName": stateful_set.service_name,
        "podManagementPolicy": spec["podManagementPolicy"].as_str() or "OrderedReady",
    }


def _describe_template_changes(old: ClaimSpec, new: ClaimSpec) -> list[str]:
    # Equal quantities, such as 1Gi and 1024Mi, are not a change.
    new_size = old.size if new.size_bytes == old.size_bytes else new.size
    return describe_differences(
        _normalize_template(old, old.size), _normalize_template(new, new_size)
    )


def _normalize_template(template: ClaimSpec, size: str) -> Data:
    """Return the fields of `template` as the server stores them, with `size` as its size."""
    metadata, spec = template.field["metadata"], template.field["spec"]
    fields = {
        **spec.as_dict(),
        "resources": {"limits": spec["resources"]["limits"].value},
        "size": size,
        "volumeMode": template.volume_mode,
        "labels": metadata["labels"].as_str_dict(),
        "annotations": metadata["annotations"].as_str_dict(),
    }
    # An empty storageClassName differs from an unset one.
    return drop_empty_values(fields) | {"storageClassName": spec["storageClassName"].value}
