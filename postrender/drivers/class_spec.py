"""The specification of a generated StorageClass, for every provider."""

from postrender.config.sections.base import Located
from postrender.kubernetes.generated import GeneratedObject
from postrender.kubernetes.storage_class import DEFAULT_ANNOTATIONS, GROUP
from postrender.yaml_io.data import QuotedString, drop_empty_values
lazy from postrender.config.sections.class_entry import ClassEntry


class StorageClassSpec:
    """A provider's defaults for a StorageClass, overridden by the class's config entry."""

    def __init__(
        self,
        entry: ClassEntry,
        provisioner: str,
        *,
        parameters: dict[str, str] | None = None,
        base_parameters: dict[str, str] | None = None,
        reclaim_policy: str = "",
        binding_mode: str = "",
        allows_expansion: bool | None = None,
        requests_default: bool = False,
        file_name: str = "",
    ) -> None:
        """Merge `entry` over the provider's defaults, which are the keyword arguments.

        `entry` may not repeat a key of `parameters`. It may replace a key of `base_parameters`, or
        remove one with an empty value. `file_name` is for `manifests --output-dir`.
        """
        self.name = entry.name
        self.entry = entry
        self.provisioner = provisioner
        self.parameters = _merge_parameters(entry, parameters or {}, base_parameters or {})
        self.reclaim_policy = entry.reclaim_policy or reclaim_policy
        self.binding_mode = entry.binding_mode or binding_mode
        self.allows_expansion = (
            allows_expansion if entry.allows_expansion is None else entry.allows_expansion
        )
        self.requests_default = (
            requests_default if entry.requests_default is None else entry.requests_default
        )
        self._file_name = file_name

    def build_object(self, *, default: bool) -> GeneratedObject:
        """Build the StorageClass. With `default`, annotate it as the cluster's default."""
        body = {
            "provisioner": self.provisioner,
            "parameters": {
                key: QuotedString(value) for key, value in sorted(self.parameters.items())
            },
            "reclaimPolicy": self.reclaim_policy,
            "volumeBindingMode": self.binding_mode,
            "allowVolumeExpansion": self.allows_expansion,
            "mountOptions": self.entry.mount_options,
            "allowedTopologies": self.entry.allowed_topologies,
        }
        default_annotation = {DEFAULT_ANNOTATIONS[0]: "true"} if default else {}
        return GeneratedObject(
            f"{GROUP}/v1",
            "StorageClass",
            self.name,
            drop_empty_values(body),
            labels=self.entry.labels,
            annotations=self.entry.annotations | default_annotation,
            file=self._file_name,
        )


class OperatorClass:
    """A StorageClass that is not in the output, but that an operator in the output will create."""

    def __init__(self, name: str, entry: Located, *, is_default: bool) -> None:
        self.name = name
        self.entry = entry
        # The operator makes it the default only if the cluster has no other.
        self.is_default = is_default


def _merge_parameters(
    entry: ClassEntry, provider_parameters: dict[str, str], base_parameters: dict[str, str]
) -> dict[str, str]:
    merged: dict[str, str] = drop_empty_values(provider_parameters)
    lowercase_keys = set(map(str.lower, merged))
    for key, value in entry.parameters.items():
        # A driver that ignores the case of keys would read either value, at random.
        if key.lower() in lowercase_keys:
            raise entry.locate_parameter(key).make_error(
                "is set twice for this StorageClass; keep one"
            )
        lowercase_keys.add(key.lower())
        merged[key] = value
    for key, value in base_parameters.items():
        if not merged.setdefault(key, value):
            del merged[key]
    return merged
