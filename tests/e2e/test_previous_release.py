"""Compatibility with the output of earlier releases, and with the Helm releases they deployed."""

import json
import re
from functools import cache

import pytest

from tests.support.helm import on_one_helm
from tests.support.objects import (
    HASH_ANNOTATION,
    dump_yaml,
    make_claim_template,
    make_config_map,
    make_consumer,
    make_stateful_set,
)
from tests.support.previous_releases import RELEASE_COMMITS, require_release
from tests.support.process import EXAMPLES, LAUNCHER, run_command, run_storagegen, write_files
from tests.support.simulated_node import DEFAULT_CLASS, start_pods
from tests.support.tools import list_stream_names, read_real_stream, require_tool

# The changelog's upgrade steps from 0.1.0: one for every config, and others by example.
DISABLE_SALT = "--config-set=configHash.salt=false"
EXAMPLE_STEPS = {"openstack": ["--config-set=openstack.cloudConfig.ignoreVolumeAZ=true"]}
SET_SALT = "--config-set=configHash.salt=a-new-salt-for-this-test"

CORPUS_CONFIG = """
aws: {}
configHash: {salt: sixteen-characters}
controlPlane: [{match: {kind: Deployment}, optional: true}]
"""
EXAMPLE_CONFIGS = sorted(EXAMPLES.rglob("storagegen.yaml"))


@pytest.fixture(scope="module")
def get_checkout(tmp_path_factory):
    """A function from a version to the directory of that release."""
    return cache(lambda version: require_release(version, tmp_path_factory.mktemp(version)))


@pytest.fixture(scope="module")
def run_both(get_checkout):
    """A function that runs one command with the current code and with 0.2.1, in that order."""
    launchers = (LAUNCHER, get_checkout("0.2.1") / "bin/storagegen")
    return lambda *arguments, **options: [
        run_command(launcher, *arguments, **options) for launcher in launchers
    ]


def run_helm_template(helm_executable, examples_directory, config):
    chart = config.with_name("chart")
    if not chart.exists():
        chart = examples_directory / "chart"
    return run_command(helm_executable, "template", "shop", chart).stdout


def collect_key_paths(value, path=""):
    """Return the path of every key in the JSON `value`. List items share the path of their list."""
    if isinstance(value, list):
        return {*collect_key_paths(item, f"{path}[]") for item in value}
    if isinstance(value, dict):
        children = {f"{path}.{key}": child for key, child in value.items()}
        return {*children} | {*collect_key_paths(child, key) for key, child in children.items()}
    return set()


def assert_same_json_keys(results, nonempty_lists):
    """Compare the keys of two outputs. `nonempty_lists` guards against a vacuous comparison."""
    actual, expected = (collect_key_paths(json.loads(result.stdout)) for result in results)
    assert actual == expected
    for list_path in nonempty_lists:
        assert any(path.startswith(f"{list_path}[].") for path in expected), list_path


def test_examples_of_0_1_0_render_same_bytes_after_upgrade_steps(get_checkout, helm):
    checkout = get_checkout("0.1.0")
    for config in sorted(checkout.glob("examples/**/storagegen.yaml")):
        source = run_helm_template(helm.binary, checkout / "examples", config)
        arguments = ("render", "-c", config)
        expected = run_command(checkout / "bin/storagegen", *arguments, stdin=source).stdout
        steps = (DISABLE_SALT, *EXAMPLE_STEPS.get(config.parent.name, ()))
        assert run_storagegen(*arguments, *steps, stdin=source).stdout == expected


@pytest.mark.parametrize("config", EXAMPLE_CONFIGS, ids=lambda path: path.parent.name)
def test_example_output_matches_0_2_1(run_both, config):
    source = run_helm_template(require_tool("helm3"), EXAMPLES, config)
    actual, expected = run_both("render", "-c", config, stdin=source)
    assert actual.stdout == expected.stdout

    # `manifests` fails for a config that needs its chart, and `values` if no chart is supported.
    for command in ("manifests", "values"):
        actual, expected = run_both(command, "-c", config, code=None)
        assert (actual.returncode, actual.stdout) == (expected.returncode, expected.stdout)


@pytest.mark.parametrize("name", list_stream_names())
def test_corpus_render_matches_0_2_1(run_both, name, tmp_path):
    write_files(tmp_path, {"storagegen.yaml": CORPUS_CONFIG})
    actual, expected = run_both("render", stdin=read_real_stream(name), cwd=tmp_path)
    assert actual.stdout == expected.stdout


def test_explain_json_keys_match_0_2_1(run_both, tmp_path):
    source = (EXAMPLES / "rendered.yaml").read_text()
    previous_manifest = run_storagegen("render", stdin=source, cwd=EXAMPLES).stdout
    assert HASH_ANNOTATION in previous_manifest
    write_files(tmp_path, {"previous.yaml": previous_manifest})
    arguments = ("explain", "-o", "json", SET_SALT, "--since", tmp_path / "previous.yaml")
    assert_same_json_keys(run_both(*arguments, stdin=source, cwd=EXAMPLES), [".objects"])


def test_argocd_parameters_match_0_2_1(run_both):
    results = run_both("argocd", "parameters")
    assert_same_json_keys(results, [""])
    actual, expected = ([item["name"] for item in json.loads(result.stdout)] for result in results)
    assert actual == expected


@on_one_helm
def test_check_and_diff_json_keys_match_0_2_1(run_both, release):
    def make_objects(size, setting):
        template = make_claim_template(size=size, storageClassName="standard")
        config_map = make_config_map(data={"a": setting})
        return make_stateful_set(claims=[template]), make_consumer(), config_map

    release.cluster.create(DEFAULT_CLASS)
    release.set_objects(*make_objects("2Gi", "old")).run("install")
    start_pods(release.cluster, release.namespace)
    flags = ("-n", release.namespace, "-o", "json")
    options = {"env": release.helm.env, "cwd": release.directory}

    # `diff` plans the expansion and refuses the shrink. `check` is for plain Helm, so both fail.
    for size, diff_exit_code in (("3Gi", 0), ("1Gi", 1)):
        objects = make_objects(size, "new")
        release.set_objects(*objects)
        stream = dump_yaml(*objects)
        results = run_both("check", "--release=web", *flags, stdin=stream, code=1, **options)
        assert_same_json_keys(results, [".findings"])
        results = run_both("diff", "web", "chart", *flags, code=diff_exit_code, **options)
        assert_same_json_keys(results, [".findings", ".objects", ".pods"])


@pytest.mark.parametrize("version", RELEASE_COMMITS)
def test_deployed_release_upgrades_without_restart_or_new_class(get_checkout, release, version):
    def get_state():
        workloads = release.get("deployments,statefulsets,daemonsets")["items"]
        pod_templates = [workload["spec"]["template"] for workload in workloads]
        return pod_templates, release.get_uids("storageclasses", "pods")

    release.cluster.call_api("POST", "storageclasses", body=DEFAULT_CLASS)
    stream = b"".join(map(read_real_stream, ("bitnami-postgresql", "prometheus"))).decode()
    release.set_manifest(re.sub(r'(?m)(namespace: )"?apps"?$', rf"\1{release.namespace}", stream))
    release.configure("{aws: {}, controlPlane: [{match: {kind: Deployment}}]}")
    supports_salt = version != "0.1.0"
    run_command(
        get_checkout(version) / "bin/storagegen",
        *("install", "web", "chart", "-n", release.namespace),
        *([SET_SALT] if supports_salt else []),
        env=release.helm.env,
        cwd=release.directory,
    )
    start_pods(release.cluster, release.namespace)
    expected_state = get_state()

    if not supports_salt:
        assert "configHash" in release.assert_refused("upgrade")
    release.run("upgrade", SET_SALT)
    actual_state = get_state()
    release.run_helm("uninstall", "web")
    assert actual_state == expected_state
