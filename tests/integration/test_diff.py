"""The `diff` command against a real API server."""

import base64
import json

from tests.support.findings import assert_message, parse_executed_steps
from tests.support.helm import on_one_helm
from tests.support.objects import (
    dump_yaml,
    make_claim_template,
    make_config_map,
    make_consumer,
    make_hook,
    make_pvc,
    make_resource,
    make_secret,
    make_stateful_set,
    make_workload,
)
from tests.support.process import run_storagegen, write_chart
from tests.support.release import make_job
from tests.support.simulated_node import start_pods
from tests.support.tools import read_real_stream

SALT_CONFIG = "configHash: {salt: e5Jq0vXw7uLk2RbN}\n"
IOPS_CONFIG = SALT_CONFIG + "aws: {provision: [{name: db, type: gp3, iops: %d}]}"
LOOKUP_SECRET = """
{{- $old := lookup "v1" "Secret" .Release.Namespace "conf" }}
apiVersion: v1
kind: Secret
metadata: {name: conf}
data: {password: "{{ dig "data" "password" (randAlphaNum 12 | b64enc) $old }}"}
"""


def run_diff(release, *flags, code=2):
    """Return the JSON report of `diff`, and assert that it does not modify the cluster."""
    snapshot = release.cluster.take_snapshot(release.namespace)
    result = release.run("diff", "-o", "json", "--detailed-exitcode", *flags, code=code)
    assert release.cluster.take_snapshot(release.namespace) == snapshot
    return json.loads(result.stdout)


def get_changes(report):
    return {f"{entry['kind']} {entry['name']}": entry["change"] for entry in report["objects"]}


def get_force_flags(release):
    return ["--force-conflicts"] if release.helm.name == "helm4" else []


def make_database(size):
    return make_stateful_set(claims=[make_claim_template(size=size, storageClassName="standard")])


def test_unchanged_release_with_lookup_and_hooks_has_no_diff(release):
    manifest = dump_yaml(
        make_consumer(ref="secretRef"),
        make_hook(make_config_map("before"), "pre-install,pre-upgrade"),
        make_hook(make_config_map("test-{{ randAlpha 5 | lower }}"), "test"),
    )
    seed_hook = dump_yaml(make_hook(make_config_map("seed"), "post-install"))
    install_only = "{{ if .Release.IsInstall }}\n" + seed_hook + "{{ end }}"
    write_chart(release.chart, LOOKUP_SECRET, manifest, install_only)
    release.configure(IOPS_CONFIG % 4000)
    changes = get_changes(run_diff(release))
    assert set(changes.values()) == {"added"}
    assert {"ConfigMap seed", "StorageClass db", "Secret conf"} <= changes.keys()
    release.run("install")
    for output_format in ("text", "markdown"):
        result = release.run("diff", "--detailed-exitcode", "-o", output_format)
        assert result.stdout == ""
        assert_message(result.stderr, f"{release.namespace}/web")


def test_real_chart_deployed_by_plain_helm_has_no_diff(release, default_class):
    stream = read_real_stream("bitnami-redis").replace(b'namespace: "apps"', b"")
    release.set_manifest(stream).configure(SALT_CONFIG)
    release.run_plain("install", "--no-hooks")
    assert release.run("diff", "--detailed-exitcode").stdout == ""


def test_diff_shows_the_plan_that_upgrade_executes(release, default_class):
    def set_chart(size, log_level, *extra_items):
        settings = make_config_map(data={"app.ini": f"[log]\nlevel = {log_level}\nformat = json\n"})
        items = (make_database(size), make_consumer(), settings, make_workload("steady"))
        release.set_objects(*items, *extra_items)

    set_chart("1Gi", "info", make_config_map("old"), make_hook(make_config_map("hook")))
    release.configure(IOPS_CONFIG % 4000)
    release.run("install")
    start_pods(release.cluster, release.namespace)

    changed_hook = make_hook(make_config_map("hook", data={"a": "2"}))
    set_chart("2Gi", "debug", make_config_map("new"), changed_hook)
    release.configure(IOPS_CONFIG % 5000)
    report = run_diff(release)
    assert get_changes(report) == {
        "StorageClass db": "changed",
        "StatefulSet db": "changed",
        "Deployment web": "changed",
        "ConfigMap conf": "changed",
        "ConfigMap hook": "changed",
        "ConfigMap new": "added",
        "ConfigMap old": "removed",
    }
    (pods,) = report["pods"]
    assert (pods["name"], pods["restarts"]) == ("web", True)
    (reason,) = pods["reasons"]
    assert_message(reason, "ConfigMap conf", "app.ini", "changed")
    text = release.run("diff").stdout
    assert "# line 2\n  -     level = info\n  +     level = debug\n\n" in text
    assert '-   iops: "4000"\n  +   iops: "5000"' in text
    assert "steady" not in text

    steps = parse_executed_steps(release.run("upgrade").stderr)
    assert report["steps"] == steps
    assert len(steps) == 4
    assert run_diff(release, code=0)["objects"] == []


@on_one_helm
def test_diff_explains_reloaded_config_and_shows_adoption_changes(release):
    sidecar = {"image": "configmap-reload", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
    web = make_workload(container=sidecar, volumes=[{"name": "v", "configMap": {"name": "conf"}}])
    release.set_objects(web, make_config_map()).run("install")
    release.cluster.create(make_config_map("adopted"), namespace=release.namespace)
    release.set_objects(web, make_config_map(data={"a": "2"}), make_config_map("adopted"))
    report = run_diff(release, "--take-ownership")
    (pods,) = report["pods"]
    assert pods["restarts"] is False
    assert_message(pods["reasons"][0], "ConfigMap conf", "changed")
    assert_message(pods["reasons"][1], "sidecar", "configHash.always")
    (diff_lines,) = (entry["diff"] for entry in report["objects"] if entry["name"] == "adopted")
    assert any("meta.helm.sh/release-name" in line for line in diff_lines)
    assert "+ data:" not in diff_lines


@on_one_helm
def test_diff_shows_changes_that_would_be_refused(release, default_class):
    release.set_objects(make_pvc("data", "standard"), make_job()).run("install")
    start_pods(release.cluster, release.namespace)
    release.set_objects(make_job(container={"image": "other"}))
    report = run_diff(release, code=1)
    assert get_changes(report) == {
        "Job migrate": "changed",
        "PersistentVolumeClaim data": "removed",
    }
    assert {finding["check"] for finding in report["findings"]} == {"data-loss", "job-changed"}
    assert_message(release.run("diff", "-o", "markdown", code=1).stdout, ("**", "refused", "**"))
    report = run_diff(release, "--allow=data-loss", "--recreate=Job/migrate")
    assert "Job" in report["steps"][0]


def test_diff_includes_drift_that_helm_would_revert(release):
    resources = {"resources": {"limits": {"cpu": "1000m"}}}  # The server normalizes it to "1".
    release.set_objects(make_workload(container=resources), make_config_map(), make_secret())
    release.run("install")
    release.cluster.call_api("DELETE", "configmaps", "conf", release.namespace)
    release.patch_object("deployments", "web", {"spec": {"paused": True}})
    assert get_changes(run_diff(release)) == {"ConfigMap conf": "added"}

    release.run_kubectl("set", "image", "deploy/web", "web=hotfix")
    report = run_diff(release, *get_force_flags(release))
    assert get_changes(report) == {"ConfigMap conf": "added", "Deployment web": "changed"}
    assert "-           image: hotfix" in [*entry["diff"] for entry in report["objects"]]
    assert report["summary"]["restarting"] == 1


def test_read_only_user_gets_the_same_plan(release, default_class):
    user, rbac_group = f"reader-{release.namespace}", "rbac.authorization.k8s.io"
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    binding = {
        "roleRef": {"apiGroup": rbac_group, "kind": "ClusterRole", "name": user},
        "subjects": [{"kind": "User", "name": user}],
    }
    release.cluster.create(
        make_resource(f"{rbac_group}/v1", "ClusterRole", user, rules=rules),
        make_resource(f"{rbac_group}/v1", "ClusterRoleBinding", user, **binding),
    )
    release.set_objects(make_database("1Gi"), make_config_map(data={"a": "1"})).run("install")
    start_pods(release.cluster, release.namespace)
    assert run_diff(release, "--kube-as-user", user, code=0)["objects"] == []

    release.set_objects(make_database("2Gi"), make_config_map(data={"a": "2"}))
    report = run_diff(release, "--kube-as-user", user)
    assert get_changes(report) == {"ConfigMap conf": "changed", "StatefulSet db": "changed"}
    assert report["checks"]["rejected"] == "not checked"
    assert report["steps"] == run_diff(release)["steps"]


@on_one_helm
def test_value_that_only_the_live_secret_has_is_redacted(release):
    data = {"a": "first"}
    release.set_objects(make_secret(stringData=data), make_config_map(data=data)).run("install")
    release.patch_object("secrets", "conf", {"stringData": {"a": "Rotated42"}})
    release.patch_object("configmaps", "conf", {"data": {"a": "Rotated42"}})
    report = run_diff(release, *get_force_flags(release))
    assert get_changes(report)["ConfigMap conf"] == "changed"
    assert "Rotated42" not in json.dumps(report)


def test_no_output_format_contains_a_secret_value(release):
    def set_chart(password):
        """Write a chart that embeds `password`, and return its base64 form."""
        encoded = base64.b64encode(f"{password}-encoded".encode()).decode()
        annotations = {"kubectl.kubernetes.io/last-applied-configuration": f'"{password}-applied"'}
        password_line = f"password = {password}-listed\n"
        listed = make_secret("listed", stringData={"file": f"user = a\n{password_line}"})
        hooked = make_secret("hooked", stringData={"a": f"{password}-hooked"})
        variable = {"name": "URL", "value": f"db://a:{password}-encoded@db"}
        release.set_objects(
            make_secret("plain", {"annotations": annotations}, data={"a": encoded}),
            make_hook(hooked, "pre-install,pre-upgrade"),
            {"apiVersion": "v1", "kind": "List", "items": [listed]},
            make_config_map(data={"copy": f"x\n{password_line}", "short": f"{password}-hooked"}),
            make_workload(container={"env": [variable]}),
        )
        return encoded

    secret_values = ["hunter2", set_chart("hunter2")]
    outputs = [release.run("diff").stdout]
    release.run("install")
    secret_values += ["swordfish", set_chart("swordfish")]
    outputs += [release.run("diff", "-o", name).stdout for name in ("text", "markdown", "json")]
    for output in outputs:
        assert all(name in output for name in ("plain", "hooked", "listed", "db://a:(hidden)@db"))
        assert [value for value in secret_values if value in output] == []


def test_usage_error_exits_with_1_under_detailed_exitcode():
    run_storagegen("diff", "a", "b", "--allow=typo", code=2)
    run_storagegen("diff", "a", "b", "--allow=typo", "--detailed-exitcode", code=1)
