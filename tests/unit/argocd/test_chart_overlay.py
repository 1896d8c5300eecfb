"""The chart variant with a shifted `now`. tests/e2e/test_argocd_hashing.py renders it with Helm."""

import gzip
import io
import tarfile
from pathlib import Path

import pytest

from postrender.argocd.chart_overlay import ChartOverlay
from postrender.errors import Error
from postrender.system import limits
from tests.support.process import write_files
from tests.unit.argocd.test_clock import LOCAL_NOW


def pack_files(files):
    with tarfile.open(fileobj=(output := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return output.getvalue()


def unpack_files(content):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def test_nested_subchart_archive_is_rewritten_except_for_binary_files(tmp_path):
    inner = pack_files({"b/templates/t": b"{{ now }}", "b/logo": b"\0{{ now }}"})
    chart = write_files(tmp_path / "chart", {"charts/a.tgz": pack_files({"a/charts/b.tgz": inner})})
    outer = Path(ChartOverlay(tmp_path).rewrite_chart(chart), "charts/a.tgz").read_bytes()
    assert unpack_files(unpack_files(outer)["a/charts/b.tgz"]) == {
        "b/templates/t": f"{{{{ {LOCAL_NOW} }}}}".encode(),
        "b/logo": b"\0{{ now }}",
    }


def test_chart_without_now_calls_is_not_copied(tmp_path):
    files = {"templates/t": "now", ".git/t": "{{ now }}", "charts/broken.tgz": "{{ now }}"}
    chart = write_files(tmp_path / "chart", files)
    (chart / "templates/loop").symlink_to(".")
    (chart / "templates/dangling").symlink_to("nowhere")
    assert ChartOverlay(tmp_path).rewrite_chart(chart) == str(chart.resolve())
    assert [path.name for path in tmp_path.iterdir()] == ["chart"]


def test_archive_over_the_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STREAM_BYTES", limits.MIB)
    chart = write_files(tmp_path, {"charts/a.tgz": gzip.compress(bytes(limits.MIB + 1))})
    with pytest.raises(Error, match=r"charts/a\.tgz .*\b1 MiB"):
        ChartOverlay(tmp_path).rewrite_chart(chart)


@pytest.mark.parametrize(
    ("path", "is_data"),
    [("templates/t", False), ("charts/a/templates/t", False), ("files/templates/t", True)],
)
def test_only_non_template_files_count_as_rewritten_data(tmp_path, path, is_data):
    overlay = ChartOverlay(tmp_path)
    overlay.rewrite_chart(write_files(tmp_path / "chart", {path: "{{ now }}"}))
    assert overlay.has_rewritten_data == is_data
