"""The `storageClasses` section."""

from postrender.config.sections.base import Located
from postrender.config.setting import Setting
lazy from postrender.config.sections.class_entry import CustomClassEntry


class Exclusion(Located):
    """One regular expression of `storageClasses.exclude`."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.pattern = setting.as_pattern()


class SnapshotOptions(Located):
    """`storageClasses.snapshots`, which is `true` or a mapping."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.deletion_policy = setting["deletionPolicy"].or_default.as_str()
        self.requests_default = setting["default"].or_default.as_bool()


class StorageClassesSection:
    """The options that apply to all generated StorageClasses, and the custom classes."""

    def __init__(self, setting: Setting) -> None:
        self.is_set = setting.is_set

        default = setting["default"]
        self.default_key = Located(default)
        self.is_default_set = default.is_set
        # With `default: false`, no generated class makes itself the default.
        self.is_default_disabled = default.is_false
        self.named_default = "" if default.is_false else default.as_str()

        self.exclude_key = Located(setting["exclude"])
        self.exclusions = [Exclusion(item) for item in setting["exclude"].get_items()]

        # None if unset: each entry point has its own default.
        self.recreate = setting["recreate"].as_bool() if setting["recreate"].is_set else None

        snapshots = setting["snapshots"]
        has_snapshots = isinstance(snapshots.value, dict) or snapshots.as_bool()
        self.snapshots = SnapshotOptions(snapshots) if has_snapshots else None

        self.custom_classes = [CustomClassEntry(item) for item in setting["custom"].get_items()]
