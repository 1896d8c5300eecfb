"""`init`."""

import json

import pytest

from postrender.config.schema_file import read_schema_text
from tests.support.objects import parse_yaml
from tests.support.process import run_storagegen, write_files


@pytest.mark.parametrize(
    ("provider", "object_count"),
    [
        (None, 0),
        ("aws", 3),
        ("openstack", 1),
        ("hostPath", 2),
        ("cnv", 4),
        ("cloudstack", 2),
        ("custom", 1),
        ("eks-auto-mode", 3),
        ("gce", 3),
        ("azure", 2),
        ("vsphere", 1),
        ("ceph", 2),
        ("longhorn", 1),
        ("lvms", 4),
    ],
)
def test_init_writes_valid_config_with_resolvable_schema(tmp_path, provider, object_count):
    run_storagegen("init", *(["--provider", provider] if provider else []), cwd=tmp_path)
    result = run_storagegen("manifests", cwd=tmp_path)
    assert (len(parse_yaml(result.stdout)), result.stderr) == (object_count, "")
    assert "name: gp2" not in result.stdout
    line = (tmp_path / "storagegen.yaml").read_text().splitlines()[0]
    schema = tmp_path / line.removeprefix("# yaml-language-server: $schema=")
    assert json.loads(schema.read_text()) == json.loads(read_schema_text())


def test_init_overwrites_nothing(tmp_path):
    write_files(tmp_path, {"storagegen.yaml": "existing", "storagegen.schema.json": "existing"})
    assert "storagegen.yaml" in run_storagegen("init", cwd=tmp_path, code=1).stderr
    run_storagegen("init", "-c", "other.yaml", cwd=tmp_path)
    assert {path.read_text() for path in tmp_path.glob("storagegen.*")} == {"existing"}
