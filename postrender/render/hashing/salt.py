"""The hash key, which stops a reader of pods from brute-forcing a Secret from its hash."""

import os
from base64 import b32encode

from postrender.config.sections.config_hash import ConfigHashSection
from postrender.errors import Error
from postrender.kubernetes.sources import ConfigSource

_MIN_SALT_LENGTH = 16


def generate_salt() -> str:
    """Return a random value for `configHash.salt`."""
    return b32encode(os.urandom(20)).decode().lower()


class HashKeyResolver:
    """Chooses the key from $STORAGEGEN_HASH_KEY and `configHash.salt`."""

    def __init__(self, section: ConfigHashSection) -> None:
        self._section = section
        salt = section.salt
        if salt.is_set and not salt.is_disabled and len(salt.text) < _MIN_SALT_LENGTH:
            raise salt.make_error(
                f"must be false, or at least {_MIN_SALT_LENGTH} random characters, such as "
                f"{generate_salt()}"
            )

    def resolve_key(self, environment_key: bytes) -> bytes | None:
        """Return `environment_key` if not empty, or else the salt, or None if that is unset."""
        salt = self._section.salt
        return environment_key or (salt.text.encode() if salt.is_set else None)

    def make_missing_key_error(self, secret: ConfigSource) -> Error:
        """Return the error for hashing `secret` without a key. It ends with YAML to paste."""
        destination = "to the config" if self._section.is_empty else "under `configHash`"
        heading = "configHash:\n" if self._section.is_empty else ""
        return self._section.salt.make_error(
            f"is missing, and without it anyone who can read pods could brute-force {secret} from "
            f"its hash. Add this {destination}, or set $STORAGEGEN_HASH_KEY:\n"
            f"{heading}  salt: {generate_salt()}"
        )
