"""Runs the benchmark sections that the command line names, or all of them."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks import baseline, commands, deploys, peers, scaling
from benchmarks.timing import BENCHMARK_CONFIG
from tests.support.process import run_storagegen

SECTIONS = {
    "baseline": baseline.compare_with_baseline,
    "peers": peers.compare_with_peers,
    "scaling": scaling.measure_scaling,
    "memory": scaling.measure_memory,
    "commands": commands.measure_offline_commands,
    "deploys": deploys.measure_cluster_commands,
}
ISOLATED_VARIABLES = (
    "XDG_CACHE_HOME",
    "HELM_CACHE_HOME",
    "HELM_DATA_HOME",
    "KUBECACHEDIR",
    "KUBECONFIG",
)

if not os.environ.get("STORAGEGEN_CORPUS"):
    sys.exit("set STORAGEGEN_CORPUS; docs/development.md describes its contents")
with tempfile.TemporaryDirectory() as temporary_directory:
    os.chdir(temporary_directory)
    os.environ |= {name: f"{temporary_directory}/{name}" for name in ISOLATED_VARIABLES}
    Path("storagegen.yaml").write_text(BENCHMARK_CONFIG)
    run_storagegen("validate")  # builds the launcher's runtime, and fills the validation cache
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n## {section}\n")
        SECTIONS[section]()
