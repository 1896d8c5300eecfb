"""The keys that the config entry of any generated StorageClass may have."""

from postrender.config.sections.base import Located
from postrender.config.setting import Setting
from postrender.kubernetes.storage_class import DEFAULT_ANNOTATIONS
from postrender.yaml_io.data import Data, get_scalar_text


class ClassEntry(Located):
    """One StorageClass in the config. None or an empty value stands for an unset key."""

    def __init__(self, name: str, setting: Setting) -> None:
        super().__init__(setting)
        self.name = name
        self.parameters = setting["parameters"].as_str_dict()
        self.reclaim_policy = setting["reclaimPolicy"].as_str()
        self.binding_mode = setting["volumeBindingMode"].as_str()
        expansion = setting["allowVolumeExpansion"]
        self.allows_expansion = expansion.as_bool() if expansion.is_set else None
        self.mount_options = setting["mountOptions"].as_str_list()
        self.allowed_topologies = _convert_scalars_to_text(setting["allowedTopologies"].as_list())
        self.labels = setting["labels"].as_str_dict()
        self.is_unchecked = setting["unchecked"].as_bool()

        # The is-default-class annotations are only a request: the render chooses one default.
        annotations = setting["annotations"].as_str_dict()
        self.annotations = {
            key: value for key, value in annotations.items() if key not in DEFAULT_ANNOTATIONS
        }
        requests = [
            setting["annotations"][key].as_bool()
            for key in DEFAULT_ANNOTATIONS
            if key in annotations
        ]
        self.requests_default = any(requests) if requests else None

    @property
    def explicit_keys(self) -> list[str]:
        """The keys that the config sets on this entry, in the config's order."""
        return list(self._setting.as_dict())

    def locate_parameter(self, key: str) -> Located:
        """Return the location of `key` in `parameters`, or of this entry if it is not there."""
        return Located(self._setting["parameters"][key]) if key in self.parameters else self


class CustomClassEntry(ClassEntry):
    """An entry of `storageClasses.custom`."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting.get_entry_name(), setting)
        self.provisioner = setting["provisioner"].as_str()


def _convert_scalars_to_text(data: Data) -> Data:
    """Return `data` with sorted keys, and with each scalar as the text that was typed."""
    if isinstance(data, dict):
        return {key: _convert_scalars_to_text(value) for key, value in sorted(data.items())}
    if isinstance(data, list):
        return [_convert_scalars_to_text(item) for item in data]
    return get_scalar_text(data)
