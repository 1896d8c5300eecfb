"""Merging generated values into an existing file with `values --update`."""

import os

import pytest
import yaml

from tests.support.objects import (
    CONTROL_PLANE,
    TOLERATIONS,
    parse_yaml,
)
from tests.support.process import run_storagegen, write_files
from tests.unit.chart_values.support import CINDER_CONFIG
from tests.unit.drivers.support import assert_mentions

USER_VALUES = """\
# Our values.
logVerbosityLevel: 0750   # odd
secret:
    name: 'old'   # quoted
csi:
  plugin:
    controllerPlugin:
      tolerations:
        - key: gpu  # ours
storageClass:
  custom: |
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: mine}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_update_preserves_comments_order_quotes_and_entries(run_values, tmp_path, newline):
    values_file = tmp_path / "real.yaml"
    values_file.write_bytes(USER_VALUES.replace("\n", newline).encode("utf-8-sig"))
    values_file.chmod(0o640)
    (tmp_path / "values.yaml").symlink_to("real.yaml")
    run_values(CINDER_CONFIG, "--update", "values.yaml")

    content = values_file.read_bytes()
    lines = iter(content.decode("utf-8-sig").split(newline))
    assert all(line in lines for line in USER_VALUES.replace("old", "cloud-config").splitlines())
    values = yaml.safe_load(content)
    assert values["csi"]["plugin"]["controllerPlugin"]["tolerations"] == [
        {"key": "gpu"},
        *TOLERATIONS,
    ]
    assert [item["metadata"]["name"] for item in parse_yaml(values["storageClass"]["custom"])] == [
        "mine",
        "cinder",
    ]
    assert content.startswith(b"\xef\xbb\xbf")
    assert values_file.stat().st_mode & 0o777 == 0o640

    run_values(CINDER_CONFIG, "--update", "values.yaml")
    assert values_file.read_bytes() == content


def test_update_replaces_managed_ebs_classes_and_keeps_unmanaged(run_values, tmp_path):
    values_file = tmp_path / "values.yaml"
    values_file.write_text("storageClasses:\n  - name: mine  # keep\n")
    run_values("aws:", "--update", values_file)
    run_values("{aws: {}, storageClasses: {exclude: ['gp2|s..']}}", "--update", values_file)
    assert [item["name"] for item in yaml.safe_load(values_file.read_text())["storageClasses"]] == [
        "mine",
        "gp3",
    ]
    assert "# keep" in values_file.read_text()


def test_update_removes_stale_default_class(run_values, tmp_path):
    update = ("--chart", "deckhouse", "--update", "values.yaml")
    run_values("{aws: {}, storageClasses: {default: gp3}}", *update)
    run_values("aws:", *update)
    assert "defaultStorageClass" not in (tmp_path / "values.yaml").read_text()


def test_new_file_with_credentials_has_mode_0600(run_values, tmp_path):
    run_values(
        CINDER_CONFIG, "--config-set", "openstack.cloudConfig.create=true", "--update", "new.yaml"
    )
    assert (tmp_path / "new.yaml").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("config", "content", "message"),
    [
        (CINDER_CONFIG, b"a: [", "values.yaml:2: not valid YAML"),
        (CINDER_CONFIG, b"secret: text", "secret: must be a mapping"),
        (CINDER_CONFIG, b"secret: {create: true}", "secret.create: is true"),
        (CINDER_CONFIG, "a: b".encode("utf-16"), "not UTF-8"),
        (
            "aws:",
            b"storageClasses: [{name: gp3}]",
            "values.yaml: storageClasses[0].name: the config also generates gp3",
        ),
        (
            "{aws: {}, storageClasses: {default: gp3}}",
            b"defaultStorageClass: {enabled: true}",
            "defaultStorageClass.enabled: ",
        ),
    ],
)
def test_failed_update_leaves_file_unchanged(run_values, tmp_path, config, content, message):
    (tmp_path / "values.yaml").write_bytes(content)
    assert message in run_values(config, "--update", "values.yaml", code=1)
    assert (tmp_path / "values.yaml").read_bytes() == content
    assert sorted(os.listdir(tmp_path)) == ["cloud.conf", "storagegen.yaml", "values.yaml"]


def test_update_keeps_each_comment_with_its_class(run_values, tmp_path):
    values_file = tmp_path / "values.yaml"
    run_values("aws:", "--update", values_file)
    user_entry = (
        "# do not delete\n- name: 'archive'  # mine\n  reclaimPolicy: Retain  # legal hold\n"
    )
    values_file.write_text(before := values_file.read_text() + user_entry)
    run_values("aws:", "--update", values_file)
    assert values_file.read_text() == before
    run_values("{aws: {}, storageClasses: {exclude: [gp3]}}", "--update", values_file)
    assert values_file.read_text().endswith(user_entry)
    assert "gp3" not in values_file.read_text()


def test_update_removes_stale_control_plane_constraints(run_values, tmp_path):
    def update_controller(placement):
        run_values(f"openstack: {{controller: {placement}}}", "--update", "values.yaml")
        return yaml.safe_load((tmp_path / "values.yaml").read_text())["csi"]["plugin"][
            "controllerPlugin"
        ]

    (tmp_path / "values.yaml").write_text("{}\n")
    assert update_controller(f"{{nodeSelector: {{{CONTROL_PLANE}: ''}}}}")["nodeSelector"] == {
        CONTROL_PLANE: ""
    }
    assert update_controller("{}")["nodeSelector"] == {}
    moved = update_controller("{nodeSelector: {pool: infra}}")
    assert (moved["nodeSelector"], moved["affinity"]) == ({"pool": "infra"}, {"nodeAffinity": {}})


def test_update_removes_credential_when_create_is_disabled(run_values, tmp_path):
    values_file, create = tmp_path / "values.yaml", "--config-set=openstack.cloudConfig.create=true"
    run_values(CINDER_CONFIG, create, "--update", values_file)
    with_credential = values_file.read_text()
    assert "hunter2" in with_credential
    result = run_storagegen("values", "--update", values_file, cwd=tmp_path)
    assert "deletes Secret cloud-config" in result.stderr
    assert "hunter2" not in (without_credential := values_file.read_text())

    # A Secret with other content may be the user's, so `create` has to be disabled manually.
    values_file.write_text(with_credential.replace("hunter2", "older"))
    message = run_values(CINDER_CONFIG, "--update", values_file, code=1)
    assert_mentions(message, "secret.create: ", "openstack.cloudConfig.create")
    values_file.write_text(values_file.read_text().replace("create: true", "create: false"))
    run_values(CINDER_CONFIG, "--update", values_file)
    assert values_file.read_text() == without_credential


def test_update_rejects_duplicate_class_names(run_values, tmp_path):
    write_files(tmp_path, {"mine.yaml": "storageClasses: [{name: a}, {name: a}]\n"})
    message = run_values("aws:", "--update=mine.yaml", code=1)
    assert "storageClasses[1].name: an earlier entry" in message
