"""`install`, `upgrade` and `template` of a release with a generated StorageClass."""

import shlex
import signal

import pytest
import yaml

from tests.support.cluster import TOKENS
from tests.support.findings import (
    assert_finding,
    assert_message,
    get_recovery_log,
    parse_executed_steps,
    parse_findings,
    parse_planned_steps,
)
from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    dump_yaml,
    index_by_name,
    make_crd,
    make_hook,
    make_pv,
    make_pvc,
    make_resource,
    make_storage_class,
    make_workload,
    parse_yaml,
)
from tests.support.policies import bind_role
from tests.support.process import allocate_ports, run_command, wait_until, write_chart, write_files
from tests.support.release import FAILING_HOOK, FAILURE_FLAGS

CONFIG = "storageClasses: {custom: [{name: fast, provisioner: a.io/b, parameters: {v: old}}]}"
CHANGE_CLASS = "--config-set=storageClasses.custom[0].parameters.v=new"
SUBJECT = "StorageClass fast"
MASTER_LABEL = "node-role.kubernetes.io/master"
TEMPLATES = [
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\n"
    "data: {a: {{ .Values.a | default 1 | quote }}, b: {{ .Values.b | default 1 | quote }} }\n",
    FAILING_HOOK,
]


@pytest.fixture
def release(release):
    write_chart(release.chart, *TEMPLATES)
    release.configure(CONFIG)
    return release


@pytest.fixture
def installed(release):
    release.run("install")
    return release


def get_class_parameter(release):
    return release.get("storageclass", "fast")["parameters"]["v"]


def test_changed_class_is_recreated_without_modifying_its_volumes(installed, cluster, namespace):
    pv = make_pv("pv", "fast", claimRef={"namespace": namespace, "name": "data"})
    cluster.create(pv, make_pvc("data", "fast", volumeName="pv"), namespace=namespace)
    for name in ("pv/pv", "pvc/data"):
        cluster.set_status(name, "-n", namespace, status={"phase": "Bound"})
    cluster.run_kubectl("annotate", "storageclass", "fast", f"{DEFAULT_CLASS_ANNOTATION}=true")
    cluster.run_kubectl("patch", "storageclass", "fast", "-p", '{"allowVolumeExpansion": true}')
    volumes = installed.get("pv/pv", "pvc/data")

    steps = parse_executed_steps(installed.run("upgrade", CHANGE_CLASS).stderr)
    assert_message(steps[0], "recreate", SUBJECT)
    assert get_class_parameter(installed) == "new"
    assert installed.get("pv/pv", "pvc/data") == volumes

    uids = installed.get_uids("storageclasses")
    installed.run(
        "upgrade", CHANGE_CLASS, "--config-set=storageClasses.custom[0].mountOptions={ro}"
    )
    assert installed.get_uids("storageclasses") == uids
    live = installed.get("storageclass", "fast")
    assert live["mountOptions"] == ["ro"]
    assert live["metadata"]["annotations"][DEFAULT_CLASS_ANNOTATION] == "true"
    assert live["allowVolumeExpansion"] is True


def test_refused_upgrade_changes_nothing(installed, cluster):
    def assert_refused(*flags):
        return installed.assert_refused("upgrade", CHANGE_CLASS, "--set=a=2", *flags)

    stderr = assert_refused("--config-set=storageClasses.recreate=false")
    assert_finding(stderr, "class-changed", SUBJECT, "storageClasses.recreate")
    assert_message(assert_refused("--config-set=controlPlane[0].match.name=x"), "controlPlane[0]")
    closed_server = f"--kube-apiserver=https://127.0.0.1:{allocate_ports(1)[0]}"
    assert "unreachable" in assert_refused(closed_server)

    cluster.run_kubectl("label", "storageclass", "fast", "storagegen/managed-")
    assert_finding(assert_refused(), "class-changed", SUBJECT, "--recreate StorageClass/fast")
    cluster.run_kubectl("label", "storageclass", "fast", "storagegen/managed=true")
    cluster.run_kubectl("annotate", "sc", "fast", "--overwrite", "meta.helm.sh/release-name=other")
    finding = assert_finding(assert_refused("--take-ownership"), "class-changed", SUBJECT)
    assert "--recreate" not in finding.remedy


def test_class_is_not_recreated_if_the_chart_fails_to_render(installed):
    write_chart(installed.chart, *TEMPLATES, '{{ fail "broken" }}')
    assert "broken" in installed.assert_refused("upgrade", CHANGE_CLASS)


@pytest.mark.parametrize(
    ("item", "check", "value"),
    [
        (make_resource("example.com/v1", "Thing", "a"), "missing-crd", "example.com/v1"),
        (make_pvc("data", "absent"), "missing-class", "absent"),
        (make_workload(nodeSelector={MASTER_LABEL: ""}), "no-node", MASTER_LABEL),
        (make_resource("v1", "ServiceAccount", "unmanaged"), "rejected", "--take-ownership"),
    ],
    ids=["crd", "class", "node", "ownership"],
)
def test_class_is_not_recreated_if_another_object_fails_a_check(installed, item, check, value):
    installed.run_kubectl("create", "serviceaccount", "unmanaged")
    write_chart(installed.chart, *TEMPLATES, dump_yaml(item))
    subject = f"{item['kind']} {item['metadata']['name']}"
    assert_finding(installed.assert_refused("upgrade", CHANGE_CLASS), check, subject, value)


def test_install_is_refused_before_crds_are_created(release, cluster):
    crds = {
        f"crds/{kind}.yaml": yaml.dump(make_crd(kind, "example.com")) for kind in ("Thing", "Zone")
    }
    write_chart(release.chart, dump_yaml(make_resource("example.com/v1", "Thing", "a")), files=crds)
    cluster.create(make_storage_class("fast", provisioner="a.io/b", parameters={"v": "old"}))
    assert_finding(release.assert_refused("install"), "class-owner", SUBJECT, "--take-ownership")
    assert_finding(release.assert_refused("install", "--skip-crds"), "missing-crd", "Thing a")
    release.run("upgrade", "--install", "--take-ownership")
    assert release.get("thing", "a")


def test_class_is_deleted_only_if_it_can_be_recreated(installed, cluster, namespace):
    user = role = namespace
    verbs = "--verb=get,list,watch,create,update,delete"
    cluster.run_kubectl("create", "clusterrole", role, verbs, "--resource=sc,cm,secrets")
    cluster.run_kubectl("create", "clusterrolebinding", role, "--clusterrole", role, "--user", user)
    assert "cannot patch" in installed.assert_refused(
        "upgrade", CHANGE_CLASS, f"--kube-as-user={user}"
    )

    installed.patch_object("storageclasses", "fast", {"metadata": {"finalizers": ["a.io/hold"]}})
    stderr = installed.assert_refused("upgrade", CHANGE_CLASS)
    installed.patch_object("storageclasses", "fast", {"metadata": {"finalizers": None}})
    assert_finding(stderr, "class-changed", SUBJECT, "a.io/hold")


def test_install_that_helm_would_refuse_does_not_modify_a_kept_class(installed):
    installed.run_helm("uninstall", "web")
    installed.run_kubectl("create", "configmap", "conf")
    stderr = installed.assert_refused("install", CHANGE_CLASS)
    assert_finding(stderr, "rejected", "ConfigMap conf", "--take-ownership")


def test_hook_for_another_event_is_not_checked(installed):
    hook = make_hook(make_resource("a.io/v1", "Thing", "a"), "post-install")
    write_chart(installed.chart, *TEMPLATES, dump_yaml(hook))
    assert installed.run("upgrade").stderr.startswith("checks: ")


def test_closed_stdout_does_not_undo_a_successful_upgrade(installed, helm, namespace):
    arguments = [
        helm.binary,
        "storagegen",
        "upgrade",
        "web",
        "chart",
        "-n",
        namespace,
        CHANGE_CLASS,
    ]
    script = f"{shlex.join(map(str, arguments))} | true"
    run_command("sh", "-c", script, env=helm.env, cwd=installed.directory)
    assert get_class_parameter(installed) == "new"
    assert installed.get_revision_statuses()[-1] == "deployed"


def test_warnings_do_not_stop_an_upgrade(installed, cluster):
    metadata = {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}}
    cluster.create(make_storage_class("unmanaged", metadata))
    installed.configure("openstack:")
    stderr = installed.run("upgrade").stderr
    assert_finding(stderr, "second-default", "StorageClass cinder", "unmanaged", severity="warning")
    assert_finding(stderr, "class-dropped", SUBJECT, severity="warning")


def test_dry_run_recreates_nothing(installed, cluster, namespace):
    snapshot = cluster.take_snapshot(namespace)
    for flag in ("--dry-run", "--dry-run=server"):
        result = installed.run("upgrade", CHANGE_CLASS, flag)
        assert_message(parse_planned_steps(result.stderr)[0], "recreate", SUBJECT)
        assert 'v: "new"' in result.stdout
    assert cluster.take_snapshot(namespace) == snapshot


def test_old_class_is_restored_when_helm_fails(installed):
    stderr = installed.run("upgrade", CHANGE_CLASS, *FAILURE_FLAGS, code=1).stderr
    assert_message(get_recovery_log(stderr), SUBJECT)
    assert get_class_parameter(installed) == "old"
    installed.run("upgrade", CHANGE_CLASS)
    assert get_class_parameter(installed) == "new"


def test_atomic_upgrade_rolls_back(installed):
    installed.run(
        "upgrade", CHANGE_CLASS, "--set=a=2", *FAILURE_FLAGS, installed.atomic_flag, code=1
    )
    assert get_class_parameter(installed) == "old"
    assert installed.get("configmap", "conf")["data"]["a"] == "1"
    assert installed.get_revision_statuses()[-1] == "deployed"


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_old_class_is_restored_on_an_interrupt(installed, signal_number):
    write_chart(installed.chart, dump_yaml(make_workload()))  # It never becomes ready.
    with installed.start("upgrade", CHANGE_CLASS, "--wait") as process:
        wait_until(lambda: installed.get("deployment", "web"))
        process.send_signal(signal_number)
        assert process.wait(timeout=60) == 1
    assert get_class_parameter(installed) == "old"
    assert installed.get_revision_statuses() == ["deployed", "failed"]


def test_upgrade_without_the_renderer_keeps_generated_classes(installed):
    installed.run_helm("upgrade", "web", installed.chart)
    assert get_class_parameter(installed) == "old"
    installed.run("upgrade", CHANGE_CLASS)
    assert get_class_parameter(installed) == "new"


def test_plain_helm_rollback_fails_until_the_changed_class_is_deleted(installed, cluster):
    installed.run("upgrade", CHANGE_CLASS)
    assert "Forbidden" in installed.run_helm("rollback", "web", "1", code=1).stderr
    cluster.run_kubectl("delete", "storageclass", "fast")
    installed.run_helm("rollback", "web", "1")
    assert get_class_parameter(installed) == "old"


@pytest.mark.parametrize("verb", ["install", "template"])
def test_values_from_stdin_and_pipes_reach_the_chart(release, helm, verb):
    arguments = [helm.binary, "storagegen", verb, "web", release.chart, "-n", release.namespace]
    pipe_flags = "-f - --set-file b=<(printf two) -f <(echo 'c: 1')"
    command = f"{shlex.join(map(str, arguments))} {pipe_flags}"
    result = run_command("bash", "-c", command, stdin="a: one", env=helm.env, cwd=release.directory)
    config_map = (
        release.get("configmap", "conf")
        or index_by_name(parse_yaml(result.stdout), "ConfigMap")["conf"]
    )
    assert config_map["data"] == {"a": "one", "b": "two"}


def test_kube_token_is_used_but_appears_on_no_command_line(release, kubectl_shim):
    bind_role(release.cluster, release.namespace, "*", "configmaps,secrets")
    calls_file = release.directory / "calls"
    env = kubectl_shim(f'echo "$*" >>{calls_file}; exec "$real" "$@"')
    script = f'#!/bin/sh\necho "$*" >>{calls_file}; exec "{release.helm.binary}" "$@"'
    write_files(release.directory, {"shim/helm": script, "storagegen.yaml": ""})
    (release.directory / "shim/helm").chmod(0o755)
    with release.start("install", "--kube-token", TOKENS["limited"], env=env) as process:
        assert process.wait(timeout=60) == 0, release.log
    (finding,) = parse_findings(release.log, "class-dropped", "not checked")
    assert 'User "limited" cannot list' in finding.problem
    assert "install " in calls_file.read_text()
    assert TOKENS["limited"] not in calls_file.read_text()


def test_kubeconfig_and_context_flags_reach_kubectl(release, cluster):
    closed_server = f"https://127.0.0.1:{allocate_ports(1)[0]}"
    env = {"KUBECONFIG": cluster.write_kubeconfig("closed", {}, closed_server)}
    release.run("install", "--kubeconfig", cluster.kubeconfig, "--kube-context=test", env=env)
    assert get_class_parameter(release) == "old"


def test_server_and_token_flags_need_no_kubeconfig(release, cluster):
    flags = ("--kube-apiserver", cluster.server, "--kube-ca-file", cluster.authority)
    env = {"KUBECONFIG": release.directory / "none"}
    result = release.run("install", *flags, "--kube-token", TOKENS["admin"], env=env)
    assert "not checked" not in result.stderr


def test_chart_with_no_objects_installs(release):
    write_chart(release.chart)
    release.configure("")
    release.run("install")
    assert release.get_revision_statuses() == ["deployed"]


def test_template_reports_a_render_error_once_with_empty_stdout(release):
    release.configure("controlPlane: [{match: {}}]")
    assert release.assert_refused("template").count("controlPlane[0]") == 1


def test_template_never_writes_files_that_bypass_the_renderer(release, helm):
    if helm.name == "helm3":
        assert "--output-dir" in release.assert_refused("template", "--output-dir=out")
        assert not (release.directory / "out").exists()
    else:
        release.run("template", "--output-dir=out")
        paths = release.directory.glob("out/**/*.yaml")
        assert any("StorageClass" in path.read_text() for path in paths)
