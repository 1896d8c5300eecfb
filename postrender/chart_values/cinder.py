"""Values for the chart openstack-cinder-csi."""

from copy import copy

from postrender.chart_values.placement import ChartWorkload, select_controller_placements
from postrender.config.model import Config
from postrender.config.sections.openstack import OpenStackSection
from postrender.config.sections.placement import CONTROL_PLANE
from postrender.kubernetes.generated import is_managed
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import RenderContext
from postrender.render.generators.cloud_config import FILE_NAME, CloudConfig
from postrender.render.injection import build_snapshot_classes, build_storage_classes
from postrender.render.insertion import insert_objects
from postrender.render.placement import add_node_constraints, add_tolerations, remove_pin
from postrender.render.plan import RenderPlan
from postrender.yaml_io.data import QuotedString
from postrender.yaml_io.fields import Field

_CHART = "openstack-cinder-csi"
_LABELS = {"app": _CHART, "heritage": "Helm"}
_CONTROLLER = ChartWorkload(
    "Deployment", f"{_CHART}-controllerplugin", _LABELS | {"component": "controllerplugin"}
)
_NODE_PLUGIN = ChartWorkload(
    "DaemonSet", f"{_CHART}-nodeplugin", _LABELS | {"component": "nodeplugin"}
)


def fill_cinder_values(values: Field, plan: RenderPlan, context: RenderContext) -> None:
    """Merge the cloud.conf, controller placement and classes of `plan` into `values`."""
    providers = plan.config.providers
    if not (section := providers.openstack):
        raise plan.config.make_error("has no `openstack` section, which this chart requires")
    if section.cloud_config:
        cloud_config = CloudConfig(section.cloud_config, providers)
        _set_config_hash(values["commonAnnotations"], cloud_config, plan, context)
        _set_secret(values["secret"], cloud_config, context)
    elif (secret_data := values["secret"]["data"])[FILE_NAME].as_str():
        message = (
            f"{values.tree.locate(secret_data.path)}: still contains a cloud.conf, which the "
            "config does not define; remove it if it is unused"
        )
        context.add_diagnostic(None, message, is_warning=True)
    _set_controller_placement(values["csi"]["plugin"]["controllerPlugin"], section, plan.config)
    _set_classes(values["storageClass"], plan, context)


def _set_config_hash(
    annotations: Field, cloud_config: CloudConfig, plan: RenderPlan, context: RenderContext
) -> None:
    config_hash = plan.transforms.config_hash
    if config_hash.enabled:
        digest = config_hash.hash_source(cloud_config.secret, context)
        annotations[config_hash.annotation].set(QuotedString(digest))
    else:
        annotations.discard(config_hash.annotation)


def _set_secret(secret: Field, cloud_config: CloudConfig, context: RenderContext) -> None:
    if secret["create"].as_bool() and not cloud_config.creates_secret:
        _check_secret_deletion(secret, cloud_config, context)
    secret.update(
        {
            "enabled": True,
            "hostMount": False,
            "create": cloud_config.creates_secret,
            "name": cloud_config.secret.name,
            "filename": FILE_NAME,
        }
    )
    if cloud_config.creates_secret:
        secret["data"][FILE_NAME].set(cloud_config.text)
    elif list(secret["data"].as_dict()) == [FILE_NAME]:
        secret.discard("data")
    else:
        secret["data"].discard(FILE_NAME)


def _check_secret_deletion(
    secret: Field, cloud_config: CloudConfig, context: RenderContext
) -> None:
    """Allow `secret.create` to become false only if the config can regenerate the Secret's data."""
    if secret["data"].as_str_dict() != {FILE_NAME: cloud_config.text}:
        raise secret["create"].make_error(
            "is true, but openstack.cloudConfig.create is not; disabling it deletes the Secret, "
            "so change one of them manually, and run this command again"
        )
    message = (
        f"the next upgrade with these values deletes Secret {cloud_config.secret.name}, as "
        "cloudConfig.create is false; create the Secret another way, or the driver cannot start"
    )
    context.add_diagnostic(None, message, is_warning=True)


def _set_controller_placement(controller: Field, section: OpenStackSection, config: Config) -> None:
    rule_placements = select_controller_placements(config, _CONTROLLER, _NODE_PLUGIN)
    section_placement = copy(section.controller)
    has_node_selector = any(placement.node_selector for placement in rule_placements)
    if not (section_placement.is_node_choice_explicit or has_node_selector):
        section_placement.pin = True  # so that the worker nodes can scale to zero
    placements = [section_placement, *rule_placements]

    # Remove the control-plane constraints that an earlier config may have written to this file.
    if not any(CONTROL_PLANE in placement.node_selector for placement in placements):
        controller["nodeSelector"].discard(CONTROL_PLANE)
    if not any(placement.pin for placement in placements):
        remove_pin(controller)
    for placement in placements:
        add_node_constraints(controller, placement)
        add_tolerations(controller, placement)


def _set_classes(class_values: Field, plan: RenderPlan, context: RenderContext) -> None:
    """Disable the chart's own classes, and replace the managed objects in its `custom` manifest."""
    class_values["enabled"].set(False)
    custom = class_values["custom"]
    stream = ManifestStream(custom.as_str().encode(), custom.tree.locate(custom.path))
    stream.drop(lambda resource: is_managed(resource.labels))
    manifests = build_storage_classes(plan, stream, context)
    manifests += build_snapshot_classes(plan, stream, context)
    insert_objects(manifests, stream)
    custom.set(b"".join(stream.serialize()).decode())
