"""Encodes a journal for the release lock, and moves out of it what does not belong there.

An operation goes into objects of its own if the lock has no room for it, or if it holds a Secret's
data and the lock is a ConfigMap. These parts are written once, and the lock owns them, so
Kubernetes deletes them with it. An undo therefore only ever shrinks the lock.
"""

import gzip
import itertools
import json
from base64 import b64decode, b64encode
from typing import NamedTuple

from postrender.cluster.interface import Cluster, StatusReason, WriteRequest
from postrender.deploy.journal import Journal, deserialize_operation, serialize_operation
from postrender.kubernetes.kinds import SECRETS
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.operations.base import JournaledOperation
from postrender.yaml_io.data import Data, FieldPath

_MAX_OBJECT_BYTES = 768 * 1024  # a Secret or a ConfigMap holds 1 MiB


class _StoredStep(NamedTuple):
    operation: JournaledOperation  # keeps its `id` in use
    record: Data
    inline_bytes: int


def get_payload_path(ref: ObjectRef) -> FieldPath:
    """Return the field that holds journal data in the Secret or ConfigMap `ref`."""
    return "data" if ref.has_kind(SECRETS) else "binaryData", "journal"


class JournalStore:
    def __init__(self, cluster: Cluster, run_id: str) -> None:
        self._cluster = cluster
        self._part_names = (f"storagegen.journal.{run_id}.{n}" for n in itertools.count())
        self._steps: dict[int, _StoredStep] = {}

    def encode(self, journal: Journal, lock: ApiObject | None) -> str:
        """Return `journal` as base64, after storing any new parts as dependents of `lock`."""
        records, free_bytes = [], _MAX_OBJECT_BYTES
        for operation in journal.operations if lock else ():
            if lock and id(operation) not in self._steps:
                self._steps[id(operation)] = self._store_step(operation, lock, free_bytes)
            records.append(self._steps[id(operation)].record)
            free_bytes -= self._steps[id(operation)].inline_bytes
        return b64encode(_compress_json(journal.to_json(records))).decode()

    def decode(self, lock: ApiObject) -> Journal:
        """Return the journal in `lock`. Raise ValueError or LookupError if it is damaged."""
        record = _decompress_json(_read_payload(lock))
        journal = Journal.from_json(record)
        for step in record["steps"]:
            parts = (self._cluster.get(ObjectRef.from_json(ref)) for ref in step.get("parts", ()))
            payload = b"".join(_read_payload(part) if part else b"" for part in parts)
            operation = deserialize_operation(_decompress_json(payload) if payload else step)
            self._steps[id(operation)] = _StoredStep(operation, step, 0)
            journal.operations.append(operation)
        return journal

    def _store_step(
        self, operation: JournaledOperation, lock: ApiObject, free_bytes: int
    ) -> _StoredStep:
        record = serialize_operation(operation)
        payload = _compress_json(record)
        collection = (
            SECRETS.with_namespace(lock.namespace) if operation.has_secret_data else lock.ref
        )
        if len(payload) <= free_bytes and collection.has_kind(lock.ref):
            return _StoredStep(operation, record, len(payload))
        refs = [
            self._create_part(collection.with_name(next(self._part_names)), bytes(chunk), lock)
            for chunk in itertools.batched(payload, _MAX_OBJECT_BYTES, strict=False)
        ]
        return _StoredStep(operation, {"parts": [ref.to_json() for ref in refs]}, 0)

    def _create_part(self, ref: ObjectRef, payload: bytes, lock: ApiObject) -> ObjectRef:
        owner = {"apiVersion": "v1", "kind": lock.ref.kind, "name": lock.name, "uid": lock.uid}
        metadata = {"name": ref.name, "namespace": ref.namespace, "ownerReferences": [owner]}
        part = ApiObject({"apiVersion": "v1", "kind": ref.kind, "metadata": metadata})
        part.root.get_field(get_payload_path(ref)).set(b64encode(payload).decode())
        result = self._cluster.write(WriteRequest("create", ref, part.data))
        result.raise_for_status(f"store the journal in {ref}", StatusReason.ALREADY_EXISTS)
        return ref


def _read_payload(holder: ApiObject) -> bytes:
    return b64decode(holder.root.get_field(get_payload_path(holder.ref)).as_str())


def _compress_json(record: Data) -> bytes:
    return gzip.compress(json.dumps(record).encode())


def _decompress_json(payload: bytes) -> Data:
    return json.loads(gzip.decompress(payload))
