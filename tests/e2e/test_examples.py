"""The configs in examples/, with real Helm and a real API server."""

from functools import cache

import pytest

from tests.support.objects import build_plan, parse_yaml, render_text
from tests.support.process import EXAMPLES, run_command, run_storagegen, write_files
from tests.support.tools import require_corpus, require_tool

REMAINING_FIELDS_CONFIG = """
cluster: {name: c}
cnv: {edition: upstream}
hostPath: {enabled: true, backingClass: false}
storageClasses:
  custom:
    - name: all
      provisioner: example.com/disk
      parameters: {a: 1, b: on}
      mountOptions: [noatime]
      allowVolumeExpansion: false
      allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [1]}]}]
lvms:
  allUnusedDisks: true
  channel: stable-4.18
  deviceClasses: {a: {nodeSelector: {disk: 1}, fstype: xfs, sizePercent: 50}}
cloudstack:
  kubernetesVersion: v1.33.1
  workerNodeGroupConfigurations:
    a:
      machineGroupRef: {name: m}
      failureDomains: [1]
      upgradeRolloutStrategy: {type: RollingUpdate}
  machineConfigs:
    m:
      computeOffering: {id: 1}
      template: {id: 2, name: n}
      userCustomDetails: {a: 1}
      affinityGroupIds: [1]
      diskOffering: {id: 3, mountPath: /d, device: /dev/vdb, filesystem: xfs, label: d}
"""


@pytest.fixture
def assert_accepted(cluster):
    """A function that dry-runs a stream, with the real CRDs and strict validation."""
    cluster.run_kubectl("apply", "--server-side", "-f", require_corpus() / "crds")
    cluster.run_kubectl("wait", "--for=condition=Established", "crd", "--all")
    for name in ("eksa-system", "openshift-cnv", "kubevirt-hyperconverged", "openshift-storage"):
        cluster.run_kubectl("create", "namespace", name, code=None)

    def assert_accepted(stream):
        strict_flags = ("--server-side", "--dry-run=server", "--validate=strict", "-o", "name")
        accepted_names = cluster.run_kubectl("apply", *strict_flags, "-f", "-", stdin=stream).stdout
        assert len(accepted_names.splitlines()) == len(parse_yaml(stream))

    return assert_accepted


CONFIGS = sorted(EXAMPLES.rglob("storagegen.yaml"))


@cache
def render_example(config):
    chart = config.with_name("chart")
    if not chart.exists():
        chart = EXAMPLES / "chart"
    source = run_command(require_tool("helm3"), "template", "shop", chart).stdout
    return source, run_storagegen("render", "-c", config, stdin=source)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.parent.name)
def test_example_adds_objects_without_warning(config):
    source, result = render_example(config)
    assert len(parse_yaml(result.stdout)) > len(parse_yaml(source))
    assert result.stderr == ""


def test_api_server_accepts_examples_and_remaining_fields(assert_accepted):
    for config in CONFIGS:
        assert_accepted(render_example(config)[1].stdout)
    for version in ("v1beta1", "v1beta2"):
        plan = build_plan(
            REMAINING_FIELDS_CONFIG, overrides=[f"cloudstack.clusterApiVersion={version}"]
        )
        assert_accepted(render_text(plan))


def test_rendered_example_matches_chart_output():
    output = run_command(require_tool("helm3"), "template", "shop", EXAMPLES / "chart").stdout
    assert output == (EXAMPLES / "rendered.yaml").read_text()


@pytest.mark.parametrize("helm_name", ["helm3", "helm4"])
def test_helm_fails_when_piped_values_command_fails(helm_name, tmp_path):
    write_files(tmp_path, {"storagegen.yaml": "openstack: {availabilityZon: a}", "user.yaml": "{}"})
    for arguments in ([], ["-o", "json"], ["--no-such-flag"]):
        values_result = run_storagegen("values", *arguments, cwd=tmp_path, code=None)
        assert values_result.returncode
        command = ("template", EXAMPLES / "chart", "-f", "user.yaml", "-f", "-")
        result = run_command(
            require_tool(helm_name), *command, stdin=values_result.stdout, cwd=tmp_path, code=1
        )
        assert "failed to parse -" in result.stderr
