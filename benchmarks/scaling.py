"""Time against the number of workloads, and memory against the size of the stream."""

import itertools
import re
from pathlib import Path

from benchmarks.tables import print_header, print_row
from benchmarks.timing import Command, time_interleaved
from postrender.yaml_io import emitter
from tests.support.objects import make_config_map, make_consumer
from tests.support.process import LAUNCHER
from tests.support.tools import list_stream_names, read_real_stream


def _generate_separate_sources(count):
    for index in range(count):
        yield from (make_config_map(f"c{index}"), make_consumer(f"c{index}", name=f"w{index}"))


def _generate_shared_source(count):
    yield make_config_map(data={f"key{index}": "value " * 80 for index in range(2000)})
    yield from (make_consumer(name=f"w{index}") for index in range(count))


def _generate_list(count):
    yield {"apiVersion": "v1", "kind": "List", "items": list(_generate_separate_sources(count))}


def _generate_same_name_sources(count):
    yield from (make_config_map(metadata={"namespace": f"n{index}"}) for index in range(count))
    yield from (make_consumer(name=f"w{index}") for index in range(count))


def _serialize_objects(objects):
    return "".join(f"---\n{emitter.emit_block(item)}" for item in objects).encode()


SHAPES = {
    "Each with its own ConfigMap": _generate_separate_sources,
    "Sharing one ConfigMap of 1 MB": _generate_shared_source,
    "In one List": _generate_list,
    "Following as many ConfigMaps of one name": _generate_same_name_sources,
}


def measure_scaling():
    """Print the render time of each shape at 1,000 and at 10,000 workloads."""
    print_header("Workloads", "1,000", "10,000", "Ratio")
    for name, shape in SHAPES.items():
        for count in (1000, 10_000):
            Path(f"{count}.yaml").write_bytes(_serialize_objects(shape(count)))
        commands = (Command([LAUNCHER, "render"], f"{count}.yaml") for count in (1000, 10_000))
        small_timing, large_timing = time_interleaved(*commands, rounds=3, warm_up=False)
        print_row(name, small_timing, large_timing, large_timing.format_ratio(small_timing))


def rename_releases(streams):
    """Give each of `streams` its own release name, so that no cached work is shared."""
    for number, stream in enumerate(streams):
        yield re.sub(rb"\brel\b", b"r%d" % number, stream)


def build_repeated_stream(streams, min_size):
    """Repeat `streams` under distinct release names until they total `min_size` bytes."""
    output, copies = bytearray(), rename_releases(itertools.cycle(streams))
    while len(output) < min_size:
        output += next(copies)
    return bytes(output)


def exclude_streams_with_crds(streams):
    """Return those of `streams` that can be repeated: CRD names do not include the release."""
    return [stream for stream in streams if b"CustomResourceDefinition" not in stream]


def build_dense_stream(min_size):
    """Build a stream of at least `min_size` bytes that is dense in workloads and Secrets."""
    streams = (read_real_stream(name) for name in list_stream_names() if "bitnami" in name)
    return build_repeated_stream(exclude_streams_with_crds(streams), min_size)


def _iter_large_inputs():
    streams = [read_real_stream(name) for name in list_stream_names()]
    yield "Every chart, repeated", build_repeated_stream(streams, 50e6)
    yield (
        "Charts under 100 kB, repeated",
        build_repeated_stream([stream for stream in streams if len(stream) < 1e5], 50e6),
    )
    yield (
        "A List of 7,500 small Deployments and their ConfigMaps",
        _serialize_objects(_generate_list(7500)),
    )
    yield "The same items as documents", _serialize_objects(_generate_separate_sources(7500))
    yield "A List of 26,000 of each", _serialize_objects(_generate_list(26_000))


def measure_memory():
    """Print the render time and the peak memory of each large input."""
    print_header("Input", "Size", "Time", "Peak")
    for name, source in _iter_large_inputs():
        Path("large.yaml").write_bytes(source)
        (timing,) = time_interleaved(
            Command([LAUNCHER, "render"], "large.yaml"), rounds=1, warm_up=False
        )
        print_row(name, f"{len(source) / 1e6:.1f} MB", timing, f"{timing.peak_megabytes:.0f} MB")
