"""Builds the `volumeClaims` rules that remedies suggest."""

import json

from postrender.kubernetes.objects import ApiObject
from postrender.yaml_io.data import Data


def build_rule_selector(owner: ApiObject, template_name: str = "") -> dict[str, Data]:
    """Return the keys of a rule that selects the PVC `owner`, or its claim `template_name`."""
    match = {"kind": owner.ref.kind, "name": owner.name.replace(".", "[.]")}
    return {"match": match, "name": template_name} if template_name else {"match": match}


def format_keep_value_remedy(
    owner: ApiObject, key: str, value: str, template_name: str = ""
) -> str:
    """Return the remedy that keeps `key` at `value` in the PVC `owner`, or its `template_name`."""
    remedy = f"keep '{value}' in the chart's values"
    if not value:
        return remedy
    rule = build_rule_selector(owner, template_name) | {key: value}
    return f"{remedy}, or with this rule in volumeClaims: `{json.dumps(rule)}`"
