"""Which values of an object count as secret."""

import pytest

from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.preflight.differences import describe_differences
from postrender.reporting.diff import format_diff
from postrender.system.redaction import redact_output
from tests.support.objects import dump_yaml, make_secret, make_workload

PASSWORD = "x7f3k2m9Qw"


def register_resources(*objects):
    register_manifest(lambda: ManifestStream(dump_yaml(*objects).encode()))


def make_env(name, value):
    return {"env": [{"name": name, "value": value}]}


@pytest.mark.parametrize(
    "name",
    ["PGPASSWORD", "db_passwd", "API_TOKEN", "clientSecret", "APIKEY", "AWS_KEY_ID", "apiKey"],
)
def test_env_value_with_a_credential_name_is_hidden(name):
    before, after = make_env(name, "ab"), make_env(name, "cd")
    assert [line.split()[-1] for line in format_diff(before, after)[-2:]] == ['"(hidden)"'] * 2
    assert describe_differences(before, after) == [f"env[{name}].value from (hidden) to (hidden)"]
    register_resources(make_workload(container=make_env(name, PASSWORD)))
    assert redact_output(f"a copy: {PASSWORD}") == "a copy: (hidden)"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KEYCLOAK_URL", "https://id"),
        ("PASSWORD_FILE", "/run/db"),
        ("SECRET_NAME", "credentials"),
        ("ALLOW_EMPTY_PASSWORD", "yes"),
        ("PGPASSWORD", "$(DB_PASSWORD)"),
    ],
)
def test_env_value_that_is_no_credential_is_shown(name, value):
    assert value in format_diff(None, make_env(name, value))[-1]


def test_keys_that_differ_only_in_a_secret_value_are_both_listed():
    register_resources(make_secret(stringData={"a": PASSWORD, "b": "Other4567"}))
    lines = format_diff(None, {"users": {f"u-{PASSWORD}": "a", "u-Other4567": "b"}})
    assert [line.replace('"', "") for line in lines[1:]] == [
        "+   u-(hidden): a",
        "+   u-(hidden): b",
    ]


def test_long_value_is_redacted_before_it_is_truncated():
    register_resources(make_secret(stringData={"a": PASSWORD * 10}))
    assert describe_differences({"a": "x" + PASSWORD * 10}, {}) == ["a from x(hidden) to unset"]


def test_invalid_document_does_not_prevent_redaction():
    invalid = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\ndata:\n  a: b: c\n"
    register_resources(invalid, make_secret(stringData={"a": {"nested": PASSWORD}}))
    assert redact_output(PASSWORD) == "(hidden)"
