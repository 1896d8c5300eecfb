"""Concurrent runs, API server outages, killed processes and rollbacks."""

import signal
import socket
import time

import pytest

from tests.support.cluster import TOKENS
from tests.support.findings import assert_message, get_recovery_log, parse_planned_steps
from tests.support.gateway import make_status_response
from tests.support.helm import on_one_helm
from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    make_config_map,
    make_secret,
    make_storage_class,
    make_workload,
)
from tests.support.policies import DENIAL_MESSAGE, install_deny_policy
from tests.support.process import wait_until
from tests.support.release import FAILURE_FLAGS, extract_commands
from tests.tools.sweep import Fault, Sweep

CONFIG = "storageClasses: {custom: [{name: fast, provisioner: a.io/b, parameters: {v: old}}]}"
CONFIG_MAP = make_config_map(data={"a": "{{ .Values.a | default 1 }}x"})


@pytest.fixture
def installed(release, cluster):
    """A release whose StorageClass `fast` has an annotation that the release does not manage."""
    release.configure(CONFIG)
    release.set_objects(CONFIG_MAP).run("install")
    cluster.run_kubectl("annotate", "storageclass", "fast", f"{DEFAULT_CLASS_ANNOTATION}=true")
    return release


def make_parameter_flag(value):
    return f"--config-set=storageClasses.custom[0].parameters.v={value}"


CHANGE_CLASS = make_parameter_flag("new")


def get_class_state(release):
    """Return the parameter and the unmanaged annotation of the StorageClass `fast`."""
    live = release.list_objects("storageclasses")["fast"]
    return live["parameters"]["v"], live["metadata"]["annotations"].get(DEFAULT_CLASS_ANNOTATION)


def is_class_deletion(request):
    return request.is_write and request.method == "DELETE" and "storageclasses" in request.url


@pytest.mark.parametrize("fault", Fault)
def test_one_rerun_recovers_from_a_fault_at_any_write(release, gateway, fault):
    """A seeded sample. `python -m tests.tools.sweep` and the unit tests cover every write."""
    assert Sweep(release, gateway).run(fault, sample_size=2) == 2


def test_concurrent_run_without_the_lock_changes_nothing(installed, gateway):
    resume_file = installed.directory / "resume"

    def suspend_helm(request, forward):
        if request.is_write and "configmaps" in request.url:
            wait_until(resume_file.exists)
        return forward()

    gateway.rule = suspend_helm
    env = gateway.env | {"STORAGEGEN_LEASE_SECONDS": "10"}
    with installed.start("upgrade", make_parameter_flag("first"), "--set=a=2", env=env) as process:
        wait_until(lambda: "step 2 of 2" in installed.log or process.poll())
        flags = (make_parameter_flag("second"), installed.atomic_flag)
        stderr = installed.run("upgrade", *flags, code=1).stderr
        resume_file.touch()
        assert process.wait(timeout=60) == 0, installed.log
    assert_message(stderr, socket.gethostname(), "nothing was changed")
    assert get_class_state(installed) == ("first", "true")
    assert installed.get_revision_statuses() == ["superseded", "deployed"]


def test_rollback_runs_and_keeps_the_new_class_if_the_old_one_is_denied(installed, cluster):
    probe = make_storage_class("probe", parameters={"v": "old"})
    install_deny_policy(cluster, "storageclasses", "object.parameters.v == 'old'", probe)
    flags = (CHANGE_CLASS, "--set=a=2", *FAILURE_FLAGS, installed.atomic_flag)
    stderr = installed.run("upgrade", *flags, code=1).stderr
    assert_message(get_recovery_log(stderr), "StorageClass fast", DENIAL_MESSAGE)
    assert get_class_state(installed) == ("new", "true")
    assert installed.list_objects("configmaps")["conf"]["data"] == {"a": "1x"}


@on_one_helm
def test_upgrade_survives_an_outage_after_deleting_a_class(installed, gateway):
    outage_end_times = []

    def simulate_outage(request, forward):
        if outage_end_times and time.monotonic() < outage_end_times[0]:
            return make_status_response(503)
        if is_class_deletion(request):
            outage_end_times.append(time.monotonic() + 3)
        return forward()

    gateway.rule = simulate_outage
    installed.run("upgrade", CHANGE_CLASS, env=gateway.env)
    assert len(outage_end_times) == 1
    assert get_class_state(installed) == ("new", "true")


@on_one_helm
def test_kill_after_deleting_a_class_leaves_no_files_and_a_rerun_recovers(installed, gateway):
    def kill_after_deletion(request, forward):
        response = forward()
        if is_class_deletion(request):
            process.kill()
        return response

    gateway.rule = kill_after_deletion
    temporary_directory = installed.directory / "tmp"
    temporary_directory.mkdir()
    env = gateway.env | {"TMPDIR": temporary_directory, "HELM_KUBETOKEN": TOKENS["admin"]}
    with installed.start("upgrade", CHANGE_CLASS, env=env) as process:
        assert process.wait(timeout=60) == -signal.SIGKILL, installed.log
    assert installed.list_objects("storageclasses") == {}
    wait_until(lambda: not any(temporary_directory.iterdir()))
    assert "storagegen.lock.web" in installed.list_objects("secrets")

    assert_message(installed.run("upgrade", CHANGE_CLASS).stderr, "interrupted")
    assert "storagegen.lock.web" not in installed.list_objects("secrets")
    assert get_class_state(installed) == ("new", "true")
    assert installed.get_revision_statuses() == ["superseded", "deployed"]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_install_completes_when_repeated(release, signal_number):
    release.set_objects(make_workload())  # It never becomes ready, as no controller runs it.
    with release.start("install", "--wait") as process:
        wait_until(lambda: release.list_objects("deployments"))
        process.send_signal(signal_number)
        process.wait(timeout=60)
    release.run("install")
    assert release.get_revision_statuses()[-1] == "deployed"
    assert_message(release.assert_refused("install"), f"{release.namespace}/web", "upgrade")


@on_one_helm
def test_remedy_deletes_a_lock_without_a_journal(release, cluster):
    cluster.create(make_secret("storagegen.lock.web"), namespace=release.namespace)
    release.run_remedy(*extract_commands(release.set_objects(CONFIG_MAP).assert_refused("install")))
    release.run("install")


def test_atomic_implies_wait_even_if_wait_is_disabled(installed):
    no_wait = "--wait=false" if installed.helm.name == "helm3" else "--wait=hookOnly"
    installed.set_objects(CONFIG_MAP, make_workload())
    installed.run("upgrade", CHANGE_CLASS, installed.atomic_flag, no_wait, "--timeout=1s", code=1)
    assert get_class_state(installed) == ("old", "true")
    assert installed.list_objects("deployments") == {}


def test_rollback_across_changed_and_kept_classes_needs_no_config(installed, cluster):
    installed.run("upgrade", CHANGE_CLASS)
    installed.run("upgrade", "--config-set=storageClasses.custom[0].name=other")
    (installed.directory / "storagegen.yaml").unlink()
    snapshot = cluster.take_snapshot(installed.namespace)
    steps = parse_planned_steps(installed.run("rollback", "1", "--dry-run").stderr)
    assert_message("\n".join(steps), "recreate", "StorageClass fast")
    assert cluster.take_snapshot(installed.namespace) == snapshot

    installed.run("rollback", "1")
    assert get_class_state(installed) == ("old", "true")
    installed.run("rollback")
    assert installed.get_revision_statuses() == ["superseded"] * 4 + ["deployed"]
    assert_message(installed.assert_refused("rollback", "9"), "revision 9", "helm history")


def test_lock_and_revisions_use_helms_storage_driver(release):
    release.configure(CONFIG)
    env = {"HELM_DRIVER": "configmap"}
    release.set_objects(CONFIG_MAP).run("install", env=env)
    release.run("upgrade", CHANGE_CLASS, env=env)
    release.run("rollback", env=env)
    assert get_class_state(release) == ("old", None)
    assert release.list_objects("secrets") == {}
