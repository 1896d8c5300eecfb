"""Edits to a pod spec's tolerations, node selector and node affinity."""

from postrender.config.sections.placement import CONTROL_PLANE, Placement, Toleration
from postrender.yaml_io.data import Data
from postrender.yaml_io.fields import Field

REQUIRED_TERMS = (
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
)

# `Exists`, because the label's value is "" on some distributions and "true" on others.
_PIN_EXPRESSION = {"key": CONTROL_PLANE, "operator": "Exists"}


def add_tolerations(pod_spec: Field, placement: Placement) -> None:
    """Append each toleration of `placement` that no toleration of `pod_spec` already covers."""
    tolerations = pod_spec["tolerations"]
    for desired in placement.tolerations:
        if not any(_is_covered_by(desired, existing) for existing in tolerations.get_items()):
            tolerations.append(desired.to_data())


def add_node_constraints(pod_spec: Field, placement: Placement) -> None:
    """Add the node selector of `placement`, and its control-plane pin, to `pod_spec`."""
    pod_spec["nodeSelector"].update(placement.node_selector)
    if not placement.pin:
        return
    terms = pod_spec.get_field(REQUIRED_TERMS)
    # Terms are ORed, so each needs the pin. An empty term matches no node, and must stay empty.
    if any(map(_has_requirements, terms.get_items())):
        terms.set([_build_pinned_term(term) for term in terms.get_items()])
    else:
        terms.append({"matchExpressions": [_PIN_EXPRESSION]})


def remove_pin(pod_spec: Field) -> None:
    """Remove the required node affinity of `pod_spec` if it consists of the pin alone."""
    if pod_spec.get_field(REQUIRED_TERMS).value == [{"matchExpressions": [_PIN_EXPRESSION]}]:
        pod_spec.get_field(REQUIRED_TERMS[:2]).discard(REQUIRED_TERMS[2])


def _is_covered_by(desired: Toleration, existing: Field) -> bool:
    if existing["effect"].as_str() not in ("", desired.effect):
        return False
    if existing["tolerationSeconds"].as_str() not in ("", str(desired.seconds)):
        return False
    if existing["operator"].as_str() == "Exists":
        return existing["key"].as_str() in ("", desired.key)
    return (
        desired.operator != "Exists"
        and existing["key"].as_str() == desired.key
        and existing["value"].as_str() == desired.value
    )


def _is_pin_expression(expression: Field) -> bool:
    requires_label = expression["operator"].as_str() in ("Exists", "In")
    return requires_label and expression["key"].as_str() == CONTROL_PLANE


def _has_requirements(term: Field) -> bool:
    return bool(term["matchExpressions"].value or term["matchFields"].value)


def _build_pinned_term(term: Field) -> Data:
    expressions = term["matchExpressions"]
    if not _has_requirements(term) or any(map(_is_pin_expression, expressions.get_items())):
        return term.value
    return {**term.as_dict(), "matchExpressions": [*expressions.as_list(), _PIN_EXPRESSION]}
