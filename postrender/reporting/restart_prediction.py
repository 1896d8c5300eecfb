"""Predicts which workloads restart between two manifests, and gives the reasons."""

from dataclasses import dataclass

from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.stateful_set import get_ordinals
from postrender.kubernetes.workloads import KRUISE
from postrender.render.context import RenderContext
from postrender.render.hashing.baseline import PodTemplate, WorkloadIndex
from postrender.render.hashing.rules import HashRules
from postrender.render.plan import RenderPlan
from postrender.yaml_io.data import format_path
from postrender.yaml_io.fields import Field, Tree
from postrender.yaml_io.structural_diff import iter_changed_keys

RELOADED_REASON = "a sidecar reloads it (see configHash.always)"
IN_PLACE_REASON = "Kruise updates these pods in place, and a new hash alone restarts no container"
_EXTERNAL_CHANGE_REASON = "external content, a configHash rule or the salt changed"
_ON_DELETE_REASON = "with the OnDelete strategy, a pod is updated only when it is deleted"
_KRUISE_POLICY_PATHS = ("type", "rollingUpdate.podUpdatePolicy", "rollingUpdate.rollingUpdateType")


@dataclass
class RestartPrediction:
    """Whether the pods of `workload` restart. If not, the last of `reasons` says why not."""

    workload: Resource
    will_restart: bool
    reasons: list[str]


def predict_restarts(
    plan: RenderPlan, deployed: ManifestStream, desired: ManifestStream, context: RenderContext
) -> list[RestartPrediction]:
    """Predict a restart for each workload that differs between `deployed` and `desired`.

    A workload differs if its pod template does, or config that `plan` hashes in `context`.
    """
    rules = plan.hash_rules
    before, after = (WorkloadIndex(rules, stream, context) for stream in (deployed, desired))
    predictions = (
        predict_restart(rules, workload, before, after)
        for workload in rules.workloads.find_rolling(desired)
    )
    return [prediction for prediction in predictions if prediction and prediction.reasons]


def predict_restart(
    rules: HashRules, workload: Resource, before: WorkloadIndex, after: WorkloadIndex
) -> RestartPrediction | None:
    """Compare `workload` in `before` and `after` under `rules`. Return None if it is new."""
    if not before.find_counterpart(workload):
        return None
    prediction = RestartPrediction(workload, will_restart=False, reasons=[])
    for template in rules.workloads.get_pod_templates(workload):
        old, new = (index.get_pod_template(workload, template) for index in (before, after))
        reasons = _describe_template_changes(rules, template, old, new)
        if reasons and (blocker := _find_rollout_blocker(template, old, new)):
            reasons.append(f"but {blocker}")
        elif reasons:
            prediction.will_restart = True
        elif reloaded := _describe_changes(_get_reloaded_config(old), _get_reloaded_config(new)):
            reasons = [*reloaded, f"but {RELOADED_REASON}"]
        prediction.reasons += reasons
    return prediction


def is_updated_in_place(template: Field) -> bool:
    """Return whether OpenKruise updates the pods of the pod template `template` in place."""
    if not (isinstance(template.tree, Resource) and template.tree.group == KRUISE):
        return False
    strategy = _get_update_strategy(template)
    policies = (strategy.get_dotted_field(path).as_str() for path in _KRUISE_POLICY_PATHS)
    return any(policy.startswith("InPlace") for policy in policies)


def _describe_template_changes(
    rules: HashRules, template: Field, old: PodTemplate, new: PodTemplate
) -> list[str]:
    """Describe the changes of the hashed config, and then those of the other template fields."""
    config_changes = []
    if rules.enabled:
        config_changes = _describe_changes(_get_hashed_config(old), _get_hashed_config(new))
    field_changes = _describe_changes(_get_fields(template, old), _get_fields(template, new))
    if config_changes or old.annotation == new.annotation:
        return config_changes + field_changes
    # The hash differs, although no config in the chart does.
    if not (old.annotation and new.annotation):
        return ["the hash is new" if new.annotation else "the hash is removed", *field_changes]
    return field_changes or [_EXTERNAL_CHANGE_REASON]


def _describe_changes(before: dict[str, object], after: dict[str, object]) -> list[str]:
    return [
        f"{key} {'is new' if key not in before else 'changed' if key in after else 'is removed'}"
        for key in iter_changed_keys(before, after)
    ]


def _get_hashed_config(pod: PodTemplate) -> dict[str, object]:
    entries = pod.inputs.content.items()
    return {f"{kind} {name}, key {key}": value for (kind, _, name, key), value in entries}


def _get_reloaded_config(pod: PodTemplate) -> dict[str, object]:
    return {f"{source.kind} {source.name}": source.content for source in pod.inputs.reloaded}


def _get_fields(template: Field, pod: PodTemplate) -> dict[str, object]:
    """Return the annotations except the hash, the labels and the spec fields of `pod`."""
    normalized = Tree(pod.normalized_template, "")
    annotations = normalized["metadata"]["annotations"].as_dict()
    fields = {f"annotations.{key}": value for key, value in annotations.items()}
    fields |= {"labels": normalized["metadata"]["labels"].value, **normalized["spec"].as_dict()}
    return {f"{format_path(template.path)}: {key}": value for key, value in fields.items() if value}


def _find_rollout_blocker(template: Field, old: PodTemplate, new: PodTemplate) -> str:
    """Return why the change from `old` to `new` restarts no pod, or "" if it restarts one."""
    if (old.annotation, old.normalized_template) == (new.annotation, new.normalized_template):
        return "the pod template is unchanged"
    strategy = _get_update_strategy(template)
    if strategy["type"].as_str() == "OnDelete":
        return _ON_DELETE_REASON
    workload = template.tree
    if isinstance(workload, Resource) and workload.group == "apps":
        if workload["spec"]["paused"].as_bool():
            return "its rollout is paused"
        if strategy["rollingUpdate"]["partition"].as_int() >= (len(get_ordinals(workload)) or 1):
            return "its rollingUpdate.partition excludes every pod"
    old_spec, new_spec = (Tree(pod.normalized_template, "")["spec"].value for pod in (old, new))
    return IN_PLACE_REASON if old_spec == new_spec and is_updated_in_place(template) else ""


def _get_update_strategy(template: Field) -> Field:
    strategy = Field(template.tree, template.path[:-1])["updateStrategy"]
    # In a custom kind from the config's `workloads`, the field may have another type.
    return strategy if isinstance(strategy.value, dict) else Field(Tree(None, ""))
