"""The config hash function. Its format is frozen: a change here restarts every user's pods."""

import hashlib
from collections.abc import Callable
from functools import cached_property

from postrender.kubernetes.references import Keys
from postrender.kubernetes.sources import ConfigSource
lazy from postrender.render.hashing.key_derivation import DerivationJob, KeyDerivationPool

type Use = tuple[ConfigSource, Keys]  # a source, and the keys of it that a pod uses
type PendingHash = Callable[[], str]  # blocks until the hash is computed, and returns it


class Hasher:
    """Computes config hashes, caching the digests of sources that workloads share."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._value_digests: dict[tuple[ConfigSource, str], bytes] = {}
        self._use_digests: dict[Use, bytes] = {}
        self._jobs: dict[tuple[bytes, ...], DerivationJob] = {}

    @cached_property
    def _pool(self) -> KeyDerivationPool:
        """Created on first use, so that a render without Secrets does not import its module."""
        return KeyDerivationPool()

    def start(self, uses: list[Use]) -> PendingHash:
        """Start hashing `uses`. The key derivation for Secrets may run on another thread."""
        digests = sorted(self._hash_use(use) for use in uses if use[0].kind == "ConfigMap")
        if not (secret_uses := [use for use in uses if use[0].kind != "ConfigMap"]):
            return _hash_parts(*digests).hex
        job = self._submit_derivation(secret_uses)
        return lambda: _hash_parts(*digests, self._pool.get_result(job)).hex()

    def _submit_derivation(self, secret_uses: list[Use]) -> DerivationJob:
        """Anyone who can read a pod sees its hash, so each guess at a Secret must be expensive."""
        digests = tuple(sorted(map(self._hash_use, secret_uses)))
        if digests not in self._jobs:
            names = sorted(source.name.encode() for source, _ in secret_uses)
            salt = _hash_parts(b"storagegen", self._key, *names)
            self._jobs[digests] = _hash_parts(*digests), salt
            self._pool.submit(self._jobs[digests])
        return self._jobs[digests]

    def _hash_use(self, use: Use) -> bytes:
        if use not in self._use_digests:
            source, keys = use
            parts = [source.kind.encode(), source.name.encode()]
            for key in source.get_used_keys(keys):
                parts += [key.encode(), self._hash_value(source, key)]
            self._use_digests[use] = _hash_parts(*parts)
        return self._use_digests[use]

    def _hash_value(self, source: ConfigSource, key: str) -> bytes:
        if (source, key) not in self._value_digests:
            self._value_digests[source, key] = hashlib.sha256(source.content[key]).digest()
        return self._value_digests[source, key]


def derive_distinct_hash(config_hash: str, live_annotation: str) -> str:
    """Return a hash that is determined by `config_hash` and differs from `live_annotation`."""
    return _hash_parts(config_hash.encode(), live_annotation.encode()).hex()


def _hash_parts(*parts: bytes) -> bytes:
    length_prefixed = b"".join(len(part).to_bytes(8, "big") + part for part in parts)
    return hashlib.sha256(length_prefixed).digest()
