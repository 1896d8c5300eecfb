"""The `lvms` section: OpenShift's LVM Storage."""

from postrender.config.sections.base import Located
from postrender.config.sections.storage_classes import StorageClassesSection
from postrender.config.setting import Setting

_IMPLICIT_DEVICE_CLASS = "vg1"


class DeviceClass(Located):
    """One volume group. The operator creates the StorageClass `class_name` for it."""

    def __init__(
        self, name: str, setting: Setting, storage_classes: StorageClassesSection, *, is_only: bool
    ) -> None:
        """Parse `setting`. Without `default`, follow `storage_classes`, or else `is_only`."""
        super().__init__(setting)
        self.name = name
        self.class_name = f"lvms-{name}"
        is_named = storage_classes.named_default == self.class_name
        self.is_default = setting["default"].as_bool(
            is_named if storage_classes.is_default_set else is_only
        )
        self.default_key = Located(setting["default"])
        self.paths = [item.as_str() for item in _get_nonempty_items(setting["paths"])]
        self.optional_paths = [
            item.as_str() for item in _get_nonempty_items(setting["optionalPaths"])
        ]
        self.node_selector = setting["nodeSelector"].as_str_dict()
        self.file_system = setting["fstype"].as_str()
        self.size_percent = setting["sizePercent"].or_default.as_int()
        self.overprovision_ratio = setting["overprovisionRatio"].or_default.as_int()

    @property
    def has_paths(self) -> bool:
        """False if the operator would give this volume group every unused disk."""
        return bool(self.paths or self.optional_paths)


class LvmsSection(Located):
    def __init__(self, setting: Setting, storage_classes: StorageClassesSection) -> None:
        super().__init__(setting)
        self.namespace = setting["namespace"].or_default.as_str()
        self.channel = setting["channel"].as_str()
        self.device_classes = _parse_device_classes(setting["deviceClasses"], storage_classes)
        _validate_device_classes(self.device_classes)
        _validate_disk_selection(setting, self.device_classes[0])
        _reject_shared_disks(self.device_classes)


def _parse_device_classes(
    setting: Setting, storage_classes: StorageClassesSection
) -> list[DeviceClass]:
    entries = [(item.get_entry_name(), item) for item in _get_nonempty_items(setting)]
    entries = entries or [(_IMPLICIT_DEVICE_CLASS, setting[_IMPLICIT_DEVICE_CLASS])]
    return [
        DeviceClass(name, entry, storage_classes, is_only=len(entries) == 1)
        for name, entry in entries
    ]


def _get_nonempty_items(setting: Setting) -> list[Setting]:
    """Reject an empty list: removing a list's last item must not select every disk."""
    items = setting.get_items()
    if setting.is_set and not items:
        raise setting.make_error("is empty; add an item, or remove the key")
    return items


def _validate_device_classes(device_classes: list[DeviceClass]) -> None:
    names: set[str] = set()
    for device_class in device_classes:
        if device_class.name in names:
            raise device_class.make_error(f"duplicate device class {device_class.name}; rename one")
        names.add(device_class.name)
        if len(device_classes) > 1 and not device_class.has_paths:
            raise device_class.make_error("requires `paths`, as there are several device classes")
    defaults = [device_class for device_class in device_classes if device_class.is_default]
    if len(defaults) > 1:
        raise defaults[1].default_key.make_error(
            f"device class {defaults[0].name} is already the default"
        )


def _validate_disk_selection(section: Setting, device_class: DeviceClass) -> None:
    """Require either paths on `device_class`, or `allUnusedDisks` in `section`."""
    opt_in = section["allUnusedDisks"]
    if opt_in.as_bool() and device_class.has_paths:
        raise opt_in.make_error(
            f"conflicts with the paths of device class {device_class.name}; remove one of them"
        )
    if not (opt_in.as_bool() or device_class.has_paths):
        location = device_class if section["deviceClasses"].is_set else section
        raise location.make_error(
            "names no disks, so the operator would take every unused disk of every selected node; "
            f"list them in `paths` of `lvms.deviceClasses.{device_class.name}`, "
            "or set `lvms.allUnusedDisks: true`"
        )


def _reject_shared_disks(device_classes: list[DeviceClass]) -> None:
    # The same path is a different disk under a different node selector.
    owners: dict[tuple[str, frozenset[tuple[str, str]]], str] = {}
    for device_class in device_classes:
        for path in (*device_class.paths, *device_class.optional_paths):
            disk = (path, frozenset(device_class.node_selector.items()))
            if disk in owners:
                raise device_class.make_error(f"{path} is already in device class {owners[disk]}")
            owners[disk] = device_class.name
