"""The salt, and key derivation for hashes of Secrets."""

import hashlib

import pytest

from postrender.errors import Error
from postrender.render.context import RenderContext
from postrender.render.hashing import key_derivation
from tests.support.objects import (
    build_plan,
    get_render_error,
    make_consumer,
)
from tests.unit.render.hash_helpers import CONSUMER_OF_BOTH, make_both_sources, render_hash


@pytest.mark.parametrize("worker_count", [0, 1, 7])
def test_derived_keys_are_independent_of_worker_count(monkeypatch, worker_count):
    monkeypatch.setattr(key_derivation, "_MAX_WORKERS", worker_count)
    jobs = [(b"password %d" % number, b"salt") for number in range(12)]
    pool = key_derivation.KeyDerivationPool()
    for batch in (jobs[:8], jobs[8:]):
        for job in batch:
            pool.submit(job)
        expected = [hashlib.pbkdf2_hmac("sha256", *job, 10_000) for job in batch]
        assert list(map(pool.get_result, batch)) == expected


SALT = "sixteen-characters"


def test_environment_key_overrides_salt():
    def compute_hash(salt, key=b""):
        config = f"configHash: {{salt: {salt}}}"
        return render_hash(
            CONSUMER_OF_BOTH,
            *make_both_sources(a="1"),
            config=config,
            context=RenderContext(hash_key=key),
        )

    assert (
        compute_hash(SALT)
        == compute_hash("false", SALT.encode())
        == compute_hash("x" * 16, SALT.encode())
    )
    assert (
        compute_hash(SALT) != compute_hash("false") == compute_hash("no") == compute_hash("'false'")
    )


def test_missing_salt_error_suggests_valid_config():
    inputs = (CONSUMER_OF_BOTH, *make_both_sources(a="hunter2"))
    message, second_message = (get_render_error(build_plan(""), *inputs) for _ in range(2))
    assert "configHash.salt: is missing" in message
    assert "hunter2" not in message
    assert message != second_message
    assert render_hash(*inputs, config=message.partition("\n")[2])
    assert render_hash(*inputs, config=build_plan(""), context=RenderContext(hash_key=b"k"))
    assert render_hash(*inputs, config=build_plan("configHash: {skip: [{kind: Secret}]}"))
    assert render_hash(make_consumer(), *make_both_sources(a="1"), config=build_plan(""))


@pytest.mark.parametrize("salt", ["fifteen-letters", "true", "''"])
def test_short_salt_is_rejected_without_being_printed(salt):
    with pytest.raises(Error, match=r"configHash.salt: .* 16 ") as error_info:
        build_plan(f"configHash: {{salt: {salt}}}")
    assert salt not in str(error_info.value)
