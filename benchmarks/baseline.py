"""`render` against that of an earlier release from git history, interleaved in one run."""

import os
import sys
from pathlib import Path

from benchmarks.scaling import build_dense_stream
from benchmarks.tables import format_size, print_header, print_row
from benchmarks.timing import Command, time_interleaved
from tests.support.previous_releases import extract_release
from tests.support.process import LAUNCHER
from tests.support.tools import read_real_stream

BASELINE_VERSION = "0.2.1"


def compare_with_baseline():
    """Time a small and a dense render with both launchers, and assert that the outputs match."""
    checkout = extract_release(BASELINE_VERSION, Path("baseline").resolve())
    # The baseline builds its runtime with the first `python3` on PATH, which must be this one.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Separate validation caches, so that neither version can invalidate the other's entry.
    baseline_env = {"PATH": path, "XDG_CACHE_HOME": checkout / "cache"}
    commands = (
        Command([checkout / "bin/storagegen", "render"], "stream.yaml", baseline_env),
        Command([LAUNCHER, "render"], "stream.yaml"),
    )
    print_header("Stream", "Size", BASELINE_VERSION, "Current", "Ratio")
    for label, source, rounds in (
        ("Small: bitnami-wordpress", read_real_stream("bitnami-wordpress"), 41),
        ("Dense: Bitnami charts, repeated", build_dense_stream(min_size=1e6), 21),
    ):
        Path("stream.yaml").write_bytes(source)
        baseline, current = time_interleaved(*commands, rounds=rounds)
        assert current.output == baseline.output
        ratio = current.format_ratio(baseline, precision=2)
        print_row(label, format_size(source), baseline, current, ratio)
