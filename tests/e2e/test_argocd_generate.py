"""`argocd generate` without Argo CD: parameters, dependencies, cleanup and sync annotations."""

import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.argocd_local_app import LocalApp, both_helms
from tests.support.objects import (
    dump_yaml,
    index_by_name,
    make_pvc,
    parse_yaml,
)
from tests.support.process import (
    EXAMPLES,
    LAUNCHER,
    allocate_ports,
    run_command,
    run_in_background,
    run_storagegen,
    wait_until,
    write_chart,
    write_files,
)
from tests.support.tools import require_tool

SYNC_OPTIONS = "argocd.argoproj.io/sync-options"


@pytest.fixture
def app(request, tmp_path):
    return LocalApp(tmp_path, require_tool(getattr(request, "param", "helm3")))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"valueFiles": ["a"]}, "did you mean 'values-files'?"),
        ({"values-files": "a.yaml"}, "takes `array`"),
        ({"values-files": ["missing.yaml"]}, "missing.yaml: No such file"),
        ({"config": ["missing.yaml"]}, "can't read the config missing.yaml"),
        ({"set": {"a": "\0"}}, "'set' may contain only strings"),
        ({"skip-crds": "yes"}, 'takes `string: "true"` or'),
        ({"values-files": ["*.yml"]}, "the glob *.yml matches no file"),
        ({"values-files": ["{a/b,c}/*"]}, "write several globs"),
        ({"values-files": ["*" + "{a,b}" * 40]}, "write several globs"),
        ({"values-files": ["$values/a"], "ignore-missing-value-files": "true"}, "source $values"),
        ({"set-file": {"a": "$files/a"}}, "source $files"),
        ({"config-inline": "\naws: {provison: []}"}, "'config-inline':2: aws.provison: unknown"),
    ],
)
def test_invalid_parameter_fails_without_output(app, parameters, message):
    assert message in app.assert_refused(parameters)


def test_glob_terminates_on_symlink_cycles_and_fan_out(app):
    write_files(app.directory, {"../../envs/a.yaml": "a: 1"})
    (app.directory / "../../envs/loop").symlink_to(".")
    assert app.render_values({"values-files": ["/envs/**/*.yaml"]}) == {"a": 1}
    for depth in range(20):
        (directory := app.directory / f"../../envs/{depth}").mkdir()
        for name in "ab":
            (directory / name).symlink_to(f"../{depth + 1}")
    assert "over 10,000 paths" in app.assert_refused({"values-files": ["/envs/**/*.yaml"]})


def test_inline_config_overrides_files_and_precedes_config_set(app):
    write_files(
        app.directory, {"storagegen.yaml": "hostPath: {labels: {a: file, b: file, c: file}}"}
    )
    parameters = {
        "config-inline": "hostPath: {labels: {b: inline, c: inline}}",
        "config-set": {"hostPath.labels.c": "set"},
    }
    (storage_class,) = index_by_name(
        parse_yaml(app.generate(parameters).stdout), "StorageClass"
    ).values()
    assert [storage_class["metadata"]["labels"][key] for key in "abc"] == ["file", "inline", "set"]

    (app.directory / "storagegen.yaml").unlink()
    assert "give a config in the parameter 'config-inline', or `{}`" in app.assert_refused()
    assert app.render_values({"config-inline": "{}"}) == {}


def test_missing_chart_is_an_error(app):
    (app.directory / "Chart.yaml").unlink()
    assert "has Helm values or templates" in app.assert_refused({"config-set": {"aws": "{}"}})
    shutil.rmtree(app.directory / "templates")
    assert "generates no object" in app.assert_refused()
    assert "has no Chart.yaml" in app.assert_refused(
        {"config-set": {"aws": "{}"}, "set": {"a": "b"}}
    )


SUBCHART = "{apiVersion: v1, kind: Service, metadata: {name: sub}}"


@both_helms
def test_local_dependency_is_built(app):
    write_chart(app.directory / "../../lib", SUBCHART)
    app.set_dependency("file://../../lib")
    assert "sub" in index_by_name(parse_yaml(app.generate().stdout), "Service")


@both_helms
def test_remote_dependency_is_built(app):
    served, (port,) = app.outside / "served", allocate_ports(1)
    run_command(
        app.helm, "package", write_chart(app.outside / "lib", SUBCHART), "--destination", served
    )
    run_command(app.helm, "repo", "index", served)
    app.set_dependency(f"http://127.0.0.1:{port}")
    server = (sys.executable, "-u", "-m", "http.server", "--bind=127.0.0.1", port)
    with run_in_background(*server, cwd=served, log=app.outside / "log"):
        wait_until(lambda: "Serving" in (app.outside / "log").read_text())
        assert "sub" in index_by_name(parse_yaml(app.generate().stdout), "Service")


def test_sigterm_removes_temporary_files(app):
    write_chart(app.directory, "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}")
    options = {"cwd": app.directory, "env": app.environment, "log": app.outside / "log"}
    with run_in_background(LAUNCHER, "argocd", "generate", **options) as process:
        wait_until(lambda: list(app.outside.glob("tmp/*/*/zone")))
        time.sleep(0.2)
        process.terminate()
        assert process.wait(timeout=5) == 1  # Argo CD sends SIGKILL after this timeout
    assert os.listdir(app.outside / "tmp") == ["keep"]


def test_concurrent_runs_produce_identical_bytes(app):
    write_chart(app.directory, (EXAMPLES / "rendered.yaml").read_text())
    shutil.copy(EXAMPLES / "storagegen.yaml", app.directory)

    def generate_output(_):
        return run_storagegen("argocd", "generate", cwd=app.directory, env=app.environment).stdout

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(generate_output, range(6)))) == 1
    assert os.listdir(app.outside / "tmp") == ["keep"]


def generate_sync_annotations(app, config):
    """Return the sync wave and sync options of each kind that `config` generates."""
    write_files(app.directory, {"storagegen.yaml": config})
    return {
        item["kind"]: tuple(
            item["metadata"].get("annotations", {}).get(key)
            for key in ("argocd.argoproj.io/sync-wave", SYNC_OPTIONS)
        )
        for item in parse_yaml(app.generate().stdout)
    }


def test_generated_objects_have_sync_waves_and_disable_pruning(app):
    config = (EXAMPLES / "cloudstack/storagegen.yaml").read_text()
    custom = "Prune=false,SkipDryRunOnMissingResource=true"
    assert generate_sync_annotations(app, config + "cnv:\nhostPath: {enabled: true}") == {
        "ConfigMap": (None, None),
        "Namespace": ("-2", "Prune=false"),
        "OperatorGroup": ("-2", custom),
        "Subscription": ("-2", custom),
        "HyperConverged": ("-1", custom),
        "HostPathProvisioner": ("-1", custom),
        "StorageClass": (None, "Prune=false,ServerSideApply=false"),
        "CloudStackMachineTemplate": (None, custom),
        "MachineDeployment": (None, custom),
    }
    assert "argocd" not in run_storagegen("manifests", cwd=app.directory).stdout


def test_snapshot_and_attributes_classes_disable_pruning(app):
    write_chart(app.directory, dump_yaml(make_pvc("data", "gp3")))
    config = """
        aws:
        storageClasses: {snapshots: true}
        volumeClaims: [{match: {kind: PersistentVolumeClaim}, attributes: {iops: 4000}}]"""
    annotations = generate_sync_annotations(app, config)
    assert annotations["VolumeAttributesClass"] == (None, "Prune=false")
    assert annotations["VolumeSnapshotClass"] == (
        None,
        "Prune=false,SkipDryRunOnMissingResource=true",
    )


def test_sync_options_from_the_config_are_preserved(app):
    config = f"hostPath: {{annotations: {{{SYNC_OPTIONS}: 'Validate=false, Prune=confirm'}}}}"
    annotations = generate_sync_annotations(app, config + "\nstorageClasses: {recreate: true}")
    assert annotations["StorageClass"] == (
        None,
        "Validate=false,Prune=confirm,ServerSideApply=false,Force=true",
    )
