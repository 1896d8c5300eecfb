"""Validates a StorageClass against its driver's record.

The driver itself reads a class only when it provisions the first volume, long after the install.
"""

from collections.abc import Iterator

from postrender import drivers
from postrender.drivers.class_spec import StorageClassSpec
from postrender.drivers.record import WAIT_FOR_FIRST_CONSUMER, Driver
from postrender.drivers.rules import CSI_PREFIX, FILE_SYSTEM_KEY, Parameters, require_together
from postrender.drivers.value_types import TEXT, LowercaseBoolean
from postrender.errors import Error, suggest_name
from postrender.system.diagnostics import Diagnostic

# The keys that Kubernetes' external-provisioner sidecar reads for every CSI driver.
_CSI_CALLS = """provisioner controller-publish controller-expand controller-modify
    node-stage node-publish node-expand"""
_SECRET_PREFIXES = [
    f"{CSI_PREFIX}secret",
    *(f"{CSI_PREFIX}{call}-secret" for call in _CSI_CALLS.split()),
]
_SIDECAR_KEYS = [
    FILE_SYSTEM_KEY,
    *(f"{prefix}-{field}" for prefix in _SECRET_PREFIXES for field in ("name", "namespace")),
]
_OPT_OUT_HINT = "If your driver is newer than storagegen, set `unchecked: true` on the class"


class InvalidClassError(Error):
    """A StorageClass that its driver would reject. `reason` has no location and no hint."""

    def __init__(self, storage_class: StorageClassSpec, reason: str, key: str = "") -> None:
        super().__init__(f"{_format_message(storage_class, reason, key)}\n{_OPT_OUT_HINT}")
        self.reason = reason


def validate_class(storage_class: StorageClassSpec) -> Iterator[Diagnostic]:
    """Normalize the booleans of `storage_class` in place, and validate it.

    Raise InvalidClassError for what the driver would reject. Yield a warning for what it would
    ignore or cap.
    """
    driver = drivers.find_driver(storage_class.provisioner)
    if driver:
        yield from _normalize_booleans(storage_class, driver)
    if storage_class.entry.is_unchecked:
        return
    _check_sidecar_keys(storage_class)
    if driver:
        yield from _check_unknown_keys(storage_class, driver)
        yield from _check_rules(storage_class, driver)
        yield from _check_capabilities(storage_class, driver)


def _normalize_booleans(storage_class: StorageClassSpec, driver: Driver) -> Iterator[Diagnostic]:
    for key, value in storage_class.parameters.items():
        value_type = driver.parameters.get(driver.resolve_key(key))
        if isinstance(value_type, LowercaseBoolean) and (normalized := value_type.normalize(value)):
            if not storage_class.entry.is_unchecked:
                storage_class.parameters[key] = normalized
            elif normalized == "true" and value != "true":
                reason = f"the driver reads `{key}: {value}` as false"
                yield _make_warning(storage_class, reason, key)


def _check_sidecar_keys(storage_class: StorageClassSpec) -> None:
    parameters = storage_class.parameters
    for key in parameters:
        if key.startswith(CSI_PREFIX) and key not in _SIDECAR_KEYS:
            reason = f"Kubernetes has no parameter '{key}'; {suggest_name(key, _SIDECAR_KEYS)}"
            raise InvalidClassError(storage_class, reason, key)
        if _is_legacy_file_system_key(key) and FILE_SYSTEM_KEY in parameters:
            raise InvalidClassError(storage_class, f"set {FILE_SYSTEM_KEY} or {key}, not both", key)
    for prefix in _SECRET_PREFIXES:
        rule = require_together(f"{prefix}-name", f"{prefix}-namespace")
        if rule.is_violated(parameters):
            raise InvalidClassError(storage_class, rule.text)


def _check_unknown_keys(storage_class: StorageClassSpec, driver: Driver) -> Iterator[Diagnostic]:
    for key in storage_class.parameters:
        if key in _SIDECAR_KEYS or driver.resolve_key(key):
            continue
        if not _is_legacy_file_system_key(key):
            hint = suggest_name(key, [name.rstrip("*") for name in driver.parameters])
        elif driver.rejects_unknown_keys:
            hint = f"write '{FILE_SYSTEM_KEY}'"
        else:
            continue
        reason = f"the {driver.title} driver has no parameter '{key}'"
        if driver.rejects_unknown_keys:
            raise InvalidClassError(storage_class, f"{reason}; {hint}", key)
        yield _make_warning(storage_class, f"{reason}, so it has no effect; {hint}", key)


def _check_rules(storage_class: StorageClassSpec, driver: Driver) -> Iterator[Diagnostic]:
    parameters = driver.defaults | _normalize_parameters(storage_class, driver)
    for rule in driver.rules:
        if not rule.is_violated(parameters):
            continue
        if not rule.is_warning:
            raise InvalidClassError(storage_class, rule.format_message(parameters))
        yield _make_warning(storage_class, rule.format_message(parameters))


def _normalize_parameters(storage_class: StorageClassSpec, driver: Driver) -> Parameters:
    """Return the non-empty parameters with canonical keys and values. Reject an invalid value."""
    parameters: Parameters = {}
    for written_key, value in storage_class.parameters.items():
        if written_key == FILE_SYSTEM_KEY or _is_legacy_file_system_key(written_key):
            key, subject, value_type = FILE_SYSTEM_KEY, "the file system", driver.file_systems
        else:
            key = subject = driver.resolve_key(written_key) or written_key
            value_type = driver.parameters.get(key, TEXT)
        if (normalized := value_type.normalize(value)) is None:
            reason = f"{subject} {value_type.describe_mismatch(value)}"
            raise InvalidClassError(storage_class, reason, written_key)
        if key in parameters and not key.endswith("*"):
            reason = f"{key} is set twice, also as {written_key}"
            raise InvalidClassError(storage_class, reason, written_key)
        if normalized:
            parameters[key] = normalized
    return parameters


def _check_capabilities(storage_class: StorageClassSpec, driver: Driver) -> Iterator[Diagnostic]:
    if storage_class.allows_expansion and not driver.supports_expansion:
        yield _make_warning(
            storage_class,
            f"the {driver.title} driver cannot expand a volume, despite allowVolumeExpansion",
        )
    if driver.requires_delayed_binding and storage_class.binding_mode != WAIT_FOR_FIRST_CONSUMER:
        yield _make_warning(
            storage_class,
            f"the {driver.title} driver requires `volumeBindingMode: {WAIT_FOR_FIRST_CONSUMER}` "
            "to provision a volume where its pod can run",
        )


def _is_legacy_file_system_key(key: str) -> bool:
    """Return whether `key` is the deprecated `fstype`, which the sidecar reads in any case."""
    return key.lower() == "fstype"


def _make_warning(storage_class: StorageClassSpec, reason: str, key: str = "") -> Diagnostic:
    return Diagnostic(_format_message(storage_class, reason, key), is_warning=True)


def _format_message(storage_class: StorageClassSpec, reason: str, key: str) -> str:
    location = storage_class.entry.locate_parameter(key).location
    return f"{location}: StorageClass {storage_class.name}: {reason}"
