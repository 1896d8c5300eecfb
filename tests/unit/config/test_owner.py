"""The `owner` key."""

from postrender.render.context import RenderContext
from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    dump_yaml,
    get_hash,
    get_pod_spec,
    make_config_map,
    make_consumer,
    make_storage_class,
    render_objects,
)
from tests.support.process import run_storagegen, write_files

OWNER_CONFIG = """
owner: storage
openstack: {cloudConfig: {file: cloud.conf, create: true}}
storageClasses: {default: cinder, snapshots: true}
placement: [{match: {}, nodeSelector: {a: b}}]
"""
CLOUD_CONF = {"cloud.conf": "[Global]"}


def test_only_owner_gets_generated_objects():
    chart = (
        make_storage_class("a", {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}}),
        make_consumer("cloud-config", "secretRef"),
    )
    owner_objects, other_objects = (
        render_objects(
            OWNER_CONFIG, *chart, files=CLOUD_CONF, context=RenderContext(release=release)
        )
        for release in ("storage", "web")
    )
    assert [item["kind"] for item in owner_objects if item not in other_objects] == [
        *("Secret", "StorageClass", "VolumeSnapshotClass")
    ]
    demoted, placed = other_objects
    assert demoted["metadata"]["annotations"][DEFAULT_CLASS_ANNOTATION] == "false"
    assert get_pod_spec(placed)["nodeSelector"] == {"a": "b"}
    assert get_hash(placed)


def test_owner_requires_release_only_for_render(tmp_path):
    write_files(tmp_path, {"storagegen.yaml": "{owner: storage, aws: {}}"})
    result = run_storagegen("render", stdin=dump_yaml(make_config_map()), cwd=tmp_path, code=1)
    assert result.stdout == ""
    assert "storagegen.yaml:1: owner: " in result.stderr
    assert "--release" in result.stderr
    for command in (["render", "--release", "storage"], ["manifests"], ["values"]):
        assert "name: gp3" in run_storagegen(*command, cwd=tmp_path).stdout
    run_storagegen("validate", cwd=tmp_path)
