"""The plugin behind Argo CD's repo-server and sidecars, compared with native Helm support."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import yaml

from tests.support.argocd import (
    HASH_KEY,
    encode_helm_source,
    encode_plugin_source,
    start_repo_server,
)
from tests.support.objects import index_by_name, parse_yaml
from tests.support.process import EXAMPLES, commit_all, run_command, run_storagegen, write_files
from tests.support.tools import ROOT, require_tool

FACTS_TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  release: {{ .Release.Name }} in {{ .Release.Namespace }}
  version: {{ .Capabilities.KubeVersion.Version }}
  api: {{ .Capabilities.APIVersions.Has "example.com/v1" | quote }}
  values: {{ toJson .Values | quote }}
"""
TEST_HOOK = "{apiVersion: v1, kind: Pod, metadata: {name: t, annotations: {helm.sh/hook: test}}}"
LAYERS = [f"envs/{name}.yaml" for name in ("a", "z", ".hidden", "m/c", "m/deep/d", "m-2/e", "[x]")]


def make_layer(name):
    """Return values that share one key with each other layer, to reveal the order of each pair."""
    return json.dumps({" ".join(sorted([name, other])): name for other in LAYERS})


FILES = {
    "apps/shop/templates/facts.yaml": FACTS_TEMPLATE,
    "apps/shop/templates/test.yaml": TEST_HOOK,
    "apps/shop/crds/crd.yaml": "{apiVersion: apiextensions.k8s.io/v1, "
    "kind: CustomResourceDefinition, metadata: {name: a.example.com}}",
    "apps/shop/values.schema.json": '{"properties": {"forbidden": false}}',
    "apps/shop/more.yaml": "{a: file, b: file, c: file}",
    "apps/shop/dest.yaml": "{from: the namespace's file}",
    "apps/shop/banner.txt": "two, lines\nof $text\n",
    "clusters/prod/values.yaml": "{b: root, c: root}",
    "clusters/prod/storagegen.yaml": "storageClasses: {exclude: [gp2]}",
    "apps/classes/storagegen.yaml": "openstack:",
    **{name: make_layer(name) for name in LAYERS},
}
VALUES = {
    "values-files": ["more.yaml", "/clusters/prod/values.yaml"],
    "values": "c: inline, in which $ARGOCD_APP_NAME is text",
    "set": {"greeting": "a,b=c", "list": "{x,y}", "number": "1"},
    "set-string": {"text": "1"},
    "set-file": {"banner": "banner.txt", "root": "/apps/shop/$ARGOCD_APP_NAMESPACE.yaml"},
    "release-name": "other",
}
SWITCHES = {
    "values-files": ["missing.yaml", "missing/*.yaml", "${ARGOCD_APP_NAMESPACE}.yaml"],
    "set": {"forbidden": "1"},
    "ignore-missing-value-files": "true",
    "skip-crds": "true",
    "skip-tests": "true",
    "skip-schema-validation": "true",
    "namespace": "elsewhere",
    "kube-version": "1.30.1",
    "api-versions": ["other.example.com/v1"],
}
VARIABLE_NAMES = [
    *("NAME", "NAMESPACE", "PROJECT_NAME", "REVISION", "REVISION_SHORT", "REVISION_SHORT_8"),
    *("SOURCE_PATH", "SOURCE_REPO_URL", "SOURCE_TARGET_REVISION", "PARAMETERS"),
]
FUZZ_TOKENS = ["$", "$", "${", "}", "ARGOCD_APP_NAME", "STORAGEGEN_HASH_KEY", "PATH", *"1-é _*,"]
VARIABLES = {
    "set": {name: f"$ARGOCD_APP_{name}" for name in VARIABLE_NAMES},
    "set-string": {
        f"k{seed}": "".join(random.Random(seed).choices(FUZZ_TOKENS, k=6)) for seed in range(300)
    },
}
GLOBS = [
    ["/envs/*.yaml"],
    ["../../envs/**/*.yaml"],
    ["/envs/**/[^a-c].yaml", "/envs/?.yaml", "/*/m*/*.yaml"],
    ["/envs/*.yaml", "/envs/a.yaml", "/envs/m/c.yaml", "/envs/a.yaml"],
    ["/envs/{z,a}.y*", "/envs/{m-2,m}/*.yaml", "/envs/\\[x\\].yaml"],
]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    directory = tmp_path_factory.mktemp("repository")
    shutil.copytree(EXAMPLES / "chart", directory / "apps/shop")
    shutil.copy(EXAMPLES / "storagegen.yaml", directory / "apps/shop")
    write_files(directory, FILES)
    (directory / "envs/current").symlink_to("m-2")
    return commit_all(directory)


@pytest.fixture(scope="module")
def server_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("argocd")


@pytest.fixture(scope="module")
def argocd(server_directory):
    with start_repo_server(server_directory) as server:
        yield server


def remove_sync_annotations(item):
    annotations = item["metadata"].get("annotations", {})
    for key in [key for key in annotations if key.startswith(("argocd.", "storagegen/digest"))]:
        del annotations[key]
    return item


@pytest.mark.parametrize(
    "parameters", [{}, VALUES, SWITCHES, VARIABLES, *({"values-files": globs} for globs in GLOBS)]
)
def test_output_equals_post_rendered_native_helm_output(argocd, repository, parameters):
    native = argocd.generate(repository, "apps/shop", encode_helm_source(parameters))
    assert index_by_name(native, "StorageClass") == {}
    has_api = json.loads(index_by_name(native, "ConfigMap")["facts"]["data"]["api"])
    assert has_api == ("api-versions" not in parameters)
    stream = "\n---\n".join(map(json.dumps, native))
    rendered = run_storagegen(
        "render", stdin=stream, cwd=EXAMPLES, env={"STORAGEGEN_HASH_KEY": HASH_KEY}
    )

    # With no `plugin` field at all, the file storagegen.yaml chooses the plugin.
    source_fields = [encode_plugin_source(parameters)] if parameters else []
    actual = argocd.generate(repository, "apps/shop", *source_fields)
    assert list(map(remove_sync_annotations, actual)) == parse_yaml(rendered.stdout)


@pytest.mark.parametrize(
    "parameters",
    [{"values-files": ["no.yaml"]}, {"values-files": ["no/*"]}, {"set": {"forbidden": "1"}}],
)
def test_invalid_input_fails_as_under_native_helm(argocd, repository, parameters):
    for encode_source in (encode_helm_source, encode_plugin_source):
        with pytest.raises(grpc.RpcError, match=r"no\.yaml|no/\*|schema"):
            argocd.generate(repository, "apps/shop", encode_source(parameters))


def test_example_application_renders(argocd, repository):
    source = yaml.safe_load((ROOT / "argocd/application.yaml").read_text())["spec"]["source"]
    parameters = {entry.pop("name"): entry.popitem()[1] for entry in source["plugin"]["parameters"]}
    classes = index_by_name(
        argocd.generate(repository, source["path"], encode_plugin_source(parameters)),
        "StorageClass",
    )
    assert list(classes) == ["gp3", "sc1", "st1"]
    assert (
        "storageclass.kubernetes.io/is-default-class" in classes["gp3"]["metadata"]["annotations"]
    )


def test_app_without_chart_has_only_generated_objects(argocd, repository):
    objects = argocd.generate(repository, "apps/classes")
    assert [item["metadata"]["name"] for item in objects] == ["cinder"]


def test_parameters_are_announced(argocd, repository):
    announced = argocd.list_parameter_names(repository, "apps/shop")
    assert set(announced) == {*VALUES, *SWITCHES, "config", "config-inline", "config-set"}


def test_error_is_reported_to_argo_cd(argocd, repository):
    outside_source = encode_plugin_source({"values-files": ["../../../outside.yaml"]})
    with pytest.raises(grpc.RpcError, match=r"outside\.yaml leads outside the repository"):
        argocd.generate(repository, "apps/shop", outside_source)


def test_concurrent_requests_agree_and_leave_no_temporary_files(
    argocd, server_directory, repository
):
    def generate_json(_):
        return json.dumps(argocd.generate(repository, "apps/shop", encode_plugin_source(VALUES)))

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(generate_json, range(8)))) == 1
    assert [path.name for path in server_directory.glob("storagegen/tmp/*")] == ["_cmp_server"]


def test_kustomize_patch_and_helm_values_add_the_same_sidecars(tmp_path):
    base = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "argocd-repo-server"},
        "spec": {"template": {"spec": {"containers": [{"name": "argocd-repo-server"}]}}},
    }
    shutil.copy(ROOT / "argocd/repo-server-patch.yaml", tmp_path)
    kustomization = "{resources: [base.json], patches: [{path: repo-server-patch.yaml}]}"
    write_files(tmp_path, {"base.json": json.dumps(base), "kustomization.yaml": kustomization})
    output = run_command(require_tool("kustomize"), "build", tmp_path).stdout
    pod = parse_yaml(output)[0]["spec"]["template"]["spec"]
    values = yaml.safe_load((ROOT / "argocd/values.yaml").read_text())["repoServer"]
    assert pod["containers"] == [{"name": "argocd-repo-server"}, *values["extraContainers"]]
    assert pod["volumes"] == values["volumes"]
