"""Builds a PreflightContext on the fake cluster."""

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.helm.command import HelmCommand
from postrender.helm.history import Revision
from postrender.helm.release import Release
from postrender.kubernetes.kinds import parse_object
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.preflight.action import Mode
from postrender.preflight.context import DesiredManifest, PreflightRequest, StoredRevisions
from postrender.preflight.registry import run_checks
from tests.support.fake_cluster import FakeCluster
from tests.support.objects import build_plan, dump_yaml, make_pvc

RELEASE = Release("apps", "web")
OTHER_RELEASE = Release("apps", "other")
MANAGED = {"labels": {"storagegen/managed": "true"}}


class Scenario:
    """A fake cluster and the revisions of RELEASE, against which a manifest is checked."""

    def __init__(self):
        self.cluster = FakeCluster()
        self.revisions = []

    def add_live(self, *objects, owner=None):
        """Store `objects` in the cluster, with the ownership metadata of the release `owner`."""
        for data in objects:
            if self.cluster.get_api_resources(data["apiVersion"])[data["kind"]].is_namespaced:
                metadata = {"namespace": RELEASE.namespace} | data["metadata"]
            else:
                metadata = data["metadata"]
            live = parse_object(data | {"metadata": metadata})
            if owner:
                owner.add_ownership_metadata(live)
            self.cluster.objects[live.ref] = live

    def deploy(self, *objects):
        """Store `objects` in the cluster, and as the next revision of RELEASE."""
        self.add_live(*objects, owner=RELEASE)
        self.store_revision(*objects)

    def store_revision(self, *objects):
        """Store `objects` as the next revision of RELEASE."""
        record = {"version": len(self.revisions) + 1, "info": {}, "manifest": dump_yaml(*objects)}
        self.revisions.append(Revision.from_record(record))

    def create_context(
        self,
        *objects,
        config="{}",
        flags=(),
        mode=Mode.DEPLOY,
        release=RELEASE,
        recreates=(),
        is_helm_3=True,
        rollback_to=None,
    ):
        """Return the context that deploys `objects`, or rolls back to revision `rollback_to`."""
        target = self.revisions[rollback_to - 1] if rollback_to else None
        base = self.revisions[-1] if self.revisions else None
        stream = target.copy_stream() if target else ManifestStream(dump_yaml(*objects).encode())
        request = PreflightRequest(
            HelmCommand.parse("rollback" if target else "upgrade", list(flags)),
            mode,
            release,
            build_plan(config),
            CachedClusterReader(self.cluster),
            is_helm_3,
            frozenset(recreates),
        )
        return request.create_context(DesiredManifest(stream), StoredRevisions(base, base, target))

    def run_check(self, check_name, *objects, **options):
        """Return the findings of `check_name`. The other arguments are for `create_context`."""
        report = run_checks(self.create_context(*objects, **options))
        assert "write" not in self.cluster.calls
        return [finding for name, finding in report.findings if name == check_name]


def make_bound_pvc(name, class_name="standard", **spec):
    """Return the PVC `name` of the StorageClass `class_name`, in the phase Bound."""
    return make_pvc(name, class_name, **spec) | {"status": {"phase": "Bound"}}


def summarize_findings(findings):
    """Return the severity, the subject and the operation types of each of `findings`."""
    return [
        (finding.severity, finding.subject, *map(type, finding.operations)) for finding in findings
    ]


def assert_contains(text, *values):
    """Assert that each of `values` occurs in `text`."""
    assert [value for value in values if value not in text] == [], text
