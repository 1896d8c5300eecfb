"""Builds a variant of a chart and its values in which `now` returns the shifted time."""

import gzip
import io
import os
import re
import tempfile
import zlib
lazy import tarfile

from postrender.argocd.clock import contains_now, rewrite_now_calls
from postrender.system import limits

_TEMPLATE_PATH = re.compile(r"(charts/[^/]+/)*templates/")
_SUBCHART_ARCHIVE_PATH = re.compile(r"(charts/[^/]+/)*charts/[^/]+\.tgz")


class ChartOverlay:
    """Rewritten files in `temporary_directory`, and directories of symlinks that lead to them.

    A file that needs no rewriting is not copied.
    """

    def __init__(self, temporary_directory: str) -> None:
        # Whether a value or a non-template file was rewritten. A chart may print that verbatim.
        self.has_rewritten_data = False
        self._directory = temporary_directory
        self._overlay_paths: dict[str, str] = {}

    def rewrite_chart(self, directory: str) -> str:
        """Return the overlay of the chart in `directory`, or its real path if it calls no `now`."""
        return self._rewrite_path(os.path.realpath(directory), "")

    def rewrite_data(self, content: bytes) -> bytes:
        """Rewrite `content`, a value or file that may be passed to `tpl`, unless it is binary."""
        rewritten = content if b"\0" in content else rewrite_now_calls(content)
        self.has_rewritten_data |= rewritten != content
        return rewritten

    def _rewrite_path(self, real_path: str, chart_path: str) -> str:
        """Return the overlay of `real_path`, which is at `chart_path` relative to the chart."""
        if real_path not in self._overlay_paths:
            self._overlay_paths[real_path] = real_path  # terminates a symlink cycle
            if os.path.isdir(real_path):
                self._overlay_paths[real_path] = self._rewrite_directory(real_path, chart_path)
            elif os.path.isfile(real_path) and os.path.getsize(real_path) <= limits.MAX_FILE_BYTES:
                self._overlay_paths[real_path] = self._rewrite_file(real_path, chart_path)
        return self._overlay_paths[real_path]

    def _rewrite_directory(self, real_path: str, chart_path: str) -> str:
        with os.scandir(real_path) as entries:
            originals = {
                entry.name: os.path.realpath(entry) if entry.is_symlink() else entry.path
                for entry in entries
            }
        overlays = {
            name: path
            if name == ".git"
            else self._rewrite_path(path, os.path.join(chart_path, name))
            for name, path in originals.items()
        }
        if overlays == originals:
            return real_path
        directory = tempfile.mkdtemp(dir=self._directory)
        for name, path in overlays.items():
            os.symlink(path, os.path.join(directory, name))
        return directory

    def _rewrite_file(self, real_path: str, chart_path: str) -> str:
        content = limits.read_file(real_path, limits.MAX_FILE_BYTES)
        if (rewritten := self._rewrite_content(chart_path, content)) == content:
            return real_path
        with tempfile.NamedTemporaryFile(dir=self._directory, delete=False) as file:
            file.write(rewritten)
        return file.name

    def _rewrite_content(self, chart_path: str, content: bytes) -> bytes:
        if _SUBCHART_ARCHIVE_PATH.fullmatch(chart_path):
            return self._rewrite_archive(chart_path, content)
        if _TEMPLATE_PATH.match(chart_path):
            return rewrite_now_calls(content)
        return self.rewrite_data(content)

    def _rewrite_archive(self, chart_path: str, compressed: bytes) -> bytes:
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(compressed)) as reader:
                tar = limits.read_limited(reader, limits.MAX_STREAM_BYTES, chart_path)
            if not (contains_now(tar) or b".tgz" in tar):
                return compressed
            files = _unpack_files(tar)
            rewritten = {
                path: self._rewrite_content(path.partition("/")[2], content)
                for path, content in files.items()
            }
        except OSError, EOFError, RecursionError, zlib.error, tarfile.TarError:
            return compressed  # Helm reports the invalid archive
        return compressed if rewritten == files else _pack_files(rewritten)


def _unpack_files(tar: bytes) -> dict[str, bytes]:
    """Return the regular files of the uncompressed archive `tar`, by path."""
    with tarfile.open(fileobj=io.BytesIO(tar), mode="r:") as archive:
        return {
            member.name: tar[member.offset_data : member.offset_data + member.size]
            for member in archive
            if member.isfile()
        }


def _pack_files(files: dict[str, bytes]) -> bytes:
    """Return a gzipped archive of `files`, which maps paths to contents."""
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz", compresslevel=1) as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return output.getvalue()
