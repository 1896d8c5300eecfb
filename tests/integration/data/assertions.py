"""Assertions about PVCs and about `data-loss` findings."""

import re

from tests.integration.data.manifests import SIZE
from tests.support.findings import assert_finding, parse_findings
from tests.support.process import wait_until
from tests.support.simulated_node import start_pods

PVCS = "persistentvolumeclaims"


def get_pvc_uids(release, namespace=None):
    """Return the UID of each PVC in `namespace`, by name. The default is that of `release`."""
    pvcs = release.cluster.list_objects(PVCS, namespace or release.namespace)
    return {name: pvc["metadata"]["uid"] for name, pvc in pvcs.items()}


def get_uid(release, kind, name):
    """Return the UID of the object `name` of `kind`, or None if it does not exist."""
    live = release.get(kind, name)
    return live and live["metadata"]["uid"]


def assert_pvcs_kept(release, expected_uids, namespace=None):
    """Assert that the PVCs of `expected_uids` exist, and that no controller will delete them.

    The garbage collector is asynchronous, so a PVC whose owner is gone counts as deleted.
    """
    assert expected_uids
    namespace = namespace or release.namespace
    start_pods(release.cluster, namespace)  # It waits for the StatefulSet controller.
    assert release.cluster.call_api("GET", "namespaces", namespace)["status"]["phase"] == "Active"
    pvcs = release.cluster.list_objects(PVCS, namespace)
    for name, expected_uid in expected_uids.items():
        assert name in pvcs, f"PVC {name} was deleted"
        metadata = pvcs[name]["metadata"]
        assert (metadata["uid"], metadata.get("deletionTimestamp")) == (expected_uid, None)
        for reference in metadata.get("ownerReferences", []):
            owner = release.cluster.get(reference["kind"], reference["name"], "-n", namespace)
            assert owner, f"the owner {reference} of PVC {name} was deleted"
            assert owner["metadata"]["uid"] == reference["uid"]
            assert "deletionTimestamp" not in owner["metadata"]


def wait_for_pvcs(release, expected_uids):
    """Wait until the garbage collector has left only the PVCs of `expected_uids`."""
    wait_until(lambda: get_pvc_uids(release) == expected_uids, seconds=30)


def assert_pvc_loss(stderr, name, *last_user, size=SIZE, severity="error"):
    """Return the `data-loss` finding about the PVC `name`, or fail.

    It must state `size`, the kind and name in `last_user`, and, for an error, the `--allow` flag.
    """
    __tracebackhide__ = True
    values = [size, *([last_user] if last_user else [])]
    if severity == "error":
        values.append(f"--allow data-loss=PersistentVolumeClaim/{name}")
    subject = f"PersistentVolumeClaim {name}"
    return assert_finding(stderr, "data-loss", subject, *values, severity=severity)


def list_loss_subjects(stderr, severity="error"):
    """Return the sorted `KIND NAME` of each `data-loss` finding of `severity` in `stderr`."""
    findings = parse_findings(stderr, "data-loss", severity)
    return sorted(re.sub(r"\S+/", "", finding.subject) for finding in findings)


def extract_allow_flags(stderr):
    """Return each `--allow CHECK=KIND/NAME` that `stderr` prints, as command-line arguments."""
    flags = re.findall(r"--allow [\w-]+=\w+/[\w./-]*\w", stderr)
    assert flags, stderr
    return [*flag.split() for flag in dict.fromkeys(flags)]
