"""Values for the chart aws-ebs-csi-driver."""

import re
from collections.abc import Callable

from postrender.chart_values.placement import ChartWorkload, select_controller_placements
from postrender.config.model import Config
from postrender.drivers.class_spec import StorageClassSpec
from postrender.drivers.ebs import EBS
from postrender.kubernetes import snapshot_class, storage_class
from postrender.kubernetes.generated import GeneratedObject, is_managed
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import RenderContext
from postrender.render.injection import build_snapshot_classes, build_storage_classes
from postrender.render.insertion import insert_objects
from postrender.render.placement import add_node_constraints, add_tolerations
from postrender.render.plan import RenderPlan
from postrender.yaml_io.data import FALSE_WORDS, TRUE_WORDS, Data
from postrender.yaml_io.fields import Field

# The keys of a list entry that the chart's templates move to `metadata`.
_METADATA_KEYS = ("name", "labels", "annotations")
# The fields that the chart's templates add to each list entry.
_STORAGE_CLASS_FIELDS = {
    "apiVersion": f"{storage_class.GROUP}/v1",
    "kind": "StorageClass",
    "provisioner": EBS.provisioner,
}
_SNAPSHOT_CLASS_FIELDS = {
    "apiVersion": f"{snapshot_class.GROUP}/v1",
    "kind": snapshot_class.KIND,
    "driver": EBS.provisioner,
}
_YAML_KEYWORDS = {*TRUE_WORDS, *FALSE_WORDS, "null"}
_YAML_NUMBER = r"[0-9]+(\.[0-9]+)?(e-?[0-9]+)?|0x[0-9a-f]+|0o[0-7]+|0b[01]+"

_LABELS = {
    "app.kubernetes.io/name": "aws-ebs-csi-driver",
    "app.kubernetes.io/component": "csi-driver",
    "app.kubernetes.io/managed-by": "Helm",
}
_CONTROLLER = ChartWorkload("Deployment", "ebs-csi-controller", _LABELS)
_NODE_PLUGIN = ChartWorkload("DaemonSet", "ebs-csi-node", _LABELS)
# A list in the values replaces the chart's default list, so the generated one must repeat it.
_DEFAULT_TOLERATIONS = [
    {"key": "CriticalAddonsOnly", "operator": "Exists"},
    {"effect": "NoExecute", "operator": "Exists", "tolerationSeconds": 300},
]


def fill_ebs_values(values: Field, plan: RenderPlan, context: RenderContext) -> None:
    """Merge the classes and the controller placement of `plan` into `values`."""
    require_ebs_classes(plan)
    _require_string_names(plan.classes)
    class_entries, snapshot_entries = values["storageClasses"], values["volumeSnapshotClasses"]
    _merge_entries(
        class_entries,
        _STORAGE_CLASS_FIELDS,
        lambda stream: build_storage_classes(plan, stream, context),
    )
    if plan.snapshot_classes or snapshot_entries.value:
        _merge_entries(
            snapshot_entries,
            _SNAPSHOT_CLASS_FIELDS,
            lambda stream: build_snapshot_classes(plan, stream, context),
        )
    _set_controller_placement(values["controller"], plan.config)

    chart_default = values["defaultStorageClass"]["enabled"]
    annotations = (entry["annotations"].as_dict() for entry in class_entries.get_items())
    if chart_default.as_bool() and any(map(storage_class.is_default, annotations)):
        raise chart_default.make_error(
            "would create a second default StorageClass; set it to false"
        )


def require_ebs_classes(plan: RenderPlan) -> None:
    """Raise an error unless `plan` is for AWS and all its StorageClasses use the EBS driver."""
    if not plan.classes and not plan.config.providers.aws:
        raise plan.config.make_error("has no `aws` section, which this chart requires")
    for spec in plan.classes:
        if spec.provisioner != EBS.provisioner:
            raise spec.entry.make_error(
                f"StorageClass {spec.name} does not use {EBS.provisioner}, the only provisioner "
                "that this chart supports; list it in storageClasses.exclude, or use the "
                "post-renderer"
            )


def _require_string_names(specs: list[StorageClassSpec]) -> None:
    for spec in specs:
        if spec.name in _YAML_KEYWORDS or re.fullmatch(_YAML_NUMBER, spec.name):
            raise spec.entry.make_error(
                "the chart writes a StorageClass's name without quotes, so Helm would not parse "
                f"{spec.name} as a string; rename the class, or use the post-renderer"
            )


def _merge_entries(
    entries: Field,
    template_fields: dict[str, str],
    build_manifests: Callable[[ManifestStream], list[GeneratedObject]],
) -> None:
    """Replace the managed items of the list `entries`, keeping the others and their order."""
    unmanaged = [
        entry for entry in entries.get_items() if not is_managed(entry["labels"].as_str_dict())
    ]
    # As objects in a stream, the unmanaged entries take part in the selection of the default.
    stream = ManifestStream(b"")
    stream.insert([_convert_to_object(entry, template_fields) for entry in unmanaged])
    manifests = build_manifests(stream)
    _reject_duplicate_names(unmanaged, {manifest.name for manifest in manifests})
    insert_objects(manifests, stream)

    merged = {
        resource.name: _convert_to_entry(resource.data, template_fields)
        for resource in stream.iter_resources()
    }
    existing_names = [entry["name"].as_str() for entry in entries.get_items()]
    retained = [merged.pop(name) for name in existing_names if name in merged]
    entries.set([*retained, *merged.values()])


def _reject_duplicate_names(unmanaged: list[Field], generated_names: set[str]) -> None:
    seen = set()
    for entry in unmanaged:
        name = entry["name"].as_str()
        if name in generated_names:
            raise entry["name"].make_error(f"the config also generates {name}; keep one of them")
        if name in seen:
            raise entry["name"].make_error(f"an earlier entry is also named {name}; keep one")
        seen.add(name)


def _set_controller_placement(controller: Field, config: Config) -> None:
    for placement in select_controller_placements(config, _CONTROLLER, _NODE_PLUGIN):
        if controller["tolerations"].value is None:
            controller["tolerations"].set(_DEFAULT_TOLERATIONS)
        add_tolerations(controller, placement)
        add_node_constraints(controller, placement)


def _convert_to_object(entry: Field, template_fields: dict[str, str]) -> Data:
    fields = entry.as_dict()
    metadata = {key: fields[key] for key in _METADATA_KEYS if key in fields}
    body = {key: value for key, value in fields.items() if key not in _METADATA_KEYS}
    return {**template_fields, "metadata": metadata, **body}


def _convert_to_entry(data: Data, template_fields: dict[str, str]) -> Data:
    body = {key: value for key, value in data.items() if key not in (*template_fields, "metadata")}
    return {**data["metadata"], **body}
