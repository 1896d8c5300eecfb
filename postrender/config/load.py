"""Locating, reading, merging and validating config files."""

import os
from collections.abc import Sequence

from postrender.config import validation_cache
from postrender.config.layers import FileLayer, Layer, OverrideLayer
from postrender.config.model import Config
from postrender.config.setting import ConfigTree, ReadFile, Setting
from postrender.errors import Error
from postrender.system import limits

DEFAULT_CONFIG_NAME = "storagegen.yaml"
CONFIG_VARIABLE = "STORAGEGEN_CONFIG"


def resolve_config_paths(explicit_paths: Sequence[str]) -> list[str]:
    """Return `explicit_paths`, or else the path in $STORAGEGEN_CONFIG, or else the default."""
    if explicit_paths:
        return list(explicit_paths)
    if environment_path := os.environ.get(CONFIG_VARIABLE):
        return [environment_path]
    if not os.path.lexists(DEFAULT_CONFIG_NAME):
        # Rendering without a config would omit the generated objects, and Helm would delete them.
        raise Error(
            f"no {DEFAULT_CONFIG_NAME} in {os.getcwd()}; name one with --config or "
            f"${CONFIG_VARIABLE}, or write one with `helm storagegen init`"
        )
    return [DEFAULT_CONFIG_NAME]


def read_any_file(path: str) -> bytes:
    """Read the file at `path`, in any directory, up to the file size limit."""
    return limits.read_file(path, limits.MAX_FILE_BYTES)


def load_config(
    paths: Sequence[str], overrides: Sequence[str] = (), read_file: ReadFile = read_any_file
) -> Config:
    """Merge the files at `paths`, apply the `--config-set` `overrides`, and validate the result.

    `read_file` reads both the config files and the files that they reference.
    """
    layers: list[Layer] = [_load_file_layer(path, read_file) for path in paths]
    layers += map(OverrideLayer, overrides)
    data = None
    for layer in layers:
        data = layer.merge_over(data)
    root = Setting(ConfigTree(data, layers, read_file))
    validation_cache.require_valid(root)
    return Config(root)


def _load_file_layer(path: str, read_file: ReadFile) -> FileLayer:
    try:
        content = read_file(path)
    except OSError as error:
        raise Error(f"can't read the config {path}: {error.strerror}") from None
    limits.check_size(limits.MAX_CONFIG_BYTES, content, path)
    return FileLayer(path, content)
