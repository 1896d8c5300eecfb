from collections import Counter

from tests.tools import fuzz


def test_mutated_streams_are_edited_correctly_or_rejected():
    streams = list(fuzz.iter_seed_streams())
    result_counts = Counter(fuzz.run_trial(streams, seed) for seed in range(300))
    assert result_counts["correct"] > 3 * result_counts["rejected"]
