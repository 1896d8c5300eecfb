import base64
import json
import os
import pty
import re
import subprocess

import pytest

from tests.support.objects import (
    dump_yaml,
    get_hash,
    make_config_map,
    make_consumer,
    make_pvc,
    make_resource,
    make_secret,
    make_workload,
    render_objects,
    render_text,
)
from tests.support.process import EXAMPLES, LAUNCHER, build_environment, run_storagegen, write_files

SECRET = "hunter2-s3cret"


@pytest.fixture
def explain(tmp_path):
    """Return a function that runs `explain`, returns its JSON and stores its text in `.text`."""

    def run_explain(config, *inputs, flags=(), files=None):
        write_files(tmp_path, {"storagegen.yaml": config, **(files or {})})
        options = {"stdin": dump_yaml(*inputs), "cwd": tmp_path}
        flags = (*flags, "--config-set=configHash.salt=false")
        run_explain.text = run_storagegen("explain", *flags, **options).stdout
        return json.loads(run_storagegen("explain", "-o", "json", *flags, **options).stdout)

    return run_explain


def test_changed_object_has_a_diff_and_a_reason(explain):
    source = (make_consumer(tolerations=[{"key": "gpu"}]), make_config_map())
    config = "controlPlane:\n  - match: {}"
    explain(config, *source)
    assert explain.text == (
        "Deployment web: changed\n"
        "  placed by storagegen.yaml:2: controlPlane[0]\n"
        "  hashes ConfigMap conf (a)\n"
        "    spec:\n"
        "      template:\n"
        "        metadata:\n"
        "  +       annotations:\n"
        f'  +         storagegen/config-hash: "{get_hash(render_objects(config, *source)[0])}"\n'
        "        spec:\n"
        "          tolerations:\n"
        "  +         - key: node-role.kubernetes.io/control-plane\n"
        "  +           operator: Exists\n"
        "  +           effect: NoSchedule\n"
        "  +         - key: node-role.kubernetes.io/master\n"
        "  +           operator: Exists\n"
        "  +           effect: NoSchedule\n"
        "\n"
        "0 added, 1 changed, 1 unchanged\n"
    )


def test_reason_is_reported_for_each_unhashed_reference(explain):
    key = {"configMapKeyRef": {"name": "conf", "key": "absent"}}
    inputs = (
        make_consumer("elsewhere", name="unseen"),
        make_consumer(ref="secretRef", name="skipped"),
        make_consumer(name="job", kind="Job", api="batch/v1"),
        make_consumer(name="hook", metadata={"annotations": {"helm.sh/hook": "test"}}),
        make_workload("key", container={"env": [{"name": "A", "valueFrom": key}]}),
    )
    explain("configHash: {skip: [{kind: Secret}]}", *inputs, make_config_map(), make_secret())
    for expected in (
        "doesn't hash ConfigMap elsewhere: not in the chart's output",
        "doesn't hash Secret conf: it is exempted",
        "no hash: a Job has no rolling update",
        "no hash: it is a Helm hook",
        "not set: absent",
    ):
        assert expected in explain.text


def test_since_reports_restart_reasons(explain):
    def make_chart(password, image):
        consumers = (make_consumer(name="steady"), make_consumer(ref="secretRef", name="rotated"))
        data = {"a": password, "b": "same"}
        return (
            *consumers,
            make_workload("new", container={"image": image}),
            make_config_map(),
            make_secret(stringData=data),
        )

    files = {"before.yaml": render_text("", dump_yaml(*make_chart("old", "1")))}
    report = explain("", *make_chart(SECRET, "2"), flags=("--since", "before.yaml"), files=files)
    assert {
        entry["name"]: (entry["hash"]["restarts"], entry["hash"]["changes"])
        for entry in report["objects"]
        if entry["hash"]
    } == {
        "steady": (False, []),
        "rotated": (True, ["Secret conf, key a changed"]),
        "new": (True, ["spec.template: containers changed"]),
    }
    assert SECRET not in explain.text


def test_secret_values_are_absent_from_changed_and_context_lines(explain):
    encoded = base64.b64encode(SECRET.encode()).decode()
    metadata = {"labels": {"storagegen/managed": "true"}, "annotations": {"last-applied": SECRET}}
    stale = make_secret(
        "cloud-config", metadata, data={"cloud.conf": encoded}, stringData={"a": SECRET}
    )
    consumer = make_consumer(
        ref="secretRef", env=[{"value": SECRET}], tolerations=[{"value": SECRET}]
    )
    resource_list = {"kind": "List", "items": [make_secret(stringData={"a": SECRET}), consumer]}
    config = "{openstack: {cloudConfig: {file: c, create: true}}, controlPlane: [{match: {}}]}"
    for inputs in ([json.dumps(resource_list)], [stale, resource_list]):
        report = explain(config, *inputs, files={"c": SECRET + "-new"})
        assert 'cloud.conf: "(hidden)"' in explain.text
        for output in (explain.text, json.dumps(report)):
            assert SECRET not in output
            assert encoded[:12] not in output


def test_excluded_objects_are_reported(explain):
    report = explain("{aws: {}, storageClasses: {exclude: ['s..']}, cnv: {}}")
    assert report["summary"] == {"added": 6, "changed": 0, "unchanged": 0}
    assert re.search(r"StorageClass sc1 .* storagegen.yaml:1: storageClasses.exclude", explain.text)
    assert "no HostPathProvisioner" in explain.text


@pytest.mark.parametrize(("no_color", "is_colored"), [(None, True), ("", True), ("1", False)])
def test_terminal_output_is_colored_unless_no_color_is_set(no_color, is_colored):
    reader, terminal = pty.openpty()
    env = build_environment({"NO_COLOR": no_color, "TERM": "xterm"})
    command = [LAUNCHER, "explain", "--config-set", "controlPlane=null"]
    subprocess.run(command, input=b"", stdout=terminal, cwd=EXAMPLES, env=env, check=True)
    assert (b"\x1b[32m" in os.read(reader, 4096)) == is_colored
    os.close(reader)
    os.close(terminal)


def test_removing_the_hash_restarts_pods_except_with_on_delete(explain):
    database = make_consumer(name="database", kind="StatefulSet")
    database["spec"]["updateStrategy"] = {"type": "OnDelete"}
    chart = (make_consumer(), database, make_config_map())
    options = {"flags": ("--since", "old"), "files": {"old": render_text("", dump_yaml(*chart))}}
    rolling, on_delete = explain("configHash: {enabled: false}", *chart, **options)["objects"]
    assert (rolling["hash"]["restarts"], rolling["hash"]["changes"]) == (
        True,
        ["the hash is removed"],
    )
    assert on_delete["hash"]["restarts"] is False


def test_since_compares_with_the_previous_manifest(explain):
    config = "aws: {provision: [{name: gp3, type: gp3, iops: %d}]}"
    chart = (make_consumer(), make_config_map())
    options = {
        "flags": ("--since", "old"),
        "files": {"old": render_text(config % 4000, dump_yaml(*chart))},
    }
    report = explain(config % 5000, *chart, make_workload("other"), **options)
    assert report["summary"] == {
        "added": 1,
        "changed": 1,
        "removed": 0,
        "unchanged": 5,
        "restarting": 0,
    }
    assert '-   iops: "4000"\n  +   iops: "5000"' in explain.text
    assert "not in the --since manifest" in explain.text


def test_since_reports_removed_objects_and_ignores_hooks(explain):
    previous = dump_yaml(make_pvc("data", "gp3", size="100Gi"), make_config_map())
    hook = make_config_map("hook", {"annotations": {"helm.sh/hook": "pre-upgrade"}})
    equivalent_config_map = (
        "kind: ConfigMap\napiVersion: v1\nmetadata: {name: conf, labels: {}}\ndata: {a: '1'}\n"
    )
    report = explain(
        "", equivalent_config_map, hook, flags=("--since", "old"), files={"old": previous}
    )
    assert [(entry["name"], entry["change"]) for entry in report["objects"]] == [
        ("data", "removed")
    ]
    assert '-       storage: "100Gi"' in explain.text


def test_empty_input_is_reported(tmp_path):
    write_files(tmp_path, {"storagegen.yaml": "", "old": ""})
    assert "before the pipe fail?" in run_storagegen("explain", cwd=tmp_path).stderr
    assert (
        "no objects to compare"
        in run_storagegen("explain", "--since=old", cwd=tmp_path, code=1).stderr
    )


def test_unmatched_skip_and_exclude_rules_are_reported(explain):
    config = (
        "{aws: {}, storageClasses: {exclude: [gp-2]}, configHash: {skip: [{kind: Deploymnet}]}}"
    )
    messages = explain(config, make_consumer(), make_config_map())["notes"]
    assert [message.partition(": matches no")[0] for message in messages] == [
        "storagegen.yaml:1: storageClasses.exclude[0]",
        "storagegen.yaml:1: configHash.skip[0]",
    ]


def test_reloaded_generated_and_hook_sources_are_not_reported_as_unseen(explain):
    sidecar = {"image": "configmap-reload", "volumeMounts": [{"name": "v"}]}
    reloading = make_workload(
        container=sidecar, volumes=[{"name": "v", "configMap": {"name": "conf"}}]
    )
    spec = {"secretName": "tls", "dnsNames": ["a"]}
    inputs = (
        *(reloading, make_config_map()),
        make_consumer("tls", "secretRef", name="tls"),
        make_resource("cert-manager.io/v1", "Certificate", "cert", spec=spec),
        make_consumer(ref="secretRef", name="hooked"),
        make_secret(metadata={"annotations": {"helm.sh/hook": "pre-install"}}),
    )
    explain("", *inputs)
    assert "doesn't hash ConfigMap conf: a sidecar reloads it" in explain.text
    assert "hashes Secret tls (spec.dnsNames): generated by Certificate cert" in explain.text
    assert "doesn't hash Secret conf: it is a Helm hook" in explain.text
    assert "not in the chart's output" not in explain.text


@pytest.mark.parametrize("command", ["render", "explain"])
def test_only_the_owner_release_gets_generated_objects(tmp_path, command):
    write_files(tmp_path, {"storagegen.yaml": "{owner: storage, aws: {}}"})
    for release in ("storage", "web"):
        output = run_storagegen(command, "--release", release, cwd=tmp_path).stdout
        assert ("ebs.csi.aws.com" in output) == (release == "storage")
    assert "--release" in run_storagegen(command, cwd=tmp_path, code=None).stderr


def test_json_keys_and_values_are_stable(explain):
    report = explain("", make_consumer(), make_config_map())
    digest = get_hash(render_objects("", make_consumer(), make_config_map())[0])
    reference = {"source": "ConfigMap conf", "status": "hashed", "keys": ["a"], "detail": ""}
    assert report == {
        "summary": {"added": 0, "changed": 1, "unchanged": 1},
        "notes": [],
        "objects": [
            {
                "kind": "Deployment",
                "namespace": "",
                "name": "web",
                "change": "changed",
                "notes": [],
                "hash": {
                    "value": digest,
                    "reason": "",
                    "references": [reference],
                    "restarts": None,
                    "changes": [],
                },
                "diff": [
                    "  spec:",
                    "    template:",
                    "      metadata:",
                    "+       annotations:",
                    f'+         storagegen/config-hash: "{digest}"',
                ],
            }
        ],
    }
