"""Deterministic failures of a running command."""

import signal

from tests.support.findings import parse_findings
from tests.support.objects import get_pod_spec, make_hook, make_resource, make_workload
from tests.support.process import wait_until
from tests.support.simulated_node import reconcile_once

_HOOK_POD = make_resource("v1", "Pod", "verify", spec=get_pod_spec(make_workload()))
VERIFY_HOOK = make_hook(_HOOK_POD, "post-install,post-upgrade")


def run_with_failing_hook(release, verb, *flags):
    """Run `verb` with `flags` on a chart that has `VERIFY_HOOK`, and return the output.

    Meanwhile, bind PVCs, start pods, and fail the hook once the StatefulSets are ready. Unlike a
    timeout, that failure leaves the rollback enough time to wait for its own pods.
    """
    cluster, namespace = release.cluster, release.namespace
    hook_failure = {"status": {"phase": "Failed"}}

    def is_ready(stateful_set):
        return stateful_set["status"].get("readyReplicas") == stateful_set["spec"]["replicas"]

    def has_exited():
        reconcile_once(cluster, namespace)
        hook = cluster.call_api("GET", "pods", "verify", namespace)
        if hook and all(map(is_ready, release.list_objects("statefulsets").values())):
            release.patch_object("pods", "verify/status", hook_failure)
        return process.poll() is not None

    with release.start(verb, *flags, "--timeout=30s") as process:
        wait_until(has_exited)
    assert process.returncode == 1, release.log
    assert "Traceback" not in release.log, release.log
    assert not parse_findings(release.log, severity="error"), release.log
    return release.log


def is_deletion(request, path):
    """Return whether `request` deletes the object whose URL path ends with `path`."""
    is_target = request.url.partition("?")[0].endswith(path)
    return request.is_write and request.method == "DELETE" and is_target


def kill_after_request(release, gateway, is_last_request, verb, *flags, env=None):
    """Run `verb` with `flags` and `env`, and kill it after a request matches `is_last_request`.

    No later write reaches the cluster, not even one of Helm, as when the machine loses power.
    """
    previous_rule, is_killed = gateway.rule, False

    def kill_process(request, forward):
        nonlocal is_killed
        if is_killed:
            raise ConnectionAbortedError
        response = previous_rule(request, forward)
        if is_last_request(request):
            is_killed = True
            process.kill()
        return response

    gateway.rule = kill_process
    with release.start(verb, *flags, env=gateway.env | (env or {})) as process:
        assert process.wait(timeout=60) == -signal.SIGKILL, release.log
