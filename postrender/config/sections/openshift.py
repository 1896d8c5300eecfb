"""The `cnv` and `hostPath` sections: OpenShift Virtualization and its HostPathProvisioner."""

from postrender.config.sections.base import Located
from postrender.config.sections.class_entry import ClassEntry
from postrender.config.setting import Setting


class CnvSection:
    def __init__(self, setting: Setting) -> None:
        self.is_upstream = setting["edition"].or_default.as_str() == "upstream"
        self.channel = setting["channel"].or_default.as_str()


class HostPathSection:
    def __init__(self, setting: Setting) -> None:
        self.is_set = setting.is_set
        # None if unset: the generator then decides from `cnv`, `lvms` and `cluster`.
        self.enabled = setting["enabled"].as_bool() if setting["enabled"].is_set else None
        self.pool_name = setting["poolName"].or_default.as_str()
        self.pool_size = setting["poolSize"].or_default.as_str()
        self.path = setting["path"].or_default.as_str()
        backing_class = setting["backingClass"].or_default
        # Empty if the pool is a plain directory.
        self.backing_class = "" if backing_class.is_false else backing_class.as_str()
        self.class_entry = ClassEntry(setting["className"].or_default.as_str(), setting)
        self.expansion_key = Located(setting["allowVolumeExpansion"])
