"""Reads from the status of a workload whether its rollout is complete."""

from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.views.stateful_set import StatefulSet


def is_rollout_pending(workload: ApiObject) -> bool:
    """Return whether the controller of `workload` has yet to replace a pod, or to see it ready.

    Pods that the workload's strategy leaves to the user do not count.
    """
    if workload.ref.group != "apps":
        return _is_custom_resource_pending(workload)
    if not workload.is_generation_observed:
        return True
    spec, status = workload["spec"], workload["status"]
    if spec["paused"].as_bool() or spec["updateStrategy"]["type"].as_str() == "OnDelete":
        return False
    if workload.ref.kind == "DaemonSet":
        counts = (status[key].as_int() for key in ("updatedNumberScheduled", "numberAvailable"))
        return min(counts) < status["desiredNumberScheduled"].as_int()
    replica_count = spec["replicas"].as_int(1)
    partition = workload.partition if isinstance(workload, StatefulSet) else 0
    return (
        status["replicas"].as_int() != replica_count
        or status["updatedReplicas"].as_int() < replica_count - partition
        or status["availableReplicas"].as_int() < replica_count
    )


def _is_custom_resource_pending(workload: ApiObject) -> bool:
    """Only `observedGeneration` and the condition `Ready` mean the same for every controller."""
    # Argo Rollouts stores the generation as a string, and its old versions store a hash.
    has_generation = workload["status"]["observedGeneration"].as_str().isdecimal()
    if has_generation and not workload.is_generation_observed:
        return True
    return "Ready" in workload.conditions and not workload.has_condition("Ready")
