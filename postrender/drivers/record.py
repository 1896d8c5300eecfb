"""The record that describes a storage driver."""

from collections.abc import Callable, Sequence

from postrender.drivers.rules import Parameters, Rule
from postrender.drivers.value_types import TEXT, ValueType
lazy from postrender.config.sections.providers import Providers

WAIT_FOR_FIRST_CONSUMER = "WaitForFirstConsumer"
IMMEDIATE = "Immediate"


class SectionLayout:
    """How a list in the config, such as `aws.provision`, maps to a driver's StorageClasses."""

    def __init__(
        self,
        name: str,
        list_key: str = "provision",
        *,
        shorthands: dict[str, str],
        built_in_classes: dict[str, Parameters] | None = None,
        default_class: str = "",
        binding_mode: str = WAIT_FOR_FIRST_CONSUMER,
        reclaim_policy: str = "",
        switches: dict[str, bool] | None = None,
        prefix_key: str = "",
        build_base_parameters: Callable[[Providers], Parameters] = lambda providers: {},
    ) -> None:
        self.name = name
        self.list_key = list_key
        # From an entry's key to its parameter. On the section, the key applies to every entry.
        self.shorthands = shorthands
        self.built_in_classes = built_in_classes or {}
        self.default_class = default_class
        self.binding_mode = binding_mode
        self.reclaim_policy = reclaim_policy
        # The section's boolean keys that select this driver, if two drivers share a list.
        self.switches = switches or {}
        # The section's key whose value is the prefix of the provisioner's name.
        self.prefix_key = prefix_key
        # Returns the parameters that every class has unless its entry overrides them.
        self.build_base_parameters = build_base_parameters


class Driver:
    """A CSI driver's parameters, rules and capabilities."""

    def __init__(
        self,
        title: str,
        provisioner: str,
        *,
        parameters: dict[str, ValueType],
        rejects_unknown_keys: bool = False,
        ignores_key_case: bool = False,
        aliases: dict[str, str] | None = None,
        defaults: Parameters | None = None,
        file_systems: ValueType = TEXT,
        rules: Sequence[Rule] = (),
        encryption_keys: Sequence[str] = (),
        supports_expansion: bool = True,
        requires_delayed_binding: bool = False,
        build_snapshot_parameters: Callable[[Parameters], Parameters] | None = None,
        attributes: dict[str, ValueType] | None = None,
        mutable_parameters: dict[str, str] | None = None,
        in_tree_name: str = "",
        platform_classes: dict[str, str] | None = None,
        in_tree_classes: dict[str, str] | None = None,
        section: SectionLayout | None = None,
    ) -> None:
        self.title = title
        self.provisioner = provisioner
        # A key that ends in `*` matches every key with that prefix.
        self.parameters = parameters
        self.rejects_unknown_keys = rejects_unknown_keys
        self.ignores_key_case = ignores_key_case
        self.aliases = aliases or {}
        # The driver's defaults for those parameters on which a rule depends.
        self.defaults = defaults or {}
        self.file_systems = file_systems
        self.rules = rules
        # The parameters that request encryption, either as `true` or by naming a key.
        self.encryption_keys = encryption_keys
        self.supports_expansion = supports_expansion
        # Whether a volume provisioned before its pod is scheduled can be unreachable from the pod.
        self.requires_delayed_binding = requires_delayed_binding
        # Maps a StorageClass's parameters to its VolumeSnapshotClass's. None without snapshots.
        self.build_snapshot_parameters = build_snapshot_parameters
        # The parameters of a VolumeAttributesClass.
        self.attributes = attributes or {}
        # From a StorageClass parameter to the attribute that modifies it on an existing volume.
        self.mutable_parameters = mutable_parameters or {}
        # The in-tree provisioner that this driver replaces.
        self.in_tree_name = in_tree_name
        # From the name of a class that a platform creates to the name of that platform.
        self.platform_classes = platform_classes or {}
        self.in_tree_classes = in_tree_classes or {}
        self.section = section

    def matches_provisioner(self, provisioner: str) -> bool:
        """Return whether `provisioner` names this driver, with a prefix if the driver takes one."""
        accepts_prefix = bool(self.section and self.section.prefix_key)
        return provisioner == self.provisioner or (
            accepts_prefix and provisioner.endswith(f".{self.provisioner}")
        )

    def resolve_key(self, key: str) -> str:
        """Return the key of `self.parameters` that `key` stands for; empty if it is unknown."""
        return find_canonical_key(
            key, self.parameters, self.aliases, ignore_case=self.ignores_key_case
        )

    def normalize_keys(self, parameters: Parameters) -> Parameters:
        """Return the non-empty `parameters` under their canonical keys."""
        return {self.resolve_key(key) or key: value for key, value in parameters.items() if value}

    def is_encrypted(self, parameters: Parameters) -> bool:
        """Return whether the StorageClass `parameters` request encryption."""
        normalized = self.normalize_keys(parameters)
        return any(
            self.parameters.get(key, TEXT).is_enabled(normalized[key])
            for key in self.encryption_keys
            if key in normalized
        )


def find_canonical_key(
    key: str, known_keys: dict[str, ValueType], aliases: dict[str, str], *, ignore_case: bool
) -> str:
    """Return the one of `known_keys` that `key` matches, directly or through `aliases`.

    Return an empty string if there is none. `ignore_case` does not apply to a wildcard key.
    """
    for candidate in (*known_keys, *aliases):
        if candidate.endswith("*") and key.startswith(candidate[:-1]):
            return candidate
        if candidate == key or (ignore_case and candidate.lower() == key.lower()):
            return aliases.get(candidate, candidate)
    return ""


def build_empty_parameters(class_parameters: Parameters) -> Parameters:
    """Return no snapshot parameters, for a driver that needs none of `class_parameters`."""
    return {}
