"""`storagegen-helm`, by itself and under the real helmfile."""

import os
import re

import pytest

from tests.support.objects import (
    dump_yaml,
    get_hash,
    index_by_name,
    make_claim_template,
    make_config_map,
    make_consumer,
    make_stateful_set,
    parse_yaml,
)
from tests.support.process import LAUNCHER, run_command, write_chart, write_files
from tests.support.simulated_node import DEFAULT_CLASS, start_pods
from tests.support.tools import require_tool

HELM_SHIM = LAUNCHER.with_name("storagegen-helm")

HELMFILE = """
environments: {staging: {}, prod: {}}
---
helmDefaults:
  kubeContext: test
  postRendererArgs:
    - --storagegen-config=base.yaml
    - --storagegen-config={{ .Environment.Name }}.yaml
releases:
  - {name: storage, chart: ./empty}
  - {name: web, chart: ./web, needs: [storage]}
  - name: db
    chart: ./db
    needs: [storage]
    postRendererArgs:
      - --storagegen-config=base.yaml
      - --storagegen-config={{ .Environment.Name }}.yaml
      - --storagegen-config=db-{{ .Environment.Name }}.yaml
"""
BASE = """
owner: storage
configHash: {salt: e5Jq0vXw7uLk2RbN}
aws:
  provision:
    fast: {type: gp3, iops: 4000, encrypted: true}
"""
CONFIGS = {"base.yaml": BASE} | dict.fromkeys(
    ("staging.yaml", "prod.yaml", "db-staging.yaml", "db-prod.yaml"), ""
)


@pytest.fixture
def project(tmp_path):
    database = make_stateful_set(claims=[make_claim_template(storageClassName="standard")])
    write_chart(tmp_path / "empty", "")
    write_chart(tmp_path / "web", dump_yaml(make_consumer(), make_config_map()))
    write_chart(tmp_path / "db", dump_yaml(database))
    return write_files(tmp_path, {"helmfile.yaml.gotmpl": HELMFILE, **CONFIGS})


def test_helmfile_adopts_modifies_expands_and_refuses(helm, cluster, namespace, project):
    def run_helmfile(*arguments, environment="prod", code=0):
        flags = ("--helm-binary", HELM_SHIM, "-e", environment, "-n", namespace)
        result = run_command(
            require_tool("helmfile"), *flags, *arguments, cwd=project, env=helm.env, code=code
        )
        return result.stdout if arguments[0] == "template" else result.stdout + result.stderr

    def get_pod_state():
        templates = [
            workload["spec"]["template"]
            for plural in ("deployments", "statefulsets")
            for workload in cluster.list_objects(plural, namespace).values()
        ]
        pods = cluster.list_objects("pods", namespace).values()
        return templates, [pod["metadata"]["uid"] for pod in pods]

    def render_class_parameters(environment):
        objects = parse_yaml(
            run_helmfile("template", "-l", "name=storage", environment=environment)
        )
        return index_by_name(objects, "StorageClass")["fast"]["parameters"]

    cluster.create(DEFAULT_CLASS)
    for name in ("web", "db"):
        helm("install", name, project / name, "-n", namespace)
    start_pods(cluster, namespace)
    initial_pod_state = get_pod_state()

    run_helmfile("sync")
    assert get_pod_state() == initial_pod_state
    owner = cluster.list_objects("storageclasses")["fast"]["metadata"]["annotations"]
    assert owner["meta.helm.sh/release-name"] == "storage"
    assert "added" not in run_helmfile(
        "diff", "--detailed-exitcode", "--context=3", "--suppress-secrets"
    )

    expansion = "volumeClaims: [{match: {kind: StatefulSet}, name: data, capacity: 5Gi}]"
    overlay = "aws: {provision: {fast: {iops: 6000}}}"
    write_files(project, {"prod.yaml": overlay, "db-prod.yaml": expansion})
    output = run_helmfile("apply")
    assert '+   iops: "6000"' in output
    assert "Upgrading release=web" not in output
    live_parameters = cluster.list_objects("storageclasses")["fast"]["parameters"]
    assert (live_parameters["iops"], render_class_parameters("staging")) == (
        "6000",
        live_parameters | {"iops": "4000"},
    )
    (pvc,) = cluster.list_objects("persistentvolumeclaims", namespace).values()
    assert pvc["spec"]["resources"]["requests"]["storage"] == "5Gi"
    assert get_pod_state() == initial_pod_state

    relabeled_deployment = make_consumer()
    for labels in (
        relabeled_deployment["spec"]["selector"]["matchLabels"],
        relabeled_deployment["spec"]["template"]["metadata"]["labels"],
    ):
        labels["tier"] = "front"
    write_chart(project / "web", dump_yaml(relabeled_deployment, make_config_map(data={"a": "2"})))
    before = cluster.take_snapshot(namespace)
    output = run_helmfile("apply", code=1)
    assert "--recreate Deployment/web" in output
    assert re.search(r"storagegen: .*refus.* upgrade", output)
    assert cluster.take_snapshot(namespace) == before


def test_helmfile_patches_are_applied_before_hashing(helm, project):
    def render_hash(value):
        patch = dump_yaml(make_config_map(data={"a": value}))
        releases = "releases: [{name: web, chart: ./web, strategicMergePatches: [patch.yaml]}]"
        write_files(project, {"patched.yaml": releases, "patch.yaml": patch})
        path = f"{require_tool('kustomize').parent}{os.pathsep}{helm.env['PATH']}"
        env = helm.env | {"PATH": path, "STORAGEGEN_CONFIG": "base.yaml"}
        command = (require_tool("helmfile"), "-b", HELM_SHIM, "-f", "patched.yaml", "template")
        objects = parse_yaml(run_command(*command, cwd=project, env=env).stdout)
        return get_hash(index_by_name(objects, "Deployment")["web"])

    assert render_hash("one") != render_hash("two")


def test_helmfile_with_explicit_post_renderer_works_through_shim(helm, project):
    release = "name: storage, chart: ./web, postRenderer: storagegen-render"
    arguments = "postRendererArgs: [-c, base.yaml, --release=storage]"
    state = f"helmBinary: {HELM_SHIM}\nreleases: [{{{release}, {arguments}}}]"
    write_files(project, {"named.yaml": state})
    run_command(
        require_tool("helmfile"),
        "-f",
        "named.yaml",
        "template",
        "--output-dir=out",
        cwd=project,
        env=helm.env,
    )
    objects = [
        item for path in project.glob("out/**/*.yaml") for item in parse_yaml(path.read_text())
    ]
    assert [item["kind"] for item in objects].count("StorageClass") == 5
    assert get_hash(index_by_name(objects, "Deployment")["web"])


def test_other_verbs_run_real_helm_without_recursion(helm, project):
    script = (
        write_files(project, {"script/helm": f'#!/bin/sh\nexec "{HELM_SHIM}" "$@"\n'})
        / "script/helm"
    )
    script.chmod(0o755)
    env = helm.env | {"PATH": f"{script.parent}{os.pathsep}{helm.env['PATH']}", "HELM_BIN": script}
    options = {"env": env, "cwd": project}
    for arguments in (
        ["version"],
        ["upgrade", "--help"],
        ["help", "install"],
        ["show", "chart", "upgrade"],
    ):
        actual = run_command(script, *arguments, code=None, **options)
        expected = helm(*arguments, code=None, cwd=project)
        assert (actual.returncode, actual.stdout) == (expected.returncode, expected.stdout)

    plugin = "{name: outer, version: 1.0.0, command: $HELM_BIN}"  # as helm-secrets calls back
    env["HELM_PLUGINS"] = write_files(project, {"plugins/outer/plugin.yaml": plugin}) / "plugins"
    for prefix in (["-n", "template"], ["outer"]):
        result = run_command(
            script, *prefix, "template", "web", "./web", "-c", "base.yaml", **options
        )
        assert get_hash(index_by_name(parse_yaml(result.stdout), "Deployment")["web"])

    env["PATH"] = f"{script.parent}{os.pathsep}{os.defpath}"
    assert "$STORAGEGEN_HELM" in run_command(script, "version", code=1, **options).stderr
