"""The three-way patch that Helm computes for a client-side apply."""

from hypothesis import given
from hypothesis import strategies as st

from postrender.kubernetes.merge_patch import apply_client_side_patch

KEYS = st.sampled_from("abc")
MAPPINGS = st.dictionaries(
    KEYS, st.recursive(st.integers(0, 2), lambda inner: st.dictionaries(KEYS, inner, max_size=3))
)


@given(st.sampled_from(["apps", "example.com"]), MAPPINGS, MAPPINGS)
def test_patch_applies_desired_fields_and_preserves_unmanaged_ones(group, deployed, desired):
    assert apply_client_side_patch(group, deployed, desired, deployed | {"z": 1}) == desired | {
        "z": 1
    }


def test_only_built_in_kinds_merge_lists_by_key_and_revert_drift():
    deployed = {"replicas": 1, "env": [{"name": "a"}, {"name": "b"}]}
    desired = {"replicas": 1, "env": [{"name": "a", "value": "1"}]}
    live = {"replicas": 3, "env": [*deployed["env"], {"name": "unmanaged"}]}
    merged = {"replicas": 1, "env": [*desired["env"], {"name": "unmanaged"}]}
    assert apply_client_side_patch("apps", deployed, desired, live) == merged
    assert apply_client_side_patch("example.com", deployed, desired, live) == desired | {
        "replicas": 3
    }
