"""The process-wide redactor, and its hook in the console."""

import json
import time
from base64 import b32encode, b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import pytest

from postrender.system import console, redaction

PASSWORD = "k9'Q>\"x&7 ?Zw\\é~~"
RAW_PASSWORD = PASSWORD.encode()


def register_values(*values, names=()):
    redaction.register_values(lambda: values)
    redaction.register_names(lambda: names)


def escape_json(text):
    return json.dumps(text, ensure_ascii=False)[1:-1]


@pytest.mark.parametrize(
    "encoded",
    [
        PASSWORD,
        b64encode(RAW_PASSWORD).decode(),
        b64encode(b64encode(RAW_PASSWORD)).decode(),
        urlsafe_b64encode(RAW_PASSWORD).decode(),
        b32encode(RAW_PASSWORD).decode(),
        RAW_PASSWORD.hex(),
        quote(PASSWORD, safe=""),
        quote_plus(PASSWORD),
        json.dumps(PASSWORD)[1:-1],
        escape_json(escape_json(PASSWORD)),
        escape_json(json.dumps(PASSWORD)[1:-1]),
        escape_json(escape_json(PASSWORD).replace("&", r"\u0026").replace(">", r"\u003e")),
        PASSWORD.replace("'", "''"),
        " ".join(map(str, RAW_PASSWORD)),
    ],
)
def test_encoded_value_is_redacted_on_stdout_and_stderr(capfd, encoded):
    register_values(PASSWORD)
    console.print_text(f"[{encoded}]")
    console.write_stderr(f"[{encoded}]")
    assert tuple(capfd.readouterr()) == ("[(hidden)]", "[(hidden)]")


def test_manifest_is_not_redacted(capfd):
    register_values(PASSWORD)
    console.write_stdout([RAW_PASSWORD])
    assert capfd.readouterr().out == PASSWORD


def test_no_source_is_evaluated_without_a_finding(capfd):
    redaction.register_values(pytest.fail)
    console.write_stderr("checks: 14 passed\n")
    assert capfd.readouterr().err == "checks: 14 passed\n"


def test_names_are_loaded_only_after_a_match():
    redaction.register_values(lambda: [PASSWORD])
    redaction.register_names(pytest.fail)
    assert redaction.redact_output("no value") == "no value"


def test_interrupted_source_is_evaluated_again():
    results = [[PASSWORD], None]

    def load_values():
        if not (values := results.pop()):
            raise KeyboardInterrupt
        return values

    redaction.register_values(load_values)
    with pytest.raises(KeyboardInterrupt):
        redaction.redact_output(PASSWORD)
    assert redaction.redact_output(PASSWORD) == "(hidden)"


@pytest.mark.parametrize("offset", range(0, 70, 7))
def test_truncation_shows_no_part_of_a_value(offset):
    register_values("Q7" * 50)
    text = f"{'-' * offset}{'Q7' * 50}{'-' * 60}"
    assert "Q" not in redaction.truncate_text(text, 60)


def test_truncation_in_the_middle_splits_no_word():
    text = redaction.truncate_text("start " + "Q7Q7Q7Q7Q7 " * 20 + "end", 60, tail_length=20)
    assert set(text.split()) == {"start", "Q7Q7Q7Q7Q7", "…", "end"}


COMMON_VALUES = (
    *("postgres", "web-db2", "error", "data-loss", "remedy", "allow", "delete", "changed"),
    *("passed", "checks", "diff", "storagegen", "name", "Deployment"),
)


@pytest.mark.parametrize(
    "text",
    [
        "error [data-loss] StatefulSet apps/postgres: it owns data-web-db2-0",
        "  remedy: keep it with `kubectl annotate pvc postgres -n apps`, or pass --allow data-loss",
        "storagegen: run `kubectl delete pod postgres-0`, or pass --recreate Deployment/postgres",
        "\x1b[1mDeployment postgres: changed\x1b[0m",
        '+ image: "postgres:17"',
        "key postgresql.conf is new",
        "```diff",
        "0 added, 2 changed",
        "checks: 1 failed, 13 passed",
    ],
)
def test_plain_words_and_names_stay_in_output_syntax(text):
    register_values(*COMMON_VALUES, names=["web-db2", "Deployment"])
    assert redaction.redact_output(text) == text


def test_plain_word_is_hidden_outside_output_syntax():
    register_values("swordfish")
    assert redaction.redact_output("no node has a=x-swordfish") == "no node has a=x-(hidden)"
    assert redaction.redact_message("run `helm -pswordfish`") == "run `helm -p(hidden)`"


def test_distinctive_value_is_hidden_even_in_a_remedy():
    register_values("x7f3k2m9")
    assert "x7f3" not in redaction.redact_output("  remedy: `kubectl label node a=x7f3k2m9`")


def test_object_name_stays_in_a_message_but_not_in_a_field_value():
    register_values("postgres", names=["postgres-admin"])
    assert redaction.redact_message('"postgres-admin" not found') == '"postgres-admin" not found'
    assert redaction.redact_value("postgres-admin") == "(hidden)-admin"


def test_json_keys_enum_values_and_remedies_stay(capfd):
    register_values(*COMMON_VALUES, PASSWORD, names=["postgres"])
    finding = {"check": "data-loss", "severity": "error", "remedy": "delete it, or allow it"}
    report = {
        "changed": True,
        "checks": {"data-loss": "passed"},
        "objects": [{"kind": "Deployment", "name": "postgres", "change": "changed"}],
    }
    console.print_json(report | {"findings": [finding | {"problem": f"it is {PASSWORD}"}]})
    expected = report | {"findings": [finding | {"problem": "it is (hidden)"}]}
    assert json.loads(capfd.readouterr().out) == expected


@pytest.mark.parametrize(
    "make_input",
    [
        pytest.param(lambda size: (["a1" * size], "a1" * size * 2), id="repetitive value"),
        pytest.param(lambda size: (["postgres"], "postgres-" * size), id="repeated word"),
        pytest.param(
            lambda size: ([f"pass{n}" for n in range(size // 10)], "pass " * size), id="many values"
        ),
    ],
)
def test_time_is_linear(make_input):
    def measure_seconds(size):
        redaction.reset_registry()
        values, text = make_input(size)
        register_values(*values)
        start = time.process_time()
        redaction.redact_output(text)
        return time.process_time() - start

    assert measure_seconds(32_000) < 24 * measure_seconds(4000)
