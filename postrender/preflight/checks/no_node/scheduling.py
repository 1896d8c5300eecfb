"""The scheduler's rules for node selectors, required node affinity, and taints."""

import re
from typing import NamedTuple, Self

from postrender.config.sections.placement import CONTROL_PLANE, MASTER
from postrender.kubernetes.objects import ApiObject
from postrender.render.placement import REQUIRED_TERMS
from postrender.yaml_io.fields import Field

_NODE_NAME_KEY = "metadata.name"  # the only key that `matchFields` supports
_INTEGER = re.compile(r"-?[0-9]{1,19}")
# Kubernetes or an autoscaler sets these taints temporarily.
_TRANSIENT_TAINT_KEY = re.compile(
    r"node\.(?:cloudprovider\.)?kubernetes\.io/.*|.*ClusterAutoscaler|karpenter\.sh/.*|.*not-ready"
)


class Requirement(NamedTuple):
    """A NodeSelectorRequirement."""

    key: str
    operator: str
    values: tuple[str, ...]

    @classmethod
    def from_field(cls, field: Field) -> Self:
        """Parse `field`, an entry of `matchExpressions` or `matchFields`."""
        values = tuple(field["values"].as_str_list())
        return cls(field["key"].as_str(), field["operator"].as_str(), values)

    def matches(self, labels: dict[str, str]) -> bool:
        """Return whether a node with `labels` meets the requirement."""
        value = labels.get(self.key)
        if self.operator in ("Gt", "Lt"):
            operands = [value or "", *self.values]
            if len(operands) != 2 or not all(map(_INTEGER.fullmatch, operands)):
                return False
            actual, bound = map(int, operands)
            return actual > bound if self.operator == "Gt" else actual < bound
        is_present = value in self.values if self.operator.endswith("In") else value is not None
        return is_present == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        return f"{self.key} {self.operator}" + (f" {list(self.values)}" if self.values else "")


class NodeSelector(NamedTuple):
    """A pod's node constraints. A node matches if it meets all requirements of one term."""

    terms: tuple[tuple[Requirement, ...], ...]

    @classmethod
    def from_pod_spec(cls, pod_spec: Field) -> Self:
        """Combine the `nodeSelector` and the required node affinity of `pod_spec`."""
        labels = pod_spec["nodeSelector"].as_str_dict()
        common = tuple(Requirement(key, "In", (value,)) for key, value in labels.items())
        terms = []
        for term in pod_spec.get_field(REQUIRED_TERMS).get_items():
            if entries := term["matchExpressions"].get_items() + term["matchFields"].get_items():
                terms.append((*common, *map(Requirement.from_field, entries)))
        return cls(tuple(terms) or (common,))

    @property
    def is_unconstrained(self) -> bool:
        return not any(self.terms)

    @property
    def is_pinned(self) -> bool:
        """Whether a requirement selects control-plane nodes."""
        return any(
            requirement.key in (CONTROL_PLANE, MASTER) and requirement.operator in ("In", "Exists")
            for term in self.terms
            for requirement in term
        )

    def matches(self, node: Node) -> bool:
        """Return whether the labels of `node` satisfy one of the terms."""
        return any(
            all(requirement.matches(node.labels) for requirement in term) for term in self.terms
        )

    def __str__(self) -> str:
        return " or ".join(" and ".join(map(str, term)) for term in self.terms)


class Node(NamedTuple):
    """The labels of a node, and the taints that permanently prevent scheduling on it."""

    labels: dict[str, str]
    taints: list[Field]

    @classmethod
    def from_object(cls, node: ApiObject) -> Self:
        """Read the Node object `node`."""
        taints = [
            taint
            for taint in node["spec"]["taints"].get_items()
            if taint["effect"].as_str() != "PreferNoSchedule"
            and not _TRANSIENT_TAINT_KEY.fullmatch(taint["key"].as_str())
        ]
        return cls(node.labels | {_NODE_NAME_KEY: node.name}, taints)

    def find_untolerated_keys(self, pod_spec: Field) -> list[str]:
        """Return the key of each taint that `pod_spec` does not tolerate."""
        tolerations = pod_spec["tolerations"].get_items()
        return [
            taint["key"].as_str()
            for taint in self.taints
            if not any(_matches_taint(toleration, taint) for toleration in tolerations)
        ]


def _matches_taint(toleration: Field, taint: Field) -> bool:
    if toleration["effect"].as_str() not in ("", taint["effect"].as_str()):
        return False
    if toleration["operator"].as_str() == "Exists":
        return toleration["key"].as_str() in ("", taint["key"].as_str())
    return all(toleration[key].as_str() == taint[key].as_str() for key in ("key", "value"))
