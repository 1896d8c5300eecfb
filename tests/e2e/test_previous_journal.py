"""Recovery from the journal of a run that an earlier release left when it was killed."""

import signal

from tests.support.objects import make_claim_template, make_stateful_set, make_workload
from tests.support.previous_releases import require_release
from tests.support.process import run_command, run_in_background
from tests.support.simulated_node import DEFAULT_CLASS, start_pods

CONFIG = "storageClasses: {custom: [{name: fast, provisioner: a.io/b, parameters: {v: %s}}]}"


def set_version(release, version):
    web = make_workload()
    web["spec"]["selector"]["matchLabels"]["v"] = version
    web["spec"]["template"]["metadata"]["labels"]["v"] = version
    database = make_stateful_set(claims=[make_claim_template()])
    database["spec"] |= {
        "serviceName": version,
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
    }
    release.configure(CONFIG % version)
    release.set_objects(web, database)


def read_versions(release):
    return (
        release.list_objects("storageclasses")["fast"]["parameters"]["v"],
        release.list_objects("deployments")["web"]["spec"]["selector"]["matchLabels"]["v"],
        release.list_objects("statefulsets")["db"]["spec"]["serviceName"],
    )


def test_killed_run_of_0_2_1_is_undone(release, gateway, tmp_path):
    launcher = require_release("0.2.1", tmp_path / "previous") / "bin/storagegen"
    arguments = ("web", "chart", "-n", release.namespace)
    release.cluster.call_api("POST", "storageclasses", body=DEFAULT_CLASS)
    set_version(release, "old")
    run_command(launcher, "install", *arguments, env=release.helm.env, cwd=release.directory)
    start_pods(release.cluster, release.namespace)
    uids = release.get_uids("pods", "persistentvolumeclaims")

    def kill_after_last_deletion(request, forward):
        response = forward()
        if request.is_write and request.method == "DELETE" and "statefulsets" in request.url:
            process.kill()
        return response

    gateway.rule = kill_after_last_deletion
    set_version(release, "new")
    with run_in_background(
        *(launcher, "upgrade", *arguments, "--recreate=Deployment/web"),
        log=release.directory / "log",
        env=release.helm.env | gateway.env,
        cwd=release.directory,
    ) as process:
        assert process.wait(timeout=60) == -signal.SIGKILL, release.log
    assert release.list_objects("deployments") == {}

    # Without --recreate the new plan is refused, so the cluster shows the recovery alone.
    release.run("upgrade", code=1)
    assert read_versions(release) == ("old", "old", "old")
    release.run("upgrade", "--recreate=Deployment/web")
    assert read_versions(release) == ("new", "new", "new")
    assert release.get_uids("pods", "persistentvolumeclaims") == uids
