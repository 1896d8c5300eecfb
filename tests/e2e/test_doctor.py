"""`doctor`, and shell completion, with real Helm installations."""

import re
import sys

from tests.support.helm import Helm
from tests.support.process import EXAMPLES, run_command, run_storagegen, write_files
from tests.support.tools import ROOT


def parse_statuses(output):
    return {component: status for status, component in re.findall(r"(?m)^(\w+) +(\w+)", output)}


def run_remedy(output):
    run_command("sh", "-c", re.search(r"remedy: .*run `(.*)`", output)[1])


def test_healthy_installation_is_ok(helm):
    output = helm("storagegen", "doctor", cwd=EXAMPLES).stdout
    components = ("storagegen", "python", "libraries", "helm", "plugins", "kubectl", "config")
    assert parse_statuses(output) == dict.fromkeys(components, "ok")
    assert str(EXAMPLES / "storagegen.yaml") in output


def test_remedies_repair_shared_plugin_directory(tmp_path):
    helm3, helm4 = Helm("helm3", tmp_path), Helm("helm4", tmp_path)
    helm3("plugin", "install", ROOT)
    output = helm4("storagegen", "doctor", cwd=EXAMPLES).stdout
    assert parse_statuses(output)["plugins"] == "warning"
    run_remedy(output)
    assert parse_statuses(helm4("storagegen", "doctor").stdout)["plugins"] == "ok"

    helm3("storagegen", "doctor", code=1)  # Helm 4's plugin disables all of Helm 3's
    output = run_storagegen("doctor", cwd=EXAMPLES, env=helm3.env, code=1).stdout
    assert parse_statuses(output)["plugins"] == "problem"
    run_remedy(output)
    assert parse_statuses(helm3("storagegen", "doctor").stdout)["plugins"] == "ok"


def test_missing_executables_and_invalid_config_are_reported(tmp_path):
    write_files(tmp_path, {"storagegen.yaml": "{openstack: {}, hostPath: {}}"})
    statuses = parse_statuses(
        run_storagegen("doctor", cwd=tmp_path, env={"PATH": tmp_path}, code=1).stdout
    )
    assert (statuses["helm"], statuses["kubectl"], statuses["config"]) == (
        "problem",
        "warning",
        "problem",
    )


def test_missing_libraries_are_reported(tmp_path):
    run_command(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    env = {"STORAGEGEN_PYTHON": tmp_path / "bin/python", "PATH": tmp_path}
    assert "pip install" in run_storagegen("doctor", env=env, code=1).stdout
    assert "`doctor`" in run_storagegen("render", env=env, code=1).stderr


def test_helm_completes_commands_and_flags(helm):
    assert "upgrade" in helm("__complete", "storagegen", "up").stdout
    assert "--update" in helm("__complete", "storagegen", "values", "--u").stdout
