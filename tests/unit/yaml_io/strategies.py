"""Hypothesis strategies and random mutations for YAML data."""

from hypothesis import strategies as st

AMBIGUOUS_SCALARS = st.sampled_from(
    ["on", "y", "089", "1e3", "=", "<<", "22:30", "a: b", "é😀", "", " x", "#"]
)
TEXT = AMBIGUOUS_SCALARS | st.sampled_from(
    ["name", "value", "two\nlines\n", "kept\n\n", "---\n", "a\nb"]
)
KEYS = st.sampled_from(["name", "spec", "items", "on", "a b", "kind"])
DATA = st.recursive(
    TEXT | st.none() | st.booleans() | st.integers(0, 3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)
MAPPINGS = st.dictionaries(KEYS, DATA, min_size=1)


def mutate_data(data, other, rng):
    """Return `data` with random edits removed, replaced by `other` or extended with it."""
    if rng.random() < 0.1:
        return other
    if isinstance(data, dict):
        kept = {
            key: mutate_data(value, other, rng) for key, value in data.items() if rng.random() < 0.9
        }
        return kept | ({"added": other} if rng.random() < 0.3 else {})
    if isinstance(data, list):
        kept = [mutate_data(item, other, rng) for item in data if rng.random() < 0.8]
        return kept + [other] * (rng.random() < 0.3)
    return data
