"""The `volumeClaims` and `etcd` sections. An empty string stands for an unset key."""

from postrender.config.sections.base import Located
from postrender.config.selector import Selector
from postrender.config.setting import Setting


class VolumeClaimRule(Located):
    """One entry of `volumeClaims`."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.selector = Selector(setting["match"])
        self.is_optional = setting["optional"].as_bool()
        self.template_name = setting["name"].as_str()
        self.class_name = setting["className"].as_str()
        self.capacity = setting["capacity"].as_str()
        self.driver = setting["driver"].as_str()
        # The valid keys depend on the driver, so `drivers.attributes` parses this mapping.
        self.attributes = setting["attributes"]
        self.has_attributes = bool(self.attributes.value)
        if self.template_name and self.selector.kind not in ("", "StatefulSet"):
            raise setting["name"].make_error(
                "selects a StatefulSet's claim template, but `match.kind` is "
                f"{self.selector.kind}; remove it"
            )
        if self.driver and not self.has_attributes:
            raise setting["driver"].make_error("requires `attributes`; add them, or remove it")


class EtcdSection(Located):
    """The StorageClass and capacity of the main volume of Gardener's etcd."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.class_name = setting["className"].as_str()
        self.capacity = setting["capacity"].as_str()
        self.is_optional = setting["optional"].as_bool()
