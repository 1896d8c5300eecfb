"""Runs one seed after another for SECONDS, and prints each violation and the statistics.

    python -m tests.tools.data_safety SECONDS [FIRST_SEED]

With 0 SECONDS it replays FIRST_SEED alone.
"""

import argparse
import itertools
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.tools import ROOT
from tests.tools.data_safety.environment import start_environment
from tests.tools.data_safety.runner import run_sequence

MAX_PRINTED_FALSE_REFUSALS = 5


def parse_arguments():
    """Return the parsed command line."""
    parser = argparse.ArgumentParser(prog="python -m tests.tools.data_safety")
    parser.add_argument("seconds", type=int, help="start no sequence after this time")
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument("--checkout", type=Path, default=ROOT, help="the storagegen to test")
    parser.add_argument(
        "--verbose", action="store_true", help="print every trace, with manifests and output"
    )
    return parser.parse_args()


def print_counts(counts):
    """Print `counts`, with one line for the keys that share a `GROUP: ` prefix."""
    entries = sorted((*key.rpartition(": ")[::2], count) for key, count in counts.items())
    for group, members in itertools.groupby(entries, lambda entry: entry[0]):
        values = ", ".join(f"{name} {count}" for _, name, count in members)
        print(f"{group or 'total'}: {values}")


def main():
    """Run the sequences, and return whether any violated the invariant."""
    options, counts, has_violation = parse_arguments(), Counter(), False
    with (
        tempfile.TemporaryDirectory() as directory,
        start_environment(Path(directory), options.checkout.resolve()) as environment,
    ):
        deadline = time.monotonic() + options.seconds
        for seed in itertools.count(options.first_seed):
            report = run_sequence(environment, seed, verbose=options.verbose)
            if report.violation:
                has_violation = True
                print(f"VIOLATION {report.violation}\n", flush=True)
            elif options.verbose:
                print(f"seed {seed}:", *report.trace, "", sep="\n", flush=True)
            if report.false_refusals and counts["false refusals"] < MAX_PRINTED_FALSE_REFUSALS:
                print(f"{report.false_refusals[0]}\n", flush=True)
            counts += report.counts
            if time.monotonic() >= deadline:
                break
    print(f"seeds {options.first_seed} to {seed}")
    print_counts(counts)
    return has_violation


if __name__ == "__main__":
    sys.exit(main())
