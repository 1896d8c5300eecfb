"""The Helm plugins: installing them, and post-renderer_flags under Helm 3 and Helm 4."""

import os
import re
import subprocess
from glob import glob

import pytest

from tests.support.helm import Helm
from tests.support.objects import (
    HASH_ANNOTATION,
    TOLERATIONS,
    get_hash,
    get_pod_spec,
    index_by_name,
    parse_yaml,
)
from tests.support.process import (
    EXAMPLES,
    LAUNCHER,
    build_environment,
    commit_all,
    copy_project,
    run_command,
    write_chart,
    write_files,
)
from tests.support.tools import ROOT, require_tool

CHART = EXAMPLES / "chart"
CONFIG_ENV = {"STORAGEGEN_CONFIG": EXAMPLES / "storagegen.yaml"}
PRIVATE_RUNTIME_ENV = {"STORAGEGEN_PYTHON": None}


def test_upgrade_restarts_only_workloads_with_changed_config(helm, cluster, namespace):
    def deploy_chart(verb, *arguments):
        renderer_flags = ("--post-renderer", helm.renderer)
        helm(verb, "shop", CHART, "-n", namespace, *renderer_flags, *arguments, env=CONFIG_ENV)
        web, db = cluster.get("deployments,statefulsets", "-n", namespace)["items"]
        assert get_pod_spec(web)["tolerations"] == TOLERATIONS
        return [(get_hash(item), item["metadata"]["generation"]) for item in (web, db)]

    web, db = deploy_chart("install")
    assert cluster.get("storageclass", "gp3")["parameters"]["iops"] == "6000"
    assert deploy_chart("upgrade") == [web, db]
    new_web, new_db = deploy_chart("upgrade", "--set", "greeting=changed")
    assert new_web[0] != web[0]
    assert new_db == db


def test_post_renderer_and_pipe_produce_same_objects(helm):
    direct = helm("template", "shop", CHART, "--post-renderer", helm.renderer, env=CONFIG_ENV)
    source = (EXAMPLES / "rendered.yaml").read_text()
    piped = helm("storagegen", "render", stdin=source, env=CONFIG_ENV)
    assert parse_yaml(direct.stdout) == parse_yaml(piped.stdout)


def test_post_renderer_args_are_applied(helm):
    arguments = [f"--post-renderer-args={argument}" for argument in ("--config-set", "aws=null")]
    result = helm(
        "template", "a", CHART, "--post-renderer", helm.renderer, *arguments, env=CONFIG_ENV
    )
    assert index_by_name(parse_yaml(result.stdout), "StorageClass") == {}


def test_list_with_shared_anchor_renders_on_helm_3_and_is_diagnosed_on_helm_4(helm, tmp_path):
    manifest = """\
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: &labels {app: web}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: *labels}
    spec: {template: {spec: {containers: [{name: web, envFrom: [{configMapRef: {name: a}}]}]}}}
"""
    write_chart(tmp_path, manifest, files={"storagegen.yaml": ""})
    command = ("template", "a", ".", "--post-renderer", helm.renderer)
    if helm.name == "helm3":
        assert HASH_ANNOTATION in helm(*command, cwd=tmp_path).stdout
    else:
        error_output = helm(*command, cwd=tmp_path, code=1).stderr
        assert re.search(r"Helm 4 .*\bList\b", error_output)


@pytest.mark.parametrize("stderr", ["pipe", "file"])
def test_renderer_error_is_printed_once_by_helm(helm, cluster, namespace, tmp_path, stderr):
    write_files(tmp_path, {"storagegen.yaml": "aws: {provison: []}"})
    command = [
        helm.binary,
        "install",
        "a",
        CHART,
        "-n",
        namespace,
        "--post-renderer",
        helm.renderer,
    ]
    with open(tmp_path / "log", "w+") as log:
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=build_environment(helm.env),
            stdout=subprocess.PIPE,
            stderr=log if stderr == "file" else subprocess.PIPE,
            text=True,
        )
    error_output = result.stderr or (tmp_path / "log").read_text()
    assert (result.returncode, result.stdout) == (1, "")
    assert error_output.count("storagegen.yaml:1: aws.provison: ") == 1
    assert "'provision'" in error_output
    assert cluster.take_snapshot(namespace) == {}


@pytest.mark.parametrize("name", ["helm3", "helm4"])
def test_install_update_and_uninstall_from_git_url(name, tmp_path):
    source, helm = commit_all(copy_project(tmp_path / "helm-storagegen")), Helm(name, tmp_path)
    helm.env |= CONFIG_ENV | (
        PRIVATE_RUNTIME_ENV if name == "helm4" else {}
    )  # both Helms run the same hook
    directories_without_helm = [
        directory for directory in os.get_exec_path() if not glob(f"{directory}/helm*")
    ]
    helm.env["PATH"] = os.pathsep.join([str(helm.binary.parent), *directories_without_helm])
    plugins = helm.env["HELM_DATA_HOME"] / "plugins"
    helm("plugin", "install", f"file://{source}", *["--verify=false"] * (name == "helm4"))
    renderer = (
        helm.renderer if name == "helm4" else plugins / "helm-storagegen/bin/storagegen-render"
    )
    result = helm("template", "shop", CHART, "--post-renderer", renderer)
    assert list(index_by_name(parse_yaml(result.stdout), "StorageClass")) == ["gp3"]

    (source / "postrender/__init__.py").write_text('__version__ = "9.9.9"\n')
    commit_all(source)
    helm("plugin", "update", "storagegen")
    assert helm("storagegen", "--version").stdout == "storagegen 9.9.9\n"
    assert helm("plugin", "list").stderr == ""

    helm("plugin", "uninstall", "storagegen")
    assert list(plugins.iterdir()) == []


OTHER_PLUGIN = {"other/plugin.yaml": "{name: other, version: 1.0.0, command: echo other}"}


@pytest.mark.parametrize("evidence", ["opt-out", "on PATH", "has a plugin", "HELM_PLUGINS"])
def test_install_with_helm_4_keeps_helm_3_working(tmp_path, evidence):
    helm3, helm4 = Helm("helm3", tmp_path), Helm("helm4", tmp_path)
    env = {
        "opt-out": {"STORAGEGEN_NO_RENDERER": "1"},
        "on PATH": {"PATH": f"{helm4.env['PATH']}{os.pathsep}{helm3.binary.parent}"},
        "HELM_PLUGINS": {"HELM_PLUGINS": tmp_path / "for-helm-4"},
    }
    if evidence == "has a plugin":
        write_files(helm3.env["HELM_DATA_HOME"] / "plugins", OTHER_PLUGIN)
    output = helm4("plugin", "install", ROOT, env=env.get(evidence)).stdout
    assert ("did not link" in output) == (evidence != "opt-out")
    assert helm3("plugin", "list").stderr == ""
    for helm in (helm3, helm4):
        result = helm("storagegen", "template", "a", "chart", cwd=EXAMPLES)
        assert "kind: StorageClass" in result.stdout


def test_documented_recipe_enables_post_renderer_on_both_helms(tmp_path):
    (recipe,) = re.findall(r"(?s)```sh\n(helm4\(\).*?)```", (ROOT / "docs/recipes.md").read_text())
    script = recipe.replace("/path/to/helm4", str(require_tool("helm4"))).replace("DIR", str(ROOT))
    script += f"""
        helm template a {CHART} --post-renderer {LAUNCHER}-render
        helm4 template a {CHART} --post-renderer storagegen-render
        helm other"""
    env = {
        "HOME": tmp_path,
        "XDG_DATA_HOME": tmp_path,
        "HELM_DATA_HOME": None,
        "PATH": f"{require_tool('helm3').parent}{os.pathsep}{os.environ['PATH']}",
    }
    write_files(tmp_path / "helm/plugins", OTHER_PLUGIN)
    output = run_command("sh", "-ec", script, env=env | CONFIG_ENV).stdout
    assert output.count("kind: StorageClass") == 2
    assert output.endswith("other\n")
