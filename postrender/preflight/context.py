"""The input of every check: the desired objects, the deployed ones, and the cluster."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.helm.apply_strategy import ApplyStrategy
from postrender.helm.command import HelmCommand
from postrender.helm.history import Revision
from postrender.helm.hooks import is_triggered_by
from postrender.helm.release import Release
from postrender.helm.version import HelmVersion
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.operations.base import Operation
from postrender.preflight.action import ActionKind, Mode, ReleaseAction
from postrender.preflight.dry_run import Comparison, ObjectChange, compare_objects
from postrender.preflight.findings import Finding, Severity, Subject, make_finding
from postrender.preflight.object_names import is_named_by
from postrender.preflight.volumes.baseline import Baseline
from postrender.render.plan import RenderPlan
from postrender.system.concurrency import SingleFlightCache
from postrender.yaml_io.data import FieldPath


def _create_empty_stream() -> ManifestStream:
    return ManifestStream(b"")


@dataclass(frozen=True)
class DesiredManifest:
    """Everything that Helm will apply. The two loaders may start Helm, so they run on demand."""

    stream: ManifestStream  # after rendering
    load_hidden_hooks: Callable[[], ManifestStream] = _create_empty_stream  # not in `stream`
    load_chart_crds: Callable[[], ManifestStream] = _create_empty_stream  # installed first
    deferred_kinds: frozenset[str] = frozenset()  # applied in a second phase


@dataclass(frozen=True)
class StoredRevisions:
    """The revisions of the release that an action depends on."""

    base: Revision | None = None  # the one with which Helm compares the desired manifest
    latest: Revision | None = None  # differs from `base` after a failure
    rollback_target: Revision | None = None
    base_unknown: Finding | None = None  # why a base may exist although none was read


@dataclass(frozen=True)
class PreflightContext:
    """A proposed action on a release. It can read the cluster, and cannot change it."""

    action: ReleaseAction
    release: Release
    desired: DesiredManifest
    revisions: StoredRevisions
    render_plan: RenderPlan
    reader: CachedClusterReader
    keeps_data: bool  # whether to plan around the deletion of a PVC, instead of refusing
    baseline: Baseline | None  # in the plan that follows a failure
    load_helm_version: Callable[[], HelmVersion | None]
    _comparison: SingleFlightCache[None, Comparison] = field(default_factory=SingleFlightCache)

    @property
    def knows_release(self) -> bool:
        """False only under `check` with no release name. A generated name owns no live object."""
        return self.action.runs_operations or bool(self.release.name)

    @property
    def comparison(self) -> Comparison:
        """The dry-run result of each desired object. The server is asked once for all checks."""

        def compare_manifests() -> Comparison:
            desired = list(filter(self._is_in_release, self.desired.stream.iter_resources()))
            base = self.revisions.base
            deployed = list(base.stream.iter_resources()) if base else []
            return compare_objects(
                desired, deployed, self.reader, self.release, self.action.strategy
            )

        return self._comparison.get_or_compute(None, compare_manifests)

    def get_changes[View: ApiObject](self, collection: ObjectRef[View]) -> list[ObjectChange[View]]:
        """Return the changes to the desired objects of `collection`'s kind."""
        changes = [c for c in self.comparison.changes if c.desired.ref.has_kind(collection)]
        return cast("list[ObjectChange[View]]", changes)

    def get_removed[View: ApiObject](self, collection: ObjectRef[View]) -> list[ObjectRef[View]]:
        """Return the objects of `collection`'s kind that leave the release."""
        removed = [ref for ref in self.comparison.removed if ref.has_kind(collection)]
        return cast("list[ObjectRef[View]]", removed)

    def get_all_hooks(self) -> list[Resource]:
        """Return the chart's hooks, whichever events they are for."""
        streams = (self.desired.stream, self.desired.load_hidden_hooks())
        return [hook for stream in streams for hook in stream.iter_resources() if hook.is_hook]

    def get_hooks(self) -> list[Resource]:
        """Return the hooks that this action will run."""
        return list(filter(self.is_applied, self.get_all_hooks()))

    def is_applied(self, resource: Resource) -> bool:
        """Return False if `resource` is a hook that this action will not run, such as a test."""
        return not resource.is_hook or (
            self.action.runs_hooks and is_triggered_by(resource, self.action.hook_verb)
        )

    def is_unchanged(self, resource: Resource, path: FieldPath) -> bool:
        """Return whether `resource` is live, and its field at `path` is as deployed."""
        return any(
            change.deployed.root.get_field(path).value == change.desired.root.get_field(path).value
            for change in self.comparison.changes
            if change.resource is resource and change.deployed and change.live
        )

    def get_recreate_flags(self, desired: ApiObject) -> set[str]:
        """Return the values of --recreate that name `desired`, with its kind as for kubectl."""
        recreates = self.action.recreates
        return {flag for flag in recreates if is_named_by(desired.ref, flag, self.reader)}

    def make_repair_finding(
        self, subject: Subject, problem: str, *operations: Operation
    ) -> Finding:
        """Report a `problem` of `subject` that fails plain Helm and that `operations` resolve."""
        if self.action.runs_operations:
            return make_finding(Severity.NOTE, subject, problem, operations=operations)
        remedy = "`helm upgrade` would fail halfway; deploy with `helm storagegen upgrade`"
        return make_finding(
            Severity.ERROR, subject, problem, f"{remedy}, which will {operations[0]}"
        )

    def _is_in_release(self, resource: Resource) -> bool:
        source = resource.document.source
        is_in_crds = "/crds/" in source and "/templates/" not in source
        return not (resource.is_hook or is_in_crds or resource.kind in self.desired.deferred_kinds)


@dataclass(frozen=True)
class PreflightRequest:
    """What a command knows before it has rendered or read anything."""

    command: HelmCommand
    mode: Mode
    release: Release
    render_plan: RenderPlan
    reader: CachedClusterReader
    is_helm_3: bool
    recreates: frozenset[str] = frozenset()
    keeps_data: bool = False
    baseline: Baseline | None = None
    load_helm_version: Callable[[], HelmVersion | None] = lambda: None  # unknown to `check`

    def create_context(
        self, desired: DesiredManifest, revisions: StoredRevisions
    ) -> PreflightContext:
        """Return the context for applying `desired` to the release that has `revisions`."""
        action = self.resolve_action(revisions)
        return PreflightContext(
            action,
            self.release,
            desired,
            revisions,
            self.render_plan,
            self.reader,
            self.keeps_data,
            self.baseline,
            self.load_helm_version,
        )

    def resolve_action(self, revisions: StoredRevisions) -> ReleaseAction:
        """Return the action, and the apply strategy, that Helm selects for `revisions`."""
        base = revisions.base
        if self.command.verb == "uninstall":
            kind, precedent = ActionKind.UNINSTALL, base
        elif revisions.rollback_target:
            kind, precedent = ActionKind.ROLLBACK, revisions.rollback_target
        elif base:
            kind, precedent = ActionKind.UPGRADE, revisions.latest or base
        else:
            kind, precedent = ActionKind.INSTALL, None
        strategy = ApplyStrategy.from_command(
            self.command,
            is_helm_3=self.is_helm_3,
            was_server_side=precedent.server_side if precedent else None,
            base_server_side=bool(base and base.server_side),
        )
        return ReleaseAction(kind, self.mode, self.command, strategy, self.recreates)
