"""A journal applies only to what it recorded, fits any object, and discloses no Secret."""

import base64
import json
import re
import threading
import zlib
from contextlib import suppress

import pytest

from tests.integration.data.assertions import assert_pvcs_kept, get_pvc_uids
from tests.integration.data.faults import is_deletion, kill_after_request
from tests.integration.data.manifests import (
    get_container,
    make_data_pvc,
    make_database,
    make_pvc_user,
    modify_selector,
)
from tests.support.helm import on_one_helm
from tests.support.objects import dump_yaml, make_config_map, make_secret
from tests.support.process import wait_until, write_chart
from tests.support.release import FAILURE_FLAGS
from tests.support.simulated_node import start_pods


@pytest.fixture
def pvc_uids_after_kill(release, deploy, gateway):
    """Kill an upgrade to the image `new` once it has deleted the StatefulSet `db`."""
    deploy(make_database())
    uids = get_pvc_uids(release)
    database = modify_selector(make_database())
    get_container(database)["image"] = "new"
    release.set_objects(database)
    kill_after_request(
        release,
        gateway,
        lambda request: is_deletion(request, "statefulsets/db"),
        "upgrade",
        "--recreate=StatefulSet/db",
    )
    return uids


@on_one_helm
def test_stale_journal_does_not_apply_to_a_reinstalled_release(release, pvc_uids_after_kill):
    release.run_plain("uninstall")
    release.run_plain("install")
    start_pods(release.cluster, release.namespace)
    workload_uids = release.get_uids("statefulsets", "pods")

    release.run("upgrade")
    assert release.get_uids("statefulsets", "pods") == workload_uids
    assert get_container(release.list_objects("statefulsets")["db"])["image"] == "new"
    assert_pvcs_kept(release, pvc_uids_after_kill)


@on_one_helm
def test_stale_journal_restores_nothing_after_uninstall_with_history(release, pvc_uids_after_kill):
    release.run_plain("uninstall", "--keep-history")
    release.set_objects(make_config_map()).run("upgrade", "--install")
    assert release.list_objects("statefulsets") == {}
    assert release.get_revision_statuses()[-1] == "deployed"
    assert_pvcs_kept(release, pvc_uids_after_kill)


def is_deployment_dry_run(request):
    return request.method != "GET" and not request.is_write and "/deployments" in request.url


def is_deployment_deletion(request):
    return is_deletion(request, "deployments/web")


@on_one_helm
@pytest.mark.parametrize("is_trigger", [is_deployment_dry_run, is_deployment_deletion])
def test_concurrent_plain_upgrade_is_not_our_success(release, deploy, gateway, is_trigger):
    deploy(make_data_pvc(), make_pvc_user())
    uids = get_pvc_uids(release)
    other_objects = dump_yaml(make_data_pvc(), make_pvc_user(), make_config_map())
    other_chart = write_chart(release.directory / "other", other_objects)
    trigger_lock, plain_results = threading.Lock(), []

    def run_plain_upgrade(request, forward):
        if is_trigger(request):
            with trigger_lock:
                if not plain_results:
                    arguments = ("upgrade", release.name, other_chart)
                    plain_results.append(release.run_helm(*arguments, code=None))
        return forward()

    gateway.rule = run_plain_upgrade
    release.set_objects(make_data_pvc(), modify_selector(make_pvc_user()))
    release.run("upgrade", "--recreate=Deployment/web", env=gateway.env, code=1)
    assert [result.returncode for result in plain_results] == [0]
    assert release.get_revision_statuses() == ["superseded", "deployed"]
    selector = release.list_objects("deployments")["web"]["spec"]["selector"]
    assert selector["matchLabels"] == {"app": "web"}
    assert_pvcs_kept(release, uids)


@on_one_helm
def test_recreation_of_a_large_object_is_undone_and_completes(release, deploy, gateway):
    def get_contents():
        config_maps = release.list_objects("configmaps")
        return {name: config_map["binaryData"] for name, config_map in config_maps.items()}

    # Helm stores the chart's files too, so literal bytes would not fit in the release record.
    config_maps = (
        make_config_map(name, immutable=True, binaryData={"a": f"{{{{ randBytes {size} }}}}"})
        for name, size in (("a-small", 16), ("b-large", 560_000))
    )
    deploy(make_data_pvc(), *config_maps)
    uids, old_contents = get_pvc_uids(release), get_contents()
    flags = ("--recreate=ConfigMap/a-small", "--recreate=ConfigMap/b-large")

    release.run("upgrade", *flags, *FAILURE_FLAGS, code=1)
    assert release.get_revision_statuses() == ["deployed", "failed"]
    assert get_contents() == old_contents

    kill_after_request(
        release, gateway, lambda request: is_deletion(request, "b-large"), "upgrade", *flags
    )
    release.run("upgrade", *flags)
    new_contents = get_contents()
    assert new_contents.keys() == old_contents.keys()
    assert all(new_contents[name] != old_contents[name] for name in old_contents)
    wait_until(lambda: not any("storagegen" in name for name in release.list_objects("secrets")))
    assert_pvcs_kept(release, uids)


def contains_encoded(content, marker):
    """Return whether `content` has the bytes `marker` under any layers of base64 and gzip."""
    with suppress(zlib.error):
        content = zlib.decompressobj(wbits=47).decompress(content) or content  # gzip or zlib
    tokens = re.findall(rb"[A-Za-z0-9+/]{16,}", content)
    return marker in content or any(
        contains_encoded(base64.b64decode(token + b"A" * (-len(token) % 4)), marker)
        for token in tokens
    )


@on_one_helm
def test_configmap_driver_journals_no_secret_data_in_a_config_map(release, cluster, gateway):
    env = {"HELM_DRIVER": "configmap"}
    prefix = "s3cr3t-marker-"
    release.set_objects(make_data_pvc(), make_secret("x", stringData={"a": f"{prefix}old"}))
    release.run("install", env=env)
    release.patch_object("secrets", "x", {"stringData": {"unmanaged": f"{prefix}unmanaged"}})
    start_pods(cluster, release.namespace)
    uids, written_config_maps = get_pvc_uids(release), {}

    def record_config_maps(request, forward):
        response = forward()
        if request.is_write and "/configmaps" in request.url:
            for name, config_map in release.list_objects("configmaps").items():
                written_config_maps[json.dumps(config_map).encode()] = name
        return response

    secret = make_secret("x", type="example.com/token", stringData={"a": f"{prefix}new"})
    release.set_objects(make_data_pvc(), secret)
    gateway.rule = record_config_maps
    arguments = ("upgrade", "--recreate=Secret/x")
    kill_after_request(
        release, gateway, lambda request: is_deletion(request, "secrets/x"), *arguments, env=env
    )
    assert "x" not in release.list_objects("secrets")
    gateway.rule = record_config_maps
    release.run(*arguments, env=env | gateway.env)

    # Helm's own records hold the manifest, which also shows that the search can find the marker.
    disclosing_names = {
        name
        for content, name in written_config_maps.items()
        if contains_encoded(content, prefix.encode())
    }
    assert disclosing_names == {"sh.helm.release.v1.web.v1", "sh.helm.release.v1.web.v2"}
    wait_until(lambda: list(release.list_objects("secrets")) == ["x"], seconds=30)
    data = release.list_objects("secrets")["x"]["data"]
    values = {key: base64.b64decode(value).decode() for key, value in data.items()}
    assert values == {"a": f"{prefix}new", "unmanaged": f"{prefix}unmanaged"}
    assert_pvcs_kept(release, uids)
