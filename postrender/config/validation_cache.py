"""A disk cache of configs that passed validation: loading the validator costs half a render."""

import hashlib
import os

from postrender import __version__
from postrender.config.schema_file import read_schema_text
from postrender.config.setting import Setting
lazy from postrender.config.schema import validate_config


def require_valid(root: Setting) -> None:
    """Validate the config `root`, unless this version has already validated identical data."""
    cache_key = ascii((__version__, root.value)).encode()
    digest = hashlib.sha256(read_schema_text() + cache_key).hexdigest()
    marker_path = os.path.join(_get_cache_home(), "storagegen", "valid", digest)
    # A relative path would resolve in the working directory, which may be untrusted.
    is_cache_usable = os.path.isabs(marker_path)
    if is_cache_usable and os.path.exists(marker_path):
        return
    validate_config(root)
    if is_cache_usable:
        try:
            os.makedirs(os.path.dirname(marker_path), mode=0o700, exist_ok=True)
            open(marker_path, "wb").close()
        except OSError:
            pass  # the next run validates again


def _get_cache_home() -> str:
    return os.environ.get("XDG_CACHE_HOME") or os.path.join(os.environ.get("HOME", ""), ".cache")
