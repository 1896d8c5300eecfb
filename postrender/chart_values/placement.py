"""Selects the placement rules for a chart's controller, without rendering the chart."""

from typing import NamedTuple

from postrender.config.model import Config
from postrender.config.sections.placement import Placement
from postrender.config.selector import Selector

# The labels whose values depend on the release or on the chart's version.
_RELEASE_LABELS = {
    "release",
    "chart",
    "helm.sh/chart",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/version",
}


class ChartWorkload(NamedTuple):
    """The metadata of a chart's workload that is the same in every release."""

    kind: str
    name: str
    labels: dict[str, str]

    def can_match(self, selector: Selector) -> bool:
        """Return whether `selector` selects this workload in some release."""
        labels = selector.labels
        return (
            selector.kind in ("", self.kind)
            and (not selector.name_pattern or selector.name_pattern.fullmatch(self.name))
            and all(self.labels.get(key) == labels[key] for key in labels.keys() - _RELEASE_LABELS)
        )


def select_controller_placements(
    config: Config, controller: ChartWorkload, node_plugin: ChartWorkload
) -> list[Placement]:
    """Return the placements of the rules in `config` that select `controller`.

    Reject a rule that values cannot express. `node_plugin` already tolerates every taint, so only a
    rule that constrains its nodes matters.
    """
    placements = []
    for rule in config.placement_rules:
        selector = rule.selector
        selects_node_plugin = selector.kind == node_plugin.kind and node_plugin.can_match(selector)
        if selects_node_plugin and rule.placement.constrains_nodes:
            raise rule.make_error(
                f"`values` cannot constrain the nodes of {node_plugin.kind} {node_plugin.name}; "
                "narrow the rule, or use the post-renderer for this chart"
            )
        if not controller.can_match(selector):
            continue
        if selector.namespace or selector.labels.keys() & _RELEASE_LABELS:
            raise selector.make_error(
                f"`values` cannot determine whether this selects {controller.kind} "
                f"{controller.name}, as that depends on the release; give the rule a `name`, and "
                "select by that alone if the rule is meant for this chart"
            )
        placements.append(rule.placement)
    return placements
