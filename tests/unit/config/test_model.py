"""The typed sections of `Config`."""

import subprocess
import sys

import pytest

from tests.support.objects import build_plan
from tests.support.process import ROOT, write_files

OPTIONAL_MODULES = ("api_server", "placement", "volume_claims", "workloads")
LIST_MODULES_SCRIPT = """
import sys
from postrender.config.load import load_config
from postrender.render.plan import RenderPlan
RenderPlan(load_config(sys.argv[1:]))
print(*sys.modules)
"""


def test_unset_sections_have_defaults():
    config = build_plan("").config
    assert (config.owner.value, config.etcd, config.api_server) == ("", None, None)
    assert config.placement_rules == config.volume_claim_rules == []
    assert config.config_hash.enabled


def test_rules_are_parsed_once_and_keep_their_location():
    config = build_plan("placement: [{match: {}}]\ncontrolPlane: {web: {match: {}}}").config
    assert config.placement_rules is config.placement_rules
    assert [rule.location for rule in config.placement_rules] == [
        "storagegen.yaml:2: controlPlane.web",
        "storagegen.yaml:1: placement[0]",
    ]


@pytest.mark.parametrize(("config", "expected"), [("", []), ("etcd:", ["volume_claims"])])
def test_section_module_is_imported_only_if_the_section_is_set(tmp_path, config, expected):
    path = write_files(tmp_path, {"storagegen.yaml": config}) / "storagegen.yaml"
    command = [sys.executable, "-c", LIST_MODULES_SCRIPT, path]
    modules = subprocess.check_output(command, cwd=ROOT, text=True).split()
    imported = [
        name for name in OPTIONAL_MODULES if f"postrender.config.sections.{name}" in modules
    ]
    assert imported == expected
