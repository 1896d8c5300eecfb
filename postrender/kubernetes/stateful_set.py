"""Reads the pod ordinals and the claim templates of a StatefulSet."""

from postrender.yaml_io.fields import Field, Tree


def get_ordinals(stateful_set: Tree) -> range:
    """Return the ordinals of the pods of `stateful_set`."""
    spec = stateful_set["spec"]
    start = spec["ordinals"]["start"].as_int()
    return range(start, start + spec["replicas"].as_int(1))


def get_claim_templates(stateful_set: Tree) -> dict[str, Field]:
    """Return the `volumeClaimTemplates` of `stateful_set` by name."""
    templates = stateful_set["spec"]["volumeClaimTemplates"].get_items()
    return {template["metadata"]["name"].as_str(): template for template in templates}
