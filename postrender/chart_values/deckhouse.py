"""Values for Deckhouse's module cloud-provider-aws."""

from postrender.chart_values.ebs import require_ebs_classes
from postrender.drivers.class_spec import StorageClassSpec
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render import default_class
from postrender.render.context import RenderContext
from postrender.render.plan import RenderPlan
from postrender.yaml_io.data import Data, QuotedString
from postrender.yaml_io.fields import Field

# By volume type, the parameters other than `type` that the module's template reads.
_SUPPORTED_PARAMETERS = {
    "gp2": (),
    "sc1": (),
    "st1": (),
    "gp3": ("iops", "throughput"),
    "io1": ("iopsPerGB",),
    "io2": ("iopsPerGB",),
}
# The keys of a config entry that the values can express.
_SUPPORTED_KEYS = ("name", "provisioner", "parameters", "type", "iops", "iopsPerGB", "throughput")


def fill_deckhouse_values(values: Field, plan: RenderPlan, context: RenderContext) -> None:
    """Write the StorageClasses of `plan`, and the name of the default, into `values`."""
    require_ebs_classes(plan)
    snapshot_options = plan.config.providers.storage_classes.snapshots
    if snapshot_options and plan.snapshot_classes:
        raise snapshot_options.make_error(
            "Deckhouse's values cannot express a VolumeSnapshotClass; use the post-renderer"
        )
    internal = values["cloudProviderAws"]["internal"]
    internal["storageClasses"].set([_build_entry(storage_class) for storage_class in plan.classes])
    if default_name := default_class.resolve_default_class(plan, ManifestStream(b""), context):
        internal["defaultStorageClass"].set(default_name)
    else:
        internal.discard("defaultStorageClass")


def _build_entry(storage_class: StorageClassSpec) -> Data:
    entry = storage_class.entry
    parameters = {"type": "gp3", **storage_class.parameters}
    volume_type = parameters["type"]
    if volume_type not in _SUPPORTED_PARAMETERS:
        raise entry.make_error(f"Deckhouse has no volume type {volume_type}")
    unsupported_keys = [
        *(key for key in parameters if key not in ("type", *_SUPPORTED_PARAMETERS[volume_type])),
        *(key for key in entry.explicit_keys if key not in _SUPPORTED_KEYS),
    ]
    if unsupported_keys:
        raise entry.make_error(
            f"Deckhouse's values cannot express {unsupported_keys[0]} for this StorageClass; use "
            "the post-renderer"
        )
    quoted_parameters = {key: QuotedString(value) for key, value in parameters.items()}
    return {"name": storage_class.name, **quoted_parameters}
