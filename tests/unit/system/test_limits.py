import resource

import pytest

from postrender.system import limits
from postrender.yaml_io.parser import UNKNOWN_ANCHOR_MESSAGE
from tests.support.objects import ALL_DEPLOYMENTS, dump_yaml, make_workload, render_text
from tests.support.process import run_storagegen, write_files

BILLION_LAUGHS = "x-0: &a0 [lol]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)
EXPONENTIAL_MERGES = "x-0: &a0 {a: b}\n" + "".join(
    f"x-{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 60)
)
ALIAS_CHAIN = "x-0: &a0 []\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 152))
NESTING_LIMIT = f"limit of {limits.MAX_NESTING_DEPTH}"
EXCESSIVE_INPUTS = {
    "brackets": ("x-a: " + "[" * 500_000, "nest"),
    "braces": ("x-a: " + "{a: " * 200_000, NESTING_LIMIT),
    "dashes": ("x-a:\n" + "- " * 400_000, NESTING_LIMIT),
    "alias chain": (ALIAS_CHAIN, "limit"),
    "laughs": (BILLION_LAUGHS, "aliases expand past the limit"),
    "merges": (EXPONENTIAL_MERGES, "aliases expand past the limit"),
    "cycle": ("x-a: &a [*a]", UNKNOWN_ANCHOR_MESSAGE),
}


def set_resource_limits():
    """Limit CPU time and memory, so that a runaway process fails its test."""
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def run_failing_render(directory, config, stream):
    write_files(directory, {"storagegen.yaml": config})
    result = run_storagegen(
        "render", stdin=stream, cwd=directory, code=1, preexec_fn=set_resource_limits
    )
    assert result.stdout == ""
    return result.stderr


@pytest.mark.parametrize("name", EXCESSIVE_INPUTS)
def test_stream_or_config_beyond_a_structural_limit_is_rejected(tmp_path, name):
    text, message = EXCESSIVE_INPUTS[name]
    assert message in run_failing_render(tmp_path, "", dump_yaml(make_workload()) + text)
    assert message in run_failing_render(tmp_path, text, "")


def test_input_beyond_a_size_limit_is_rejected(tmp_path):
    assert "limit of 128 MiB" in run_failing_render(
        tmp_path, "", b"#" * (limits.MAX_STREAM_BYTES + 1)
    )
    assert "limit of 200,000" in run_failing_render(tmp_path, "", b"---\n" * 5_000_000)
    assert "limit of 1 MiB" in run_failing_render(tmp_path, "#" * (limits.MAX_CONFIG_BYTES + 1), "")
    assert "limit of 8 MiB" in run_failing_render(
        tmp_path, "openstack: {cloudConfig: {file: /dev/zero}}", ""
    )


def test_max_nesting_depth_is_preserved_when_an_alias_is_expanded():
    depth = limits.MAX_NESTING_DEPTH - 4
    pod = "{containers: [], x: " + "[" * depth + "]" * depth + "}"
    source = f"""
apiVersion: apps/v1
kind: Deployment
spec:
  template:
    spec: &pod {pod}
copy: *pod
"""
    assert render_text(ALL_DEPLOYMENTS, source).count("[" * depth) == 2
