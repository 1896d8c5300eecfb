"""The journal's stored format."""

import gzip
import json
import random
import zlib
from base64 import b64decode, b64encode

import pytest

from postrender.deploy.journal import Journal, serialize_operation
from postrender.deploy.journal_store import JournalStore
from postrender.errors import Error
from postrender.kubernetes.kinds import parse_object
from postrender.operations.recreate_object import RecreateObject
from tests.support.fake_cluster import FakeCluster
from tests.support.objects import (
    make_config_map,
    make_secret,
    make_stateful_set,
    make_storage_class,
)

GZIP_MAGIC = b"\x1f\x8b"
OLD_CLASS, NEW_CLASS = (make_storage_class("fast", parameters={"v": v}) for v in ("1", "2"))
DATABASE_REF = ["apps/v1", "StatefulSet", "apps", "db"]
FROZEN_FORMAT_1 = {
    "format": 1,
    "run": "0123456789abcdef",
    "revision": 4,
    "helm_runs": 1,
    "steps": [
        {"step": "set", "purpose": "unmark", "old": OLD_CLASS, "new": NEW_CLASS},
        {"step": "recreate", "old": OLD_CLASS, "wanted": NEW_CLASS},
        {"step": "replace", "old": make_stateful_set("a"), "wanted": make_stateful_set("b")},
        {"step": "amend", "purpose": "keep", "number": 3, "original": "a: b\n", "amended": ""},
        {
            "step": "restart",
            "workload": ["apps/v1", "Deployment", "apps", "web"],
            "patch": {"a": 1},
        },
    ],
}


FROZEN_FORMAT_2 = FROZEN_FORMAT_1 | {
    "format": 2,
    "revision_uid": "uid-4",
    "installed": True,
    "helm_verb": "upgrade",
    "steps": [
        {"step": "recreate", "old": OLD_CLASS, "wanted": NEW_CLASS, "created": "uid-5"},
        {"step": "keep", "ref": ["v1", "Secret", "apps", "a"], "uid": "uid-6", "policy": None},
        {
            "step": "detach",
            "ref": DATABASE_REF,
            "pvcs": [["v1", "PersistentVolumeClaim", "apps", "a"]],
        },
        {"step": "scale-down", "ref": DATABASE_REF, "ordinals": [1, 3]},
    ],
}


def make_lock(record=None, kind="Secret", payload=None):
    payload = payload or b64encode(gzip.compress(json.dumps(record).encode())).decode()
    metadata = {"name": "storagegen.lock.web", "namespace": "apps", "uid": "lock-uid"}
    field = "data" if kind == "Secret" else "binaryData"
    return parse_object(
        {"apiVersion": "v1", "kind": kind, "metadata": metadata, field: {"journal": payload}}
    )


def decode_record(record):
    return JournalStore(FakeCluster(), "reader").decode(make_lock(record))


def test_frozen_format_1_loads_whole():
    journal = decode_record(FROZEN_FORMAT_1)
    assert (journal.run_id, journal.initial_revision) == ("0123456789abcdef", 4)
    assert (journal.helm_run_count, journal.was_installed) == (1, True)
    steps = [serialize_operation(operation) for operation in journal.operations]
    assert steps[1].pop("created") == ""
    assert steps == FROZEN_FORMAT_1["steps"]


def test_frozen_format_2_round_trips():
    payload = JournalStore(FakeCluster(), "writer").encode(
        decode_record(FROZEN_FORMAT_2), make_lock()
    )
    assert json.loads(gzip.decompress(b64decode(payload))) == FROZEN_FORMAT_2


def test_newer_format_is_refused():
    with pytest.raises(Error, match="format 99"):
        decode_record(FROZEN_FORMAT_1 | {"format": 99})


@pytest.mark.parametrize("lock_kind", ["Secret", "ConfigMap"])
@pytest.mark.parametrize("seed", range(4))
def test_any_journal_fits_round_trips_and_keeps_secrets_out_of_config_maps(seed, lock_kind):
    rng, cluster, operations = random.Random(seed), FakeCluster(), []
    for index in range(rng.randint(2, 5)):
        make_object = rng.choice([make_secret, make_config_map]) if index else make_secret
        versions = [b64encode(rng.randbytes(rng.choice([10, 300_000, 560_000]))) for _ in "ab"]
        objects = [make_object(f"o{index}", data={"a": each.decode()}) for each in versions]
        operations.append(RecreateObject(*map(parse_object, objects)))
    journal = Journal("run", operations=operations)
    lock = make_lock(
        kind=lock_kind,
        payload=JournalStore(cluster, "run").encode(journal, make_lock(kind=lock_kind)),
    )

    for holder in (lock.data, *(part.data for part in cluster.objects.values())):
        payload = b64decode((holder.get("data") or holder["binaryData"])["journal"])
        assert len(payload) < 2**20
        if holder["kind"] == "ConfigMap" and payload.startswith(GZIP_MAGIC):
            assert b'"kind": "Secret"' not in zlib.decompressobj(31).decompress(payload)
    assert all(part.is_owned_by("lock-uid") for part in cluster.objects.values())
    loaded = JournalStore(cluster, "next").decode(lock).operations
    assert list(map(serialize_operation, loaded)) == list(map(serialize_operation, operations))
