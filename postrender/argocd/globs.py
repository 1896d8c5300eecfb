"""Glob expansion with Argo CD's syntax and order. The order decides which values file wins."""

import glob
import itertools
import math
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from postrender.argocd.repository import Repository
from postrender.errors import Error

_MAX_ALTERNATIVES = 1000
_MAX_PATHS = 10_000  # symlinks can make the number of paths exponential


class _Entry(NamedTuple):
    """A file or directory that a prefix of the pattern matches."""

    path: str  # relative to the app's directory, or with a leading / to the repository's root
    real_path: str


def is_glob(path: str) -> bool:
    """Return whether Argo CD treats `path` as a glob."""
    return any(character in path for character in "*?[")


def expand_glob(pattern: str, repository: Repository) -> list[str]:
    """Return the files in `repository` that match `pattern`."""
    anchor = "/" if pattern.startswith("/") else ""
    entries = [_Entry(anchor, repository.resolve(anchor))]
    for segment in os.path.normpath(pattern).strip("/").split("/"):
        if segment == "**":
            matches = _walk_directories(entries, repository)
        elif is_glob(segment) or "{" in segment:
            matches = _match_children(entries, _translate_segment(segment, pattern), repository)
        else:
            matches = (_get_child(directory, segment, repository) for directory in entries)
        entries = list(itertools.islice(matches, _MAX_PATHS + 1))
        if len(entries) > _MAX_PATHS:
            raise Error(f"the glob {pattern} visits over {_MAX_PATHS:,} paths; narrow it")
    return [entry.path for entry in entries if os.path.isfile(entry.real_path)]


def _get_child(directory: _Entry, name: str, repository: Repository) -> _Entry:
    path, real_path = os.path.join(directory.path, name), os.path.join(directory.real_path, name)
    if name in ("..", ".git") or os.path.islink(real_path):
        real_path = repository.validate_path(real_path, path)
    return _Entry(path, real_path)


def _list_names(directory: _Entry) -> list[str]:
    if not os.path.isdir(directory.real_path):
        return []
    return sorted(set(os.listdir(directory.real_path)) - {".git"})


def _match_children(
    directories: list[_Entry], patterns: list[str], repository: Repository
) -> Iterator[_Entry]:
    for directory in directories:
        for name in _list_names(directory):
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                yield _get_child(directory, name, repository)


def _walk_directories(roots: list[_Entry], repository: Repository) -> Iterator[_Entry]:
    """Yield `roots` and their subdirectories in pre-order. Skip a symlink to an ancestor."""
    stack = [(root, frozenset[str]()) for root in reversed(roots)]
    while stack:
        entry, ancestors = stack.pop()
        if os.path.isdir(entry.real_path) and entry.real_path not in ancestors:
            yield entry
            ancestors |= {entry.real_path}
            stack += [
                (_get_child(entry, name, repository), ancestors)
                for name in reversed(_list_names(entry))
            ]


def _translate_segment(segment: str, pattern: str) -> list[str]:
    """Translate `segment` of `pattern` for fnmatch, which has no `{a,b}`, `[^a]` or backslash."""
    pieces = re.split(r"\{([^{}]*)\}", segment)  # the odd indexes are the contents of braces
    choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
    if "{" in "".join(pieces) or math.prod(map(len, choices)) > _MAX_ALTERNATIVES:
        raise Error(
            f"the glob {pattern} has a {{list}} that is nested, contains a '/' or expands to more "
            f"than {_MAX_ALTERNATIVES:,} names; write several globs"
        )
    alternatives = ("".join(choice).replace("[^", "[!") for choice in itertools.product(*choices))
    return [re.sub(r"\\(.)", lambda match: glob.escape(match[1]), text) for text in alternatives]
