"""Helm hooks, which Helm creates, deletes and skips by different rules than other objects."""

from tests.support.findings import assert_finding
from tests.support.objects import (
    make_config_map,
    make_crd,
    make_hook,
    make_pvc,
    make_resource,
    make_storage_class,
)
from tests.support.release import extract_commands, make_job
from tests.support.simulated_node import start_pods


def test_hook_that_is_a_bound_pvc_is_not_deleted(release, cluster, default_class):
    pvc = make_pvc("data", "standard")
    release.set_objects(make_hook(pvc, "pre-install"), make_config_map()).run("install")
    start_pods(cluster, release.namespace)
    uids = release.get_uids("persistentvolumeclaims")
    release.set_objects(make_hook(pvc, "pre-install, Pre-Upgrade"), make_config_map())
    stderr = release.assert_refused("upgrade")
    assert_finding(stderr, "data-loss", "PersistentVolumeClaim data", "1Gi", "--no-hooks")
    release.run("upgrade", "--no-hooks")
    assert release.get_uids("persistentvolumeclaims") == uids


def test_remedy_deletes_a_leftover_hook(release):
    def make_migration(image):
        return make_hook(make_job(container={"image": image}), "post-upgrade", "hook-succeeded")

    release.set_objects(make_config_map(), make_migration("v1")).run("install")
    release.run("upgrade", "--timeout=1s", code=1)  # The cluster has no Job controller.
    release.set_objects(make_config_map(), make_migration("v2"))
    release.run_remedy(*extract_commands(release.assert_refused("upgrade")))
    release.run("upgrade", "--dry-run")


def test_unknown_field_in_a_hook_fails_only_on_helm_4(release):
    release.set_objects(make_config_map()).run("install")
    invalid_hook = make_hook(make_config_map("late"), "post-upgrade") | {"typo": 1}
    release.set_objects(make_config_map(), invalid_hook)
    is_strict = release.helm.name == "helm4"
    assert ("typo" in release.run("upgrade", "--dry-run", code=int(is_strict)).stderr) == is_strict
    release.run_plain("upgrade", code=int(is_strict))


def test_hooks_provide_classes_and_crds_and_helm_2_hooks_are_skipped(release):
    legacy_crd = make_crd("Old", "example.com") | {"apiVersion": "apiextensions.k8s.io/v1beta1"}
    release.set_objects(
        make_hook(make_storage_class("fast"), "pre-install"),
        make_pvc("data", "fast"),
        make_hook(make_crd("Thing", "example.com"), "pre-install"),
        make_hook(make_resource("example.com/v1", "Thing", "one"), "post-install"),
        make_hook(legacy_crd, "crd-install"),
    )
    assert "error" not in release.run("install", "--dry-run").stderr
