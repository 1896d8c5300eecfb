"""Access to the storage backend in which Helm keeps a release's revisions (`$HELM_DRIVER`)."""

import gzip
import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Protocol, override

from postrender.cluster.interface import Cluster, StatusReason, WriteRequest
from postrender.cluster.status import extract_denial_reason
from postrender.errors import Error
from postrender.helm.executable import find_helm_executable
from postrender.helm.history import RUN_LABEL, History, HistoryEntry, Revision, RevisionStatus
from postrender.helm.release import Release
from postrender.kubernetes.kinds import CONFIG_MAPS, SECRETS
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.system.processes import capture_output, extract_error_message, run_process
from postrender.yaml_io.data import Data

_KIND_BY_DRIVER = {
    **dict.fromkeys(("", "secret", "secrets"), SECRETS),
    **dict.fromkeys(("configmap", "configmaps"), CONFIG_MAPS),
}


class ReleaseStorage(Protocol):
    """The stored revisions of one release."""

    def read_history(self) -> History:
        """Return the metadata of every revision. It is empty if the release does not exist."""

    def read_revision(self, number: int) -> Revision:
        """Return revision `number`, or raise Error if it does not exist."""

    def check_writable(self) -> None:
        """Raise Error if Helm could not store a new revision, which its dry run does not test."""

    def mark_failed(self, number: int) -> None:
        """Set the status of revision `number` to failed. A pending revision blocks upgrades."""

    def set_manifest(self, number: int, manifest: str, *, dry_run: bool = False) -> None:
        """Store `manifest` in revision `number`. With `dry_run`, only validate the write."""


def get_storage_kind(environment: Mapping[str, str]) -> ObjectRef:
    """Return the kind that holds revisions under `environment`, which Helm's user may write."""
    return _KIND_BY_DRIVER.get(environment.get("HELM_DRIVER", ""), SECRETS)


def open_release_storage(
    release: Release, cluster: Cluster, environment: Mapping[str, str]
) -> ReleaseStorage:
    """Return the storage of `release` that `environment` selects: in `cluster`, or external."""
    if environment.get("HELM_DRIVER", "") in _KIND_BY_DRIVER:
        return ClusterStorage(release, cluster, get_storage_kind(environment))
    return ExternalStorage(release, environment)


class ClusterStorage(ReleaseStorage):
    """Revisions in Secrets or ConfigMaps. The API is ten times as fast as starting Helm."""

    def __init__(self, release: Release, cluster: Cluster, kind: ObjectRef) -> None:
        self._release_name = release.name
        self._cluster = cluster
        self._collection = kind.with_namespace(release.namespace)

    @override
    def read_history(self) -> History:
        if not self._release_name:
            return History()
        stored_objects = self._cluster.list_objects(
            self._collection, labels=f"owner=helm,name={self._release_name}", metadata_only=True
        )
        return History(tuple(sorted(map(_parse_entry, stored_objects))))

    @override
    def read_revision(self, number: int) -> Revision:
        return Revision.from_record(_decode_record(self._get_stored_object(number)))

    @override
    def check_writable(self) -> None:
        metadata = {"name": "storagegen.write-check", "namespace": self._collection.namespace}
        body = {"apiVersion": "v1", "kind": self._collection.kind, "metadata": metadata}
        result = self._cluster.write(WriteRequest("create", self._collection, body), dry_run=True)
        if result.is_over_quota:
            remedy = "raise the quota to allow for both the revision and the release lock"
        elif result.reason is StatusReason.FORBIDDEN:
            remedy = f"deploy as a user who may create {self._collection.kind}s"
        else:
            return  # an admission policy that rejects this placeholder may accept the real record
        reason = extract_denial_reason(result)
        raise Error(f"Helm couldn't store the new revision ({reason}); {remedy}")

    @override
    def mark_failed(self, number: int) -> None:
        stored = self._get_stored_object(number)
        record = _decode_record(stored)
        status = RevisionStatus.FAILED.value
        record["info"] |= {"status": status, "description": "storagegen: the run was interrupted"}
        stored["metadata"]["labels"]["status"].set(status)
        self._write_record(stored, record, dry_run=False)

    @override
    def set_manifest(self, number: int, manifest: str, *, dry_run: bool = False) -> None:
        stored = self._get_stored_object(number)
        self._write_record(stored, _decode_record(stored) | {"manifest": manifest}, dry_run=dry_run)

    def _get_stored_object(self, number: int) -> ApiObject:
        ref = self._collection.with_name(f"sh.helm.release.v1.{self._release_name}.v{number}")
        if not (stored := self._cluster.get(ref)):
            raise Error(
                f"release {self._release_name} has no revision {number}; see `helm history`"
            )
        return stored

    def _write_record(self, stored: ApiObject, record: Data, *, dry_run: bool) -> None:
        _encode_record(stored, record)
        request = WriteRequest("update", stored.ref, stored.data)
        result = self._cluster.write(request, dry_run=dry_run)
        result.raise_for_status(f"update revision {record['version']}")


def _parse_entry(stored: ApiObject) -> HistoryEntry:
    labels = stored.labels
    return HistoryEntry(
        int(labels["version"]),
        RevisionStatus(labels["status"]),
        labels.get(RUN_LABEL, ""),
        stored.uid,
        stored["metadata"]["creationTimestamp"].as_str(),
    )


def _decode_record(stored: ApiObject) -> Data:
    """Return the record in `stored`: gzipped JSON in base64, which a Secret encodes again."""
    payload = b64decode(stored["data"]["release"].as_str())
    if stored.ref.has_kind(SECRETS):
        payload = b64decode(payload)
    return json.loads(gzip.decompress(payload))


def _encode_record(stored: ApiObject, record: Data) -> None:
    """Replace the record in `stored` with `record`."""
    payload = b64encode(gzip.compress(json.dumps(record).encode()))
    if stored.ref.has_kind(SECRETS):
        payload = b64encode(payload)
    stored["data"]["release"].set(payload.decode())


class ExternalStorage(ReleaseStorage):
    """Revisions outside the cluster, such as in SQL. They are read through Helm, and read-only."""

    def __init__(self, release: Release, environment: Mapping[str, str]) -> None:
        self._release_name = release.name
        self._executable = find_helm_executable()
        self._environment = environment

    @override
    def read_history(self) -> History:
        if not self._release_name:
            return History()
        result = run_process(*self._build_command("history"), environment=self._environment)
        if result.returncode:
            helm_error = extract_error_message(result.stderr)
            if "not found" in helm_error:  # Helm has no exit code for a missing release
                return History()
            raise Error(f"`helm history` failed: {helm_error}")
        rows = json.loads(result.stdout)
        return History(
            tuple(HistoryEntry(row["revision"], RevisionStatus(row["status"])) for row in rows)
        )

    @override
    def read_revision(self, number: int) -> Revision:
        command = self._build_command("status", f"--revision={number}")
        output = capture_output(*command, environment=self._environment)
        return Revision.from_record(json.loads(output))

    @override
    def check_writable(self) -> None:
        pass  # only Helm can connect to the backend

    @override
    def mark_failed(self, number: int) -> None:
        raise Error(f"revision {number} is still pending; run `helm rollback {self._release_name}`")

    @override
    def set_manifest(self, number: int, manifest: str, *, dry_run: bool = False) -> None:
        raise Error(f"cannot amend revision {number}: HELM_DRIVER stores it outside the cluster")

    def _build_command(self, *arguments: str) -> list[str]:
        return [self._executable, *arguments, "--output=json", "--", self._release_name]
