"""Regular expressions in the config."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.objects import (
    get_pod_spec,
    get_render_error,
    make_config_map,
    make_consumer,
    make_workload,
    render_objects,
)


@pytest.mark.parametrize(
    "pattern",
    [r"([a-z]+-)+db", r"(\w+[.-])*db", "(?!web).*", "(my|your)-(old-)?(app-)?db.*", ".*-.*-.*"],
)
def test_safe_pattern_matches_on_any_thread(pattern):
    config = f"placement: [{{match: {{name: '{pattern}'}}, nodeSelector: {{a: b}}}}]"
    workloads = render_objects(config, make_workload("web"), make_workload("my-app-db"))
    assert ["nodeSelector" in get_pod_spec(item) for item in workloads] == [False, True]
    with ThreadPoolExecutor() as pool:
        assert pool.submit(render_objects, config, *workloads).result() == workloads


@pytest.mark.parametrize(
    ("pattern", "pair_count"), [("(ab|a|b)+c", 40), (".*" * 12 + "c", 40), (".*.*.*c", 9000)]
)
def test_backtracking_pattern_times_out_on_match(pattern, pair_count):
    config = f"configHash: {{skip: [{{name: '{pattern}'}}]}}"
    assert "configHash.skip[0].name: this regular expression" in get_render_error(
        config, make_consumer(name="ab" * pair_count), make_config_map()
    )
