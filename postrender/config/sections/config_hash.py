"""The `configHash` section. Hashing is on by default, so every config has this section."""

from postrender.config.sections.base import Located
from postrender.config.setting import Setting
from postrender.kubernetes.manifest.resource import format_object_name
lazy from postrender.config.selector import Selector

_DEFAULT_ANNOTATION = "storagegen/config-hash"


class ConfigHashSection:
    """Which config is hashed, with which salt, and into which annotation."""

    def __init__(self, setting: Setting) -> None:
        self.is_empty = not setting.value
        self.enabled = setting["enabled"].as_bool(True)
        self.annotation = setting["annotation"].as_str(_DEFAULT_ANNOTATION)
        self.salt = Salt(setting["salt"])
        self.skip_rules = [SkipRule(entry) for entry in setting["skip"].get_items()]
        self.always_selectors = [Selector(entry) for entry in setting["always"].get_items()]
        self.reloader_patterns = [item.as_pattern() for item in setting["reloaders"].get_items()]
        self.secret_generators = [
            SecretGeneratorEntry(entry) for entry in setting["secretMakers"].get_items()
        ]
        self.external = ExternalSection(setting["external"])


class Salt(Located):
    """`configHash.salt`, which is unset, false or a string."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.is_set = setting.value is not None
        self.is_disabled = setting.is_false
        self.text = "" if self.is_disabled else setting.as_str()


class SkipRule(Located):
    """One entry of `configHash.skip`."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.selector = Selector(setting)
        self.keys = frozenset(setting["keys"].as_str_list())  # empty: the whole object


class SecretGeneratorEntry:
    """One entry of `configHash.secretMakers`. Paths are keys joined by dots."""

    def __init__(self, setting: Setting) -> None:
        self.group = setting["group"].as_str()
        self.kind = setting["kind"].as_str()
        self.secret_name_path = setting["secretName"].as_str()
        self.content_paths = setting["content"].as_str_list()


class ExternalSection(Located):
    """`configHash.external`: ConfigMaps and Secrets that the chart does not render."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.entries: list[ExternalEntry] = []
        seen_names = set()
        for item in setting.get_items():
            entry = ExternalEntry(item)
            object_name = format_object_name(entry.kind, entry.namespace, entry.name)
            if object_name in seen_names:
                raise entry.make_error(f"{object_name} is listed twice; put its files in one entry")
            seen_names.add(object_name)
            self.entries.append(entry)


class ExternalEntry(Located):
    """One entry of `configHash.external`."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.kind = setting["kind"].as_str()
        self.namespace = setting["namespace"].as_str()
        self.name = setting["name"].as_str()
        self.has_files = bool(setting["files"].get_items())  # otherwise, read from the cluster

    def read_files(self) -> dict[str, bytes]:
        """Return the content of each of `files` by key. An item is `PATH` or `KEY=PATH`."""
        content = {}
        for item in self._setting["files"].get_items():
            key, separator, path = item.as_str().partition("=")
            if not separator:
                key, path = key.rpartition("/")[2], key
            if key in content:
                raise item.make_error(f"repeats the key '{key}'; name another with KEY=PATH")
            content[key] = item.read_file(path)
        return content
