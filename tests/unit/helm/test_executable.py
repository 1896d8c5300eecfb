"""Finding Helm on a PATH that also has the shim."""

import os

import pytest

from postrender.helm.executable import HELM_VARIABLE, find_helm_executable


def write_helm_script(directory, body):
    directory.mkdir()
    (script := directory / "helm").write_text(f"#!/bin/sh\n{body}\n")
    script.chmod(0o755)
    return script


@pytest.mark.parametrize(
    "shim_body",
    [
        'exec storagegen-helm "$@"',
        "from postrender.cli import run_helm_shim",
        "from postrender.cli import helm_program",  # as pip installs 0.2.1
    ],
)
def test_shim_is_skipped(tmp_path, monkeypatch, shim_body):
    shim = write_helm_script(tmp_path / "shim", shim_body)
    helm = write_helm_script(tmp_path / "real", "")
    monkeypatch.setenv("PATH", f"{shim.parent}{os.pathsep}{helm.parent}")
    monkeypatch.setenv("HELM_BIN", str(shim))
    monkeypatch.delenv(HELM_VARIABLE, raising=False)
    assert find_helm_executable() == str(helm)
