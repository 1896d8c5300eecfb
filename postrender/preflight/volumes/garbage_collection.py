"""Which deletions of a plan take an object with them, as Kubernetes' controllers decide it."""

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import ForbiddenError
from postrender.kubernetes.kinds import CRDS, NAMESPACES, PODS
from postrender.kubernetes.objects import ApiObject, ObjectIdentity, ObjectRef, OwnerReference
from postrender.preflight.volumes.changes import Deletion, PlannedChanges


class GarbageCollector:
    """Follows the deletions in `changes` through Namespaces, CRDs and owner references."""

    def __init__(self, changes: PlannedChanges, reader: CachedClusterReader) -> None:
        self._reader = reader
        self._reaches_all_namespaces = changes.reaches_all_namespaces
        self._predicted = {each.predicted.ref.identity: each.predicted for each in changes.updates}
        self._deletions: dict[ObjectIdentity, list[Deletion]] = {}
        self._crd_deletions: dict[tuple[str, str], list[Deletion]] = {}
        for deletion in changes.deletions:
            self._deletions.setdefault(deletion.live.ref.identity, []).append(deletion)
            if deletion.live.ref.has_kind(CRDS):
                spec = deletion.live["spec"]
                group_kind = spec["group"].as_str(), spec["names"]["kind"].as_str()
                self._crd_deletions.setdefault(group_kind, []).append(deletion)
        self._owner_deletions: dict[ObjectIdentity, list[Deletion]] = {}

    def find_own_deletions(self, live: ApiObject) -> list[Deletion]:
        """Return the deletions of `live` itself, of its Namespace and of its CRD."""
        ref = live.ref
        return [
            *self._deletions.get(ref.identity, ()),
            *self._deletions.get(NAMESPACES.with_name(ref.namespace).identity, ()),
            *self._crd_deletions.get((ref.group, ref.kind), ()),
        ]

    def find_owner_deletions(self, live: ApiObject) -> list[Deletion]:
        """Return the deletions after which `live` has no owner left, and is collected."""
        identity = live.ref.identity
        if self._deletions and identity not in self._owner_deletions:
            self._owner_deletions[identity] = []  # owner references may form a cycle
            outcomes = self._list_owner_outcomes(self._predicted.get(identity, live))
            if None not in outcomes:
                self._owner_deletions[identity] = [*each for each in outcomes if each]
        return self._owner_deletions.get(identity, [])

    def find_namespace_owner_deletions(self, live: ApiObject) -> list[Deletion]:
        """Return the deletions after which the Namespace of `live` is collected."""
        if not self._reaches_all_namespaces:
            return []
        ref = NAMESPACES.with_name(live.namespace)
        try:
            namespace = self._reader.get(ref)
        except ForbiddenError:
            return self._list_possible_owners(ref)
        return self.find_owner_deletions(namespace) if namespace else []

    def has_only_missing_owners(self, live: ApiObject) -> bool:
        """Return whether the plan gives `live` owner references to objects that do not exist."""
        predicted = self._predicted.get(live.ref.identity, live)
        if not predicted.owner_references or predicted.owner_references == live.owner_references:
            return False
        return all(outcome == [] for outcome in self._list_owner_outcomes(predicted))

    def _list_owner_outcomes(self, dependent: ApiObject) -> list[list[Deletion] | None]:
        return [
            self._find_deletions_of_owner(dependent, owner) for owner in dependent.owner_references
        ]

    def _find_deletions_of_owner(
        self, dependent: ApiObject, owner: OwnerReference
    ) -> list[Deletion] | None:
        """Return what deletes `owner`: None if it stays, and nothing if it is already gone."""
        resource = self._reader.get_api_resources(owner.ref.api_version).get(owner.ref.kind)
        if not resource or owner.ref.has_kind(PODS):  # a pod's own PVC is an ephemeral volume
            return None
        ref = owner.ref.with_namespace(dependent.namespace if resource.is_namespaced else "")
        if planned := self._deletions.get(ref.identity):
            live: ApiObject | None = planned[0].live
        else:
            try:
                live = self._reader.get(ref)
            except ForbiddenError:
                return self._list_possible_owners(ref) or None
        if not live or live.uid not in ("", owner.uid):
            return []
        # A Namespace or a CRD deletes its objects with their dependents, whatever its own policy.
        own = self.find_own_deletions(live)
        deletions = [each for each in own if each.cascades or not each.live.ref.has_kind(ref)]
        return [*deletions, *self.find_owner_deletions(live)] or None

    def _list_possible_owners(self, unreadable: ObjectRef) -> list[Deletion]:
        """Return the deletions of operators' resources that may own the object `unreadable`.

        A custom resource is assumed to have owners only under its own API domain.
        """
        domain = _get_domain(unreadable) if unreadable.is_custom_resource else None
        return [
            deletion
            for deletions in self._deletions.values()
            for deletion in deletions
            if deletion.cascades
            and deletion.live.ref.is_custom_resource
            and deletion.live.namespace in ("", unreadable.namespace)
            and domain in (None, _get_domain(deletion.live.ref))
        ]


def _get_domain(ref: ObjectRef) -> list[str]:
    return ref.group.split(".")[-2:]
