"""The entry point: help, exit codes, error output, and the modules that a command loads."""

import os
import pty
import re
import subprocess

import pytest
import yaml

import postrender
from postrender.commands.summaries import COMMAND_SUMMARIES
from tests.support.objects import dump_yaml, make_consumer
from tests.support.process import LAUNCHER, run_storagegen, write_files
from tests.support.tools import ROOT


@pytest.mark.parametrize("command", COMMAND_SUMMARIES)
def test_command_has_help_example_and_flag_completion(command):
    text = run_storagegen(command, "--help").stdout
    assert re.search(rf"\nexample:\n.*helm storagegen {command}", text)
    completion = yaml.safe_load((ROOT / "completion.yaml").read_text())
    (entry,) = [entry for entry in completion["commands"] if entry["name"] == command]
    lines = re.findall(r"(?m)^  (-.*?)(?:  |$)", text)
    assert sorted(entry["flags"]) == sorted(re.findall(r"(?:^| )--?([\w-]+)", " ".join(lines)))


def test_plugin_versions_match_package_version():
    assert run_storagegen("--version").stdout == f"storagegen {postrender.__version__}\n"
    for manifest in ("plugin.yaml", "plugins/storagegen-render/plugin.yaml"):
        assert yaml.safe_load((ROOT / manifest).read_text())["version"] == postrender.__version__


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ([], "usage: helm storagegen COMMAND"),
        (["rendr"], "'render'"),
        (["render", "--confg", "a"], "--confg"),
        (["explain", "-o", "x"], "--output"),
        (["upgrade", "a", "b", "--post-renderer=x", "--post-renderer=y"], "--post-renderer"),
        (["upgrade", "a", "b", "--post-renderer-args=--set=a=b"], "--set"),
        (["install", "a", "b", "--set"], "--set"),
    ],
)
def test_usage_error_exits_with_2(arguments, expected_text):
    result = run_storagegen(*arguments, code=2)
    assert result.stdout == ""
    assert expected_text in result.stderr


@pytest.mark.parametrize(
    ("files", "stream", "expected_text"),
    [
        ({}, "", "storagegen.yaml"),
        ({"storagegen.yaml/x": ""}, "", "storagegen.yaml: Is a directory"),
        ({"storagegen.yaml": "aws: []"}, "", "storagegen.yaml:1: aws: "),
        (
            {"storagegen.yaml": "aws:"},
            dump_yaml(make_consumer(volumes="x")),
            "spec.volumes: ",
        ),
        ({"storagegen.yaml": ""}, dump_yaml(make_consumer()).encode("utf-16"), "UTF-8"),
    ],
)
def test_failure_prints_one_line_and_no_stdout(tmp_path, files, stream, expected_text):
    result = run_storagegen("render", stdin=stream, cwd=write_files(tmp_path, files), code=1)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert expected_text in result.stderr


def test_closed_stdout_pipe_is_not_an_error():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([LAUNCHER, "schema"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("command", ["render", "explain", "check"])
def test_terminal_on_stdin_is_usage_error(command):
    controller, terminal = pty.openpty()
    result = subprocess.run([LAUNCHER, command], stdin=terminal, capture_output=True, timeout=60)
    os.close(controller)
    os.close(terminal)
    assert result.returncode == 2
    assert f"| helm storagegen {command}".encode() in result.stderr


def test_render_imports_no_slow_module(tmp_path):
    write_files(tmp_path, {"storagegen.yaml": "{aws: {}, controlPlane: [{match: {}}]}"})
    run_storagegen("validate", cwd=tmp_path)
    script = ROOT / "bin/main.py"
    command = [os.environ["STORAGEGEN_PYTHON"], "-X", "importtime", script, "render"]
    result = subprocess.run(
        command, input=dump_yaml(make_consumer()), text=True, capture_output=True, cwd=tmp_path
    )
    import_log = result.stderr.partition("| site\n")[2]
    loaded_modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert {name for name in loaded_modules if name.startswith("postrender.commands.")} == {
        f"postrender.commands.{name}" for name in ("registry", "summaries", "inputs", "render")
    }
    assert "yaml.cyaml" in loaded_modules
    assert not loaded_modules & {"jsonschema_rs", "argparse", "typing", "dataclasses", "subprocess"}
