"""The `controlPlane` and `placement` sections, and the placement of a driver's controller."""

from postrender.config.sections.base import Located
from postrender.config.selector import Selector
from postrender.config.setting import Setting
from postrender.yaml_io.data import Data

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
MASTER = "node-role.kubernetes.io/master"


class Toleration:
    """A pod toleration. An empty string stands for an unset field."""

    def __init__(
        self, *, key: str, operator: str, effect: str, value: str = "", seconds: int | None = None
    ) -> None:
        self.key = key
        self.operator = operator
        self.value = value
        self.effect = effect
        self.seconds = seconds

    def to_data(self) -> dict[str, Data]:
        """Return the item for a pod spec's `tolerations`, without the unset fields."""
        fields = {
            "key": self.key,
            "operator": self.operator,
            "value": self.value,
            "effect": self.effect,
            "tolerationSeconds": self.seconds,
        }
        return {name: value for name, value in fields.items() if value not in ("", None)}


class Placement:
    """The `pin`, `nodeSelector` and `tolerations` of a rule or of a `controller` section."""

    def __init__(self, setting: Setting, *, control_plane: bool = True) -> None:
        """Parse `setting`. With `control_plane`, also tolerate the control plane's taints."""
        self.pin = setting["pin"].as_bool()
        self.node_selector = setting["nodeSelector"].as_str_dict()
        # Whether the config sets `pin` or `nodeSelector`, even to false or to an empty mapping.
        self.is_node_choice_explicit = setting["pin"].is_set or setting["nodeSelector"].is_set
        self.tolerations = [
            Toleration(key=key, operator="Exists", effect="NoSchedule")
            for key in (CONTROL_PLANE, MASTER)
            if control_plane
        ]
        self.tolerations += map(_parse_toleration, setting["tolerations"].get_items())

    @property
    def constrains_nodes(self) -> bool:
        return self.pin or bool(self.node_selector)


class PlacementRule(Located):
    """One entry of `controlPlane` or `placement`."""

    def __init__(self, setting: Setting, *, control_plane: bool) -> None:
        super().__init__(setting)
        self.placement = Placement(setting, control_plane=control_plane)
        self.selector = Selector(setting["match"])
        self.is_optional = setting["optional"].as_bool()


def parse_placement_rules(root: Setting) -> list[PlacementRule]:
    """Return the rules of the config `root` in the order in which they are applied."""
    return [
        PlacementRule(entry, control_plane=section == "controlPlane")
        for section in ("controlPlane", "placement")
        for entry in root[section].get_items()
    ]


def _parse_toleration(setting: Setting) -> Toleration:
    seconds = setting["tolerationSeconds"]
    toleration = Toleration(
        key=setting["key"].as_str(),
        operator=setting["operator"].as_str(),
        value=setting["value"].as_str(),
        effect=setting["effect"].as_str(),
        seconds=seconds.as_int() if seconds.is_set else None,
    )
    if toleration.operator == "Exists" and toleration.value:
        raise setting["value"].make_error("can't be combined with `operator: Exists`")
    if toleration.operator != "Exists" and not toleration.key:
        raise setting.make_error("needs a key, or `operator: Exists`")
    if seconds.is_set and toleration.effect != "NoExecute":
        raise seconds.make_error("needs `effect: NoExecute`")
    return toleration
