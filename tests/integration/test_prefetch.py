"""Reads and dry runs that are sent concurrently, or while Helm renders the chart."""

import json
import threading
import time

import pytest

from tests.support.findings import assert_finding
from tests.support.helm import on_one_helm
from tests.support.objects import dump_yaml, make_config_map, make_crd
from tests.support.process import write_chart


def make_large_crd(scope="Namespaced"):
    crd = make_crd("Thing", "example.com", scope=scope)
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = "x" * 200_000
    return crd


@on_one_helm
def test_each_version_of_a_large_crd_gets_one_dry_run(release, gateway):
    submitted_scopes = []

    def record_dry_runs(request, forward):
        if request.method == "PATCH" and "things" in request.url and not request.is_write:
            submitted_scopes.append(json.loads(request.body)["spec"]["scope"])
        return forward()

    gateway.rule = record_dry_runs
    release.set_objects(make_large_crd()).run("install")
    release.run("upgrade", env=gateway.env)
    assert submitted_scopes == ["Namespaced"]
    release.set_objects(make_large_crd("Cluster"))
    stderr = release.assert_refused("upgrade", env=gateway.env)
    assert_finding(stderr, "rejected", "CustomResourceDefinition things.example.com", "scope")
    assert submitted_scopes.count("Cluster") == 1


@on_one_helm
def test_render_failure_does_not_wait_for_prefetched_requests(release, gateway):
    unblocked, completed_requests = threading.Event(), []

    def suspend_crd_requests(request, forward):
        if "things" in request.url:
            unblocked.wait(timeout=60)
            completed_requests.append(request)
        return forward()

    release.set_objects(make_large_crd()).run("install")
    gateway.rule = suspend_crd_requests
    write_chart(release.chart, '{{ fail "a typo" }}')
    assert "a typo" in release.assert_refused("upgrade", env=gateway.env)
    assert not completed_requests
    unblocked.set()


def test_object_that_changes_while_helm_renders_can_be_replaced(release, gateway):
    def modify_objects_on_lookup(request, forward):
        if request.url.endswith("/looked-up"):
            for name in ("crd/things.example.com", "configmap/conf"):
                release.run_kubectl("annotate", name, "--overwrite", "a=b")
        return forward()

    is_helm_3 = release.helm.name == "helm3"
    client_side_flags = () if is_helm_3 else ("--server-side=false",)
    lookup = '{{ $_ := lookup "v1" "Namespace" "" "looked-up" }}'
    write_chart(release.chart, dump_yaml(make_large_crd(), make_config_map()), lookup)
    release.run("install", *client_side_flags)
    gateway.rule = modify_objects_on_lookup
    force_flag = "--force" if is_helm_3 else "--force-replace"
    release.run("upgrade", force_flag, "--no-hooks", *client_side_flags, env=gateway.env)
    assert release.get_revision_statuses() == ["superseded", "deployed"]


@pytest.mark.parametrize("helm", ["helm3"], indirect=True)
def test_check_sends_requests_concurrently(release, gateway):
    in_flight, concurrency_samples = [], []

    def simulate_latency(request, forward):
        in_flight.append(request)
        concurrency_samples.append(len(in_flight))
        time.sleep(0.1 if "configmaps" in request.url else 0)
        in_flight.pop()
        return forward()

    gateway.rule = simulate_latency
    release.set_objects(*(make_config_map(f"c{index}") for index in range(40)))
    manifest = release.run("template").stdout
    release.run_helm("storagegen", "check", "--release=web", stdin=manifest, env=gateway.env)
    assert max(concurrency_samples) >= 8
