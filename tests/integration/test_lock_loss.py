"""A run that is stopped until it has lost its lock writes nothing more, and nor does its Helm."""

import os
import signal
import time
from contextlib import contextmanager

import pytest

from tests.support.gateway import make_status_response
from tests.support.helm import on_one_helm
from tests.support.objects import make_config_map, make_hook, make_workload
from tests.support.process import run_in_background, wait_until
from tests.support.release import make_job

SETTING = make_config_map(data={"a": "{{ .Values.a | default 1 }}x"})


@contextmanager
def start_in_own_group(release, *flags):
    """A signal to the group reaches storagegen and its Helm together, as Ctrl-Z does."""
    command = (
        release.helm.launcher,
        "upgrade",
        "web",
        release.chart,
        "-n",
        release.namespace,
        *flags,
    )
    options = {"env": release.helm.env, "cwd": release.directory, "process_group": 0}
    with run_in_background(*command, log=release.directory / "log", **options) as process:
        yield process


def complete_job(release, name):
    timestamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    conditions = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
    status = {"conditions": conditions, "startTime": timestamp, "completionTime": timestamp}
    release.patch_object("jobs", f"{name}/status", {"status": status})


@pytest.mark.parametrize("send_signal", [os.kill, os.killpg], ids=["storagegen", "group"])
def test_run_stopped_in_a_hook_does_not_overwrite_the_next(release, send_signal):
    release.set_objects(SETTING).run("install")
    release.set_objects(SETTING, make_hook(make_job("migrate")))
    with start_in_own_group(release, "--set=a=stopped") as stopped:
        wait_until(lambda: release.list_objects("jobs"))
        send_signal(stopped.pid, signal.SIGSTOP)
        release.run("upgrade", "--set=a=winner", "--no-hooks")
        snapshot = release.cluster.take_snapshot(release.namespace)
        complete_job(release, "migrate")
        send_signal(stopped.pid, signal.SIGCONT)
        assert stopped.wait(timeout=60) == 1, release.log
    assert release.cluster.take_snapshot(release.namespace) == snapshot
    assert release.list_objects("configmaps")["conf"]["data"] == {"a": "winnerx"}
    assert release.get_revision_statuses() == ["superseded", "failed", "deployed"]


def test_run_stopped_in_a_wait_does_not_clean_up_the_next(release):
    release.set_objects(SETTING).run("install")
    release.set_objects(SETTING, make_config_map("added"), make_workload())  # it is never ready
    flags = ("--wait", "--cleanup-on-fail", "--timeout=3s")
    with start_in_own_group(release, *flags) as stopped:
        wait_until(lambda: release.list_objects("deployments"))
        os.killpg(stopped.pid, signal.SIGSTOP)
        release.run("upgrade")
        snapshot = release.cluster.take_snapshot(release.namespace)
        os.killpg(stopped.pid, signal.SIGCONT)
        assert stopped.wait(timeout=60) == 1, release.log
    assert release.cluster.take_snapshot(release.namespace) == snapshot
    assert "added" in release.list_objects("configmaps")
    assert release.get_revision_statuses() == ["superseded", "failed", "deployed"]


@on_one_helm
def test_helm_pauses_while_the_lease_cannot_be_renewed(release, gateway, kubectl_shim):
    release.set_objects(SETTING).run("install")
    is_blocked = []

    def block_renewals(request, forward):
        if is_blocked and "storagegen.lock" in request.url:
            return make_status_response(503)
        return forward()

    gateway.rule = block_renewals
    release.set_objects(SETTING, make_hook(make_job("migrate")))
    # Only our own requests pass the gateway, which cannot relay Helm's watch of the hook.
    env = kubectl_shim(f'KUBECONFIG={gateway.env["KUBECONFIG"]} exec "$real" "$@"')
    env["PATH"] = f"{env['PATH'].partition(os.pathsep)[0]}{os.pathsep}{release.helm.env['PATH']}"
    with release.start("upgrade", "--set=a=2", env=env) as process:
        wait_until(lambda: release.list_objects("jobs"))
        is_blocked.append(True)
        time.sleep(2)  # the whole lease
        complete_job(release, "migrate")
        time.sleep(1)
        assert release.list_objects("configmaps")["conf"]["data"] == {"a": "1x"}
        is_blocked.clear()
        assert process.wait(timeout=60) == 0, release.log
    assert release.list_objects("configmaps")["conf"]["data"] == {"a": "2x"}
