"""Restarts the pods of a StatefulSet that lack the volume of an added claim template.

The controller tries to add the volume to the lowest such pod, is refused, and stops there. It
therefore never starts the rollout that a new pod template requires, and creates no pod with a
higher ordinal. So the pods must restart in ascending order, even if a higher one is unready.
"""

import time
from dataclasses import dataclass, field
from typing import NamedTuple, override

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import Cluster, StatusReason, WriteRequest
from postrender.errors import Error
from postrender.kubernetes.kinds import PODS
from postrender.kubernetes.views.pod import Pod
from postrender.kubernetes.views.stateful_set import StatefulSet
from postrender.operations.base import Operation, ReleaseClients, Stage
from postrender.operations.events import EventFilter, PodEvicted, PodRestartBlocked
from postrender.operations.waiting import wait_until_done


def list_pods(stateful_set: StatefulSet, cluster: Cluster | CachedClusterReader) -> list[Pod]:
    """List the pods of `stateful_set` in `cluster`, by ascending ordinal."""
    collection = PODS.with_namespace(stateful_set.namespace)
    by_ordinal = {
        ordinal: pod
        for pod in cluster.list_objects(collection, labels=stateful_set.label_selector)
        if (ordinal := stateful_set.get_pod_ordinal(pod.name)) is not None
    }
    return [by_ordinal[ordinal] for ordinal in sorted(by_ordinal)]


def is_missing_pvc(pod: Pod, stateful_set: StatefulSet) -> bool:
    """Return whether `pod` lacks the PVC of one of the claim templates of `stateful_set`."""
    return not {f"{name}-{pod.name}" for name in stateful_set.claim_templates} <= pod.pvc_names


def build_eviction(pod: Pod) -> WriteRequest:
    """Return the request that evicts `pod`, and never a successor with the same name."""
    return WriteRequest("evict", pod.ref, {"preconditions": {"uid": pod.uid}})


class _Delay(NamedTuple):
    awaited: str
    is_blocker: bool = False  # no part of a normal rollout, so the user may have to act


@dataclass(frozen=True)
class RollPods(Operation):
    stateful_set: StatefulSet  # live, when the plan was made
    pods: tuple[Pod, ...]  # likewise
    changes_template: bool  # false if an earlier run has already applied the pod template
    _events: EventFilter = field(default_factory=EventFilter, init=False, compare=False)

    stage = Stage.AFTER_HELM

    @override
    def __str__(self) -> str:
        return f"restart the pods of {self.stateful_set} one at a time, as its controller will not"

    @override
    def validate(self, clients: ReleaseClients) -> None:
        pod = self.pods[0]
        result = clients.cluster.write(build_eviction(pod), dry_run=True)
        if result.reason is StatusReason.FORBIDDEN:
            remedy = "deploy as a user who may create pods/eviction"
            raise Error(f"cannot evict {pod}: {result.message}; {remedy}")
        accepted = (StatusReason.NOT_FOUND, StatusReason.STALE, StatusReason.DISRUPTION_BUDGET)
        result.raise_for_status(f"evict {pod}", *accepted)

    @override
    def poll_during_helm(self, clients: ReleaseClients) -> None:
        """Helm's --wait needs the rollout, which can start once the pod template is updated."""
        live = clients.cluster.get(self.stateful_set.ref)
        if live and not (self.changes_template and live.has_pod_template_of(self.stateful_set)):
            self._restart_next_pod(clients)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        remedy = "run the command again to continue"
        wait_until_done(
            lambda: self._restart_next_pod(clients), clients.timeout, remedy, clients.emit
        )

    def _restart_next_pod(self, clients: ReleaseClients) -> str:
        """Return what the rollout is waiting for, or an empty string once it is complete."""
        if not (live := clients.cluster.get(self.stateful_set.ref)):
            return ""
        if not live.is_generation_observed:
            return f"the controller of {live}"
        pods = list_pods(live, clients.cluster)
        if not (outdated := next((pod for pod in pods if is_missing_pvc(pod, live)), None)):
            return ""
        delay = self._find_delay(live, pods, outdated) or _evict_pod(clients, outdated)
        if delay.is_blocker:
            self._events.emit_once(clients.emit, PodRestartBlocked(outdated.ref, delay.awaited))
        return delay.awaited

    def _find_delay(self, live: StatefulSet, pods: list[Pod], outdated: Pod) -> _Delay | None:
        """Return what must happen before `outdated`, one of `pods`, may be evicted."""
        if terminating := next((pod for pod in pods if pod.is_terminating), None):
            return _Delay(f"pod {terminating.name} to stop")
        pods_by_name = {pod.name: pod for pod in pods}
        initial_names = {pod.name for pod in self.pods}
        outdated_ordinal = live.get_pod_ordinal(outdated.name) or 0
        for ordinal in live.ordinals:
            name, is_higher = f"{live.name}-{ordinal}", ordinal > outdated_ordinal
            pod = pods_by_name.get(name)
            if pod is outdated or (is_higher and not pod and name not in initial_names):
                continue  # the pods of a scale-up cannot be created before this eviction
            if is_higher and not outdated.is_ready:
                break  # the eviction reduces no availability
            if not (pod and pod.is_ready):
                return _Delay(f"pod {name} to be ready", is_blocker=is_higher)
            if not pod.is_available(live.min_ready_seconds, time.time()):
                return _Delay(f"pod {name} to stay ready for {live.min_ready_seconds}s")
        return None


def _evict_pod(clients: ReleaseClients, pod: Pod) -> _Delay:
    result = clients.cluster.write(build_eviction(pod))
    if result.reason is StatusReason.DISRUPTION_BUDGET:
        return _Delay(f"a PodDisruptionBudget ({result.message})", is_blocker=True)
    result.raise_for_status(f"evict {pod}", StatusReason.NOT_FOUND, StatusReason.STALE)
    if result.ok:
        clients.emit(PodEvicted(pod.ref))
    return _Delay(f"pod {pod.name} to stop")
