"""Input size limits. docs/limits.md documents the same values."""

from io import BufferedIOBase

from postrender.errors import Error

MIB = 1024 * 1024

MAX_STREAM_BYTES = 128 * MIB
MAX_STREAM_DOCUMENTS = 200_000
MAX_CONFIG_BYTES = MIB
MAX_FILE_BYTES = 8 * MIB
MAX_NESTING_DEPTH = 150
MAX_SAME_NAME_REFERENCES = 200_000


def get_max_alias_expansion(document_size: int) -> int:
    """Return how many characters the aliases in a document of `document_size` may expand to."""
    return 100_000 + 20 * document_size


def check_size(max_bytes: int, content: bytes, name: str) -> None:
    """Raise an Error that mentions `name` if `content` is longer than `max_bytes`."""
    if len(content) > max_bytes:
        raise Error(f"{name} is larger than the limit of {max_bytes // MIB} MiB")


def read_limited(file: BufferedIOBase, max_bytes: int, name: str) -> bytes:
    """Read `file`. Raise an Error that mentions `name` if it is longer than `max_bytes`."""
    content = file.read(max_bytes + 1)
    check_size(max_bytes, content, name)
    return content


def read_file(path: str, max_bytes: int) -> bytes:
    """Read the file at `path`. Raise an Error if it is longer than `max_bytes`."""
    with open(path, "rb") as file:
        return read_limited(file, max_bytes, path)
