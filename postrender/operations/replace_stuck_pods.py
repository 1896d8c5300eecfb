"""Replaces the unready pods that an abandoned revision of a StatefulSet has left.

The controller waits for an unready pod before it updates any pod, including that one. A rollback
would therefore never replace the pod that it was meant to repair.
"""

from dataclasses import dataclass, field
from typing import override

from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.kubernetes.views.pod import Pod
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.operations.base import Operation, ReleaseClients, Stage
from postrender.operations.events import EventFilter, StuckPodKept, StuckPodReplaced
from postrender.operations.roll_pods import build_eviction, list_pods
from postrender.operations.waiting import wait_until_done


@dataclass(frozen=True)
class ReplaceStuckPods(Operation):
    """A refusal is only reported, as it must not prevent the rest of a rollback."""

    stateful_set: StatefulSet  # live, when the plan was made
    pods: tuple[Pod, ...]  # likewise
    changes_template: bool  # false if an earlier run has already applied the pod template
    _events: EventFilter = field(default_factory=EventFilter, init=False, compare=False)

    stage = Stage.AFTER_HELM

    @override
    def __str__(self) -> str:
        return f"replace the pods of {self.stateful_set} that are unready and outdated"

    @override
    def poll_during_helm(self, clients: ReleaseClients) -> None:
        """Helm's --wait needs the replacement, once the pod template is rolled back."""
        live = clients.cluster.get(self.stateful_set.ref)
        if live and not (self.changes_template and live.has_pod_template_of(self.stateful_set)):
            self._replace_pods(clients)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        remedy = "check that kube-controller-manager is running"
        wait_until_done(lambda: self._replace_pods(clients), clients.timeout, remedy, clients.emit)

    def _replace_pods(self, clients: ReleaseClients) -> str:
        """Return what must happen first, or an empty string once each stuck pod is handled."""
        if not (live := clients.cluster.get(self.stateful_set.ref)):
            return ""
        if not live.is_generation_observed:
            return f"the controller of {live}"
        awaited = ""
        for pod in reversed(list_pods(live, clients.cluster)):
            if self._is_stuck(pod, live) and not self._try_replace_pod(clients, pod):
                awaited = f"the status of {pod} to stop changing"
        return awaited

    def _is_stuck(self, pod: Pod, live: StatefulSet) -> bool:
        if pod.is_ready or pod.is_terminating or pod.revision == live.update_revision:
            return False
        if pod.revision != live.current_revision:
            return True
        # The controller may create a pod at the current revision again. That one is not replaced.
        index = (live.get_pod_ordinal(pod.name) or 0) - live.ordinals.start
        return index >= live.partition and any(each.uid == pod.uid for each in self.pods)

    def _try_replace_pod(self, clients: ReleaseClients, pod: Pod) -> bool:
        """Return False if `pod` has changed since it was read."""
        result = clients.cluster.write(build_eviction(pod))
        was_ready = any(each.uid == pod.uid and each.is_ready for each in self.pods)
        can_delete = result.reason in (StatusReason.DISRUPTION_BUDGET, StatusReason.FORBIDDEN)
        if can_delete and not was_ready:
            # By default an exhausted PodDisruptionBudget also protects unready pods, which would
            # keep it exhausted. They do not count towards it, and the precondition ensures that
            # this one is still unready.
            preconditions = {"uid": pod.uid, "resourceVersion": pod.resource_version}
            request = WriteRequest("delete", pod.ref, {"preconditions": preconditions})
            result = clients.cluster.write(request)
        if result.ok:
            clients.emit(StuckPodReplaced(pod.ref))
        elif result.reason not in (StatusReason.NOT_FOUND, StatusReason.STALE):
            self._events.emit_once(clients.emit, StuckPodKept(pod.ref, result.message))
        return result.reason is not StatusReason.STALE
