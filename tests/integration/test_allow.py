"""`--allow CHECK=KIND/NAME` and $STORAGEGEN_ALLOW on a real API server."""

from tests.support.findings import assert_finding, assert_message
from tests.support.helm import on_one_helm
from tests.support.objects import make_pvc
from tests.support.process import run_command


@on_one_helm
def test_each_object_must_be_named_by_a_flag_or_by_the_variable(release):
    release.set_objects(make_pvc("data", "absent"), make_pvc("logs", "absent")).configure("")
    flags = ("--allow", "missing-class=pvc/data", "--allow=missing-class=pvc/lgos")
    stderr = release.assert_refused("install", *flags)
    assert_finding(stderr, "missing-class", "PersistentVolumeClaim data", severity="warning")
    assert_finding(stderr, "missing-class", "PersistentVolumeClaim logs")
    assert_message(stderr, "note", "missing-class=pvc/lgos")

    env = release.helm.env | {"STORAGEGEN_ALLOW": "no-node, missing-class=PVC/logs"}
    arguments = ("helm", "install", release.name, release.chart, "-n", release.namespace)
    flag = "--post-renderer-args=--allow=missing-class=persistentvolumeclaims/data"
    run_command(release.helm.launcher, *arguments, flag, env=env, cwd=release.directory)
    assert release.get_revision_statuses() == ["deployed"]
