"""Makes Helm 4 load the relay plugin in addition to the user's plugins.

Helm 4 splits `$HELM_PLUGINS` when it looks for a post-renderer, but not when it looks for getters.
Appending a directory to that variable would therefore break `-f secrets://...` and `s3://` charts.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape, glob

RELAY_PLUGIN_NAME = "storagegen-relay"

_RELAY_PLUGIN_DIRECTORY = os.path.join(os.path.dirname(__file__), "plugins", "relay")
# `read` returns when stdin closes, which also happens if the parent process gets SIGKILL.
_CLEANUP_SCRIPT = 'read _; rm -rf "$1"'


@contextmanager
def add_relay_plugin(plugin_path: str) -> Iterator[str]:
    """Yield a value for `$HELM_PLUGINS` that has the plugins of `plugin_path` and the relay."""
    if os.pathsep in plugin_path:  # Helm finds no getter in the user's own list either
        yield os.pathsep.join([plugin_path, os.path.dirname(_RELAY_PLUGIN_DIRECTORY)])
        return
    manifests = glob(os.path.join(escape(plugin_path), "*", "plugin.yaml"), include_hidden=True)
    targets = {os.path.basename(path): path for path in map(os.path.dirname, manifests)}
    targets[RELAY_PLUGIN_NAME] = _RELAY_PLUGIN_DIRECTORY
    with _create_temporary_directory() as directory:
        for name, target in targets.items():
            os.symlink(os.path.abspath(target), os.path.join(directory, name))
        yield directory


@contextmanager
def _create_temporary_directory() -> Iterator[str]:
    """Yield a private directory. The process that removes it starts before it exists."""
    directory = os.path.join(tempfile.gettempdir(), f"storagegen-plugins-{os.urandom(8).hex()}")
    with subprocess.Popen(
        ["/bin/sh", "-c", _CLEANUP_SCRIPT, "storagegen-cleanup", directory],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])},
        start_new_session=True,
    ):
        os.mkdir(directory, 0o700)
        yield directory
