"""Atomic file writes."""

import os
import tempfile


def replace_file(path: str, content: bytes, *, private: bool = False) -> None:
    """Atomically write `content` to `path`, following symlinks.

    An existing file keeps its mode. A new file gets mode 0600 if `private` is true.
    """
    real_path = os.path.realpath(path)
    if os.path.exists(real_path):
        mode = os.stat(real_path).st_mode
    else:
        mode = 0o600 if private else 0o666 & ~_get_umask()
    try:
        descriptor, temporary_path = tempfile.mkstemp(
            dir=os.path.dirname(real_path), prefix=".storagegen-"
        )
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(temporary_path, real_path)
    except BaseException:
        os.unlink(temporary_path)
        raise


def _get_umask() -> int:
    # The umask can only be read by setting it.
    umask = os.umask(0o077)
    os.umask(umask)
    return umask
