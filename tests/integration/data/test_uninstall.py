"""`uninstall`: Helm's flags, the refusal to delete data, and the ways to allow it."""

import json

import pytest

from tests.integration.data.assertions import (
    assert_pvc_loss,
    assert_pvcs_kept,
    extract_allow_flags,
    get_pvc_uids,
    list_loss_subjects,
    wait_for_pvcs,
)
from tests.integration.data.manifests import (
    KEEP,
    create_bound_pvc,
    make_custom_resource,
    make_data_pvc,
    make_database,
    make_pvc_user,
    simulate_operator,
)
from tests.support.findings import assert_message
from tests.support.helm import on_one_helm
from tests.support.objects import dump_yaml, make_config_map, make_hook
from tests.support.process import LAUNCHER, run_command, write_chart, write_files
from tests.support.tools import require_tool

HELM_SHIM = LAUNCHER.with_name("storagegen-helm")


def install_other_release(release, name):
    """Install the release `name`, a ConfigMap of that name, in the namespace of `release`."""
    chart = write_chart(release.directory / name, dump_yaml(make_config_map(name)))
    release.run_helm("install", name, chart, "--disable-openapi-validation")


@on_one_helm
def test_uninstall_needs_no_config_and_lists_the_remaining_pvcs(release, deploy):
    deploy(make_config_map(), make_database(), make_data_pvc("uploads", KEEP))
    create_bound_pvc(release, "unrelated")
    uids = get_pvc_uids(release)
    (release.directory / "storagegen.yaml").unlink()

    result = release.run("uninstall")
    assert result.stdout.endswith('release "web" uninstalled\n')
    assert_message(result.stderr, "data-db-0")
    assert_message(result.stderr, "uploads")
    assert "unrelated" not in result.stderr
    assert release.get_uids("configmaps", "secrets", "statefulsets") == {}
    assert_pvcs_kept(release, uids)


@on_one_helm
def test_uninstall_deletes_only_the_pvcs_that_allow_names(release, deploy):
    deploy(make_data_pvc(), make_pvc_user(), make_database(whenDeleted="Delete"))
    uids = get_pvc_uids(release)

    stderr = release.assert_refused("uninstall")
    assert "--keep-data" in assert_pvc_loss(stderr, "data", "Deployment", "web").remedy
    assert_pvc_loss(stderr, "data-db-0", "StatefulSet", "db")
    flag = "--allow=data-loss=PersistentVolumeClaim/data"
    remaining_subjects = list_loss_subjects(release.assert_refused("uninstall", flag))
    assert remaining_subjects == ["PersistentVolumeClaim data-db-0"]
    assert_pvcs_kept(release, uids)

    release.run("uninstall", *extract_allow_flags(stderr))
    wait_for_pvcs(release, {})


@on_one_helm
def test_allow_variable_takes_a_list_of_objects(release, deploy):
    def make_environment(*names):
        entries = [f"data-loss=PersistentVolumeClaim/{name}" for name in names]
        return {"STORAGEGEN_ALLOW": ",".join(["no-node", *entries])}

    deploy(make_data_pvc("first"), make_data_pvc("second"))
    uids = get_pvc_uids(release)
    stderr = release.assert_refused("uninstall", env=make_environment("first"))
    assert list_loss_subjects(stderr) == ["PersistentVolumeClaim second"]
    stderr = release.run("uninstall", env={"STORAGEGEN_ALLOW": "data-los"}, code=2).stderr
    assert_message(stderr, "data-los")
    assert_pvcs_kept(release, uids)

    release.run("uninstall", env=make_environment("first", "second"))
    assert get_pvc_uids(release) == {}


@on_one_helm
def test_keep_annotation_on_only_the_live_pvc_does_not_pass_the_check(release, deploy):
    """`helm uninstall` reads the annotation from the stored manifest."""
    deploy(make_data_pvc())
    uids = get_pvc_uids(release)
    release.patch_object("persistentvolumeclaims", "data", {"metadata": KEEP})
    release.run("uninstall", code=None)
    assert_pvcs_kept(release, uids)


def test_dry_run_reports_the_refusal_and_changes_nothing(release, deploy):
    deploy(make_data_pvc(), make_database(whenDeleted="Delete"))
    uids = get_pvc_uids(release)
    snapshot = release.cluster.take_snapshot(release.namespace)
    assert_pvc_loss(release.assert_refused("uninstall", "--dry-run"), "data")
    for flag in ("--keep-data", "--allow=data-loss"):
        release.run("uninstall", "--dry-run", flag)
        assert release.cluster.take_snapshot(release.namespace) == snapshot
    assert_pvcs_kept(release, uids)


def test_helms_flags_are_passed_on(release, deploy):
    deploy(make_config_map(), make_database(), make_hook(make_data_pvc(), "pre-install,pre-delete"))
    uids = get_pvc_uids(release)
    assert "--no-hooks" in assert_pvc_loss(release.assert_refused("uninstall"), "data").remedy

    flags = ("--no-hooks", "--keep-history", "--wait", "--timeout", "30s", "--cascade=foreground")
    release.run("uninstall", *flags, "--description", "end of life")
    (revision,) = json.loads(release.run_helm("history", "web", "-o", "json").stdout)
    assert (revision["status"], revision["description"]) == ("uninstalled", "end of life")
    assert release.get_uids("configmaps", "statefulsets", "pods") == {}
    assert_pvcs_kept(release, uids)

    release.run("uninstall")  # Helm only purges the history, and runs no hook.
    assert release.list_objects("secrets") == {}
    assert_pvcs_kept(release, uids)


def test_missing_release_fails_unless_it_is_ignored(release):
    assert_message(release.assert_refused("uninstall"), "web", "not found")
    release.run("uninstall", "--ignore-not-found")
    assert release.list_objects("secrets") == {}


@on_one_helm
def test_each_of_several_releases_is_checked(release, deploy):
    deploy(make_data_pvc())
    uids = get_pvc_uids(release)
    for name in ("first", "last"):
        install_other_release(release, name)

    result = release.run_helm("storagegen", "uninstall", "first", "web", "last", code=1)
    assert_pvc_loss(result.stderr, "data")
    assert_pvcs_kept(release, uids)

    flags = ("--keep-data", "--ignore-not-found")
    release.run_helm("storagegen", "uninstall", "first", "absent", *flags, "web", "last")
    assert release.get_uids("configmaps", "secrets") == {}
    assert_pvcs_kept(release, uids)


@on_one_helm
@pytest.mark.usefixtures("operator_crd")
def test_shim_routes_uninstall_and_its_aliases(release, deploy):
    def run_shim(*arguments, code):
        arguments = ("-n", release.namespace, *arguments, release.name)
        return run_command(HELM_SHIM, *arguments, env=release.helm.env, code=code).stderr

    deploy(make_data_pvc(), make_pvc_user(), make_custom_resource())
    simulate_operator(release)
    uids = get_pvc_uids(release)
    for verb in ("uninstall", "un", "del", "delete"):
        stderr = run_shim(verb, code=1)
        assert_pvc_loss(stderr, "data", "Deployment", "web")
        assert_pvc_loss(stderr, "pg-1", "pg")
    assert_pvcs_kept(release, uids)

    run_shim("del", *extract_allow_flags(stderr), code=0)
    assert release.get_uids("deployments", "secrets") == {}
    assert "data" not in get_pvc_uids(release)


@on_one_helm
@pytest.mark.usefixtures("operator_crd")
def test_helmfile_uninstalls_data_only_with_the_allow_variable(release, deploy):
    def run_helmfile(code, **env):
        command = (require_tool("helmfile"), "--helm-binary", HELM_SHIM, "-n", release.namespace)
        env = release.helm.env | env
        return run_command(*command, "sync", cwd=release.directory, env=env, code=code).stderr

    deploy(make_data_pvc(), make_custom_resource())
    simulate_operator(release)
    uids = get_pvc_uids(release)
    helmfile = "releases: [{name: web, chart: ./chart, installed: false}]"
    write_files(release.directory, {"helmfile.yaml": helmfile})

    stderr = run_helmfile(code=1)
    for name in uids:
        assert_message(stderr, f"--allow data-loss=PersistentVolumeClaim/{name}")
    assert_pvcs_kept(release, uids)

    run_helmfile(code=0, STORAGEGEN_ALLOW="data-loss")
    assert release.list_objects("secrets") == {}
    assert "data" not in get_pvc_uids(release)
