"""Each installation method renders correctly outside the checkout."""

import os
import re
import shutil
import sys
import zipfile

import pytest

from tests.support.helm import Helm
from tests.support.objects import parse_yaml
from tests.support.process import (
    EXAMPLES,
    commit_all,
    copy_project,
    run_command,
    run_storagegen,
    write_files,
)
from tests.support.tools import ROOT, require_tool

SOURCE = (EXAMPLES / "rendered.yaml").read_text()
CHART = EXAMPLES / "chart"
CONFIG_ENV = {"STORAGEGEN_CONFIG": EXAMPLES / "storagegen.yaml", "STORAGEGEN_PYTHON": None}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    clone = commit_all(copy_project(tmp_path_factory.mktemp("clone")))
    run_command(clone / "bin/package", env={"PYTHON": sys.executable})
    return clone


@pytest.fixture(scope="module")
def expected():
    return parse_yaml(run_storagegen("render", stdin=SOURCE, cwd=EXAMPLES).stdout)


def install_into_venv(directory, requirement):
    """Return the venv's bin directory. It has no pip, which is slow to install."""
    run_command(sys.executable, "-m", "venv", "--without-pip", directory / "venv")
    pip = (sys.executable, "-m", "pip", "--python", directory / "venv")
    run_command(*pip, "install", "--quiet", "--no-compile", requirement)
    return directory / "venv/bin"


@pytest.mark.parametrize("source", ["*.whl", "*.tar.gz", "git"])
def test_pip_installs_working_scripts(clone, expected, tmp_path, source):
    requirement = f"git+file://{clone}" if source == "git" else next(clone.glob(f"dist/{source}"))
    bin_directory = install_into_venv(tmp_path, requirement)
    options = {
        "cwd": tmp_path,
        "env": CONFIG_ENV | {"XDG_CACHE_HOME": tmp_path, "HELM_BIN": require_tool("helm4")},
    }
    result = run_command(bin_directory / "storagegen-render", stdin=SOURCE, **options)
    assert parse_yaml(result.stdout) == expected
    result = run_command(bin_directory / "storagegen", "template", "shop", CHART, **options)
    assert parse_yaml(result.stdout) == expected
    result = run_command(bin_directory / "storagegen-helm", "version", "--short", **options)
    assert result.stdout.startswith("v4")
    run_command(bin_directory / "storagegen", "init", "--provider", "aws", cwd=tmp_path)
    assert "aws:" in (tmp_path / "storagegen.yaml").read_text()


def test_wheel_contains_every_package_file(clone):
    with zipfile.ZipFile(next(clone.glob("dist/*.whl"))) as wheel:
        packaged_files = {name for name in wheel.namelist() if name.startswith("postrender/")}
    assert packaged_files == set(
        run_command("git", "ls-files", "postrender", cwd=clone).stdout.split()
    )


@pytest.mark.parametrize("name", ["helm3", "helm4"])
def test_plugin_archive_installs_and_renders(clone, expected, tmp_path, name):
    helm, archive = Helm(name, tmp_path), next(clone.glob("dist/*.tgz"))
    helm.env |= CONFIG_ENV | {"STORAGEGEN_RENDERER": "1"}
    if name == "helm3":
        del helm.env["STORAGEGEN_PYTHON"]  # the other case builds the archive's runtime
        run_command("tar", "-xzf", archive, "-C", tmp_path)
        helm("plugin", "install", tmp_path / "storagegen")
        helm.renderer = tmp_path / "storagegen/bin/storagegen-render"
    else:
        helm("plugin", "install", archive, "--verify=false")
    result = helm("template", "shop", CHART, "--post-renderer", helm.renderer)
    assert parse_yaml(result.stdout) == expected


def test_helmfile_runs_post_renderer(helm, expected, tmp_path):
    release = f"""{{name: shop, chart: {CHART}, postRenderer: {helm.renderer},
        postRendererArgs: [--config={EXAMPLES}/storagegen.yaml]}}"""
    write_files(tmp_path, {"helmfile.yaml": f"releases: [{release}]"})
    result = run_command(
        require_tool("helmfile"),
        "--helm-binary",
        helm.binary,
        "template",
        cwd=tmp_path,
        env=helm.env,
    )
    assert parse_yaml(result.stdout) == expected


def test_dockerfile_instructions_build_working_plugin(tmp_path):
    """With no container engine, run the COPY and RUN instructions with `tmp_path` as the root."""
    for line in (ROOT / "argocd/Dockerfile").read_text().splitlines():
        instruction, _, operands = re.sub(
            r"(?<= )/(?=src|opt|home)", f"{tmp_path}/", line
        ).partition(" ")
        if instruction == "RUN":
            run_command("sh", "-c", operands.replace("python3", sys.executable, 1))
        elif instruction == "COPY" and not operands.startswith("--from"):
            *sources, destination = operands.split()
            os.makedirs(os.path.dirname(destination), exist_ok=True)
            run_command("cp", "-R", *sources, destination, cwd=ROOT)
    shutil.rmtree(tmp_path / "src")

    app = shutil.copytree(CHART, tmp_path / "app")
    shutil.copy(EXAMPLES / "storagegen.yaml", app)
    plugin_path = tmp_path / "home/argocd/cmp-server/config/plugin.yaml"
    spec = parse_yaml(plugin_path.read_text())[0]["spec"]
    path = f"PATH={tmp_path}/opt/storagegen/bin:{require_tool('helm3').parent}"
    result = run_command(
        "env", "-i", path, "ARGOCD_APP_NAME=shop", *spec["generate"]["command"], cwd=app
    )
    assert len(parse_yaml(result.stdout)) == len(parse_yaml(SOURCE)) + 1


def test_python_version_is_consistent():
    version = (ROOT / ".python-version").read_text().strip()
    assert f"python_requires = >={version}\n" in (ROOT / "setup.cfg").read_text()
    images = re.findall(r"FROM python:([\d.]+)", (ROOT / "argocd/Dockerfile").read_text())
    assert set(images) == {version}
    for script in ("build_runtime.py", "find-python", "main.py", "test"):
        assert f"({version.replace('.', ', ')})" in (ROOT / "bin" / script).read_text(), script
