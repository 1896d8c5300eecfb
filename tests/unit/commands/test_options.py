"""The values of `--allow` and $STORAGEGEN_ALLOW."""

import sys

import pytest

from postrender.commands import check, diff, wrappers
from postrender.commands.helm_arguments import split_options
from postrender.errors import UsageError
from postrender.helm.command import HelmCommand
from postrender.helm.helm_diff import translate_arguments
from tests.support.findings import assert_message
from tests.support.process import run_command
from tests.support.release import extract_flags
from tests.support.tools import ROOT

VALUE = "data-loss=pvc/data-db-0"


def parse_options(*arguments, verb="upgrade"):
    return split_options(HelmCommand.parse(verb, list(arguments)), wrappers.build_parser(verb))[1]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--allow", VALUE],
        [f"--allow={VALUE}"],
        [f"--post-renderer-args=--allow={VALUE}"],
        ["--post-renderer-args", "--allow", "--post-renderer-args", VALUE],
        ["--post-renderer=other", f"--post-renderer-args=--storagegen-allow={VALUE}"],
    ],
)
def test_object_form_is_accepted_in_each_position(arguments):
    assert parse_options(*arguments).allow == [VALUE]


def test_object_form_passes_through_helm_diff_arguments():
    arguments = translate_arguments(["web", "chart", f"--post-renderer-args=--allow={VALUE}"])
    assert parse_options(*arguments).allow == [VALUE]


def test_variable_adds_to_the_flags_of_each_command(monkeypatch):
    monkeypatch.setenv("STORAGEGEN_ALLOW", f" no-node ,, {VALUE},")
    parsers = map(wrappers.build_parser, ("install", "upgrade", "rollback"))
    for parser in (*parsers, check.build_parser(), diff.build_parser()):
        assert parser.parse_args(["--allow=rejected"]).allow == ["rejected", "no-node", VALUE]
        assert parser.parse_args([]).allow == ["no-node", VALUE]


def test_command_without_allow_ignores_the_variable(monkeypatch):
    monkeypatch.setenv("STORAGEGEN_ALLOW", "typo")
    assert "allow" not in parse_options(verb="template")


@pytest.mark.parametrize(
    ("value", "suggestion"),
    [
        ("dataloss", "'data-loss'"),
        ("dataloss=pvc/a", "'data-loss'"),
        ("xyz", "no-node"),
        ("pvc/a", "CHECK=KIND/NAME"),
        ("data-loss=", "KIND/NAME"),
        ("data-loss=a", "KIND/NAME"),
        ("data-loss=pvc/", "KIND/NAME"),
        ("data-loss=/a", "KIND/NAME"),
        ("data-loss=pvc/*", "'data-loss'"),
        ("data-loss=pvc/apps/a", "'data-loss=pvc/a'"),
        ("data-loss=PersistentVolumeClaim apps/a", "'data-loss=PersistentVolumeClaim/a'"),
        ("rejected=deployment.apps/web", "'rejected=deployment/web'"),
    ],
)
def test_invalid_value_is_a_usage_error_that_names_its_source(monkeypatch, value, suggestion):
    with pytest.raises(UsageError) as error:
        parse_options("--allow", value)
    assert_message(str(error.value), "--allow", suggestion)
    monkeypatch.setenv("STORAGEGEN_ALLOW", f"no-node,{value}")
    with pytest.raises(UsageError) as error:
        parse_options()
    assert_message(str(error.value), "$STORAGEGEN_ALLOW", suggestion)


@pytest.mark.parametrize("value", ["", "no-node,rejected", "data-loss=pvc/a,b"])
def test_flag_takes_exactly_one_value(value):
    with pytest.raises(UsageError, match="--allow"):
        parse_options("--allow", value)


def test_validation_loads_no_check():
    script = (
        "import sys; from postrender.commands import wrappers;"
        f"wrappers.build_parser('upgrade').parse_args(['--allow={VALUE}']); print(*sys.modules)"
    )
    modules = run_command(sys.executable, "-c", script, cwd=ROOT).stdout.split()
    assert {name for name in modules if name.startswith("postrender.preflight.")} == {
        "postrender.preflight.allow_syntax",
        "postrender.preflight.check_names",
    }


def test_suggested_flags_of_both_forms_are_accepted():
    flags = extract_flags(f"or pass --allow {VALUE}. Otherwise pass --allow no-node; or not")
    assert parse_options(*flags).allow == [VALUE, "no-node"]
