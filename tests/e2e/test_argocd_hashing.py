"""`argocd generate` excludes random and time-dependent keys from config hashes."""

import shutil
import time

import pytest

from tests.support.argocd_local_app import LocalApp, both_helms
from tests.support.objects import (
    dump_yaml,
    get_hash,
    index_by_name,
    make_config_map,
    make_consumer,
    parse_yaml,
    render_text,
)
from tests.support.process import (
    run_command,
    write_chart,
)
from tests.support.tools import require_tool

NONDETERMINISTIC = {
    "random": "randAlphaNum 16",
    "day": 'now | date "2006-01-02"',
    "year-in-utc": 'dateInZone "2006" (now) "UTC"',
    "hour": "div now.Unix 3600",
    "expiry": 'now | dateModify "720h" | date "2006-01"',
    "no-time-given": 'date "2006" .Release.Time',
    "run-value": "tpl .Values.text .",
    "run-file": 'tpl (.Files.Get "text") .',
}
STABLE = {
    "start": 'toDate "2006-01-02" "2020-05-01" | unixEpoch',
    "end": 'toDate "2006-01-02" "2090-05-01" | unixEpoch',
    "built": 'date "2006-01-02 15:04 MST" 1700000000',
    "text": "`{{ now }}`",
}
PRINTED = {"value": ".Values.text", "file": '.Files.Get "text" | sha256sum'}
TEXT = '{{ now | dateModify "720h" | date "2006-01" }}'


@pytest.fixture
def app(request, tmp_path):
    return LocalApp(tmp_path, require_tool(getattr(request, "param", "helm3")))


def generate_hash(app, actions, chart_path=".", name="conf", parameters=None):
    """Return the config hash of a pod whose ConfigMap `name` has a key for each of `actions`.

    Both are in the chart or subchart at `chart_path`.
    """
    data = "".join(f"\n  {key}: '{{{{ {action} }}}}'" for key, action in actions.items())
    template = dump_yaml(make_consumer(), make_config_map(data="DATA")).replace("DATA", data)
    template = template.replace("name: conf\n", f"name: {name}\n")
    shutil.rmtree(app.directory / "charts", ignore_errors=True)
    files = {"values.yaml": f"text: '{TEXT}'", "text": TEXT}
    directory = write_chart(app.directory / chart_path.removesuffix(".tgz"), template, files=files)
    if chart_path.endswith(".tgz"):
        run_command(app.helm, "package", directory, "--destination", directory.parent)
        shutil.rmtree(directory)
    return get_hash(index_by_name(parse_yaml(app.generate(parameters).stdout), "Deployment")["web"])


@both_helms
@pytest.mark.parametrize("chart_path", [".", "charts/sub", "charts/sub.tgz"])
def test_nondeterministic_keys_are_not_hashed(app, chart_path):
    assert generate_hash(app, STABLE | NONDETERMINISTIC, chart_path) == generate_hash(
        app, STABLE, chart_path
    )


def test_stable_keys_are_hashed_beside_nondeterministic_ones(app):
    actual = generate_hash(app, STABLE | PRINTED | NONDETERMINISTIC)
    (native,) = index_by_name(
        parse_yaml(run_command(app.helm, "template", app.directory).stdout), "ConfigMap"
    ).values()
    data = {key: native["data"][key] for key in STABLE | PRINTED}
    stream = dump_yaml(make_consumer(), make_config_map(data=data))
    assert actual == get_hash(
        index_by_name(parse_yaml(render_text("{}", stream)), "Deployment")["web"]
    )


@pytest.mark.parametrize(
    "parameters",
    [{"values": "own: '{{ now.Year }}'"}, {"set": {"own": "in {{ now.Year }}"}}],
)
def test_time_in_application_values_is_not_hashed(app, parameters):
    actual = generate_hash(app, {"a": "1", "b": "tpl .Values.own ."}, parameters=parameters)
    assert actual == generate_hash(app, {"a": "1"})


@pytest.mark.parametrize(
    ("day", "action_name"),
    [("now.Unix", "day"), ('(now | date "2006" | toDate "2006").Unix', "random")],
)
def test_chart_that_fails_at_the_shifted_time_still_renders(app, day, action_name):
    guard = f'if lt {day} {int(time.time()) - 370 * 86400} }}}}{{{{ fail "too early" }}}}{{{{ end'
    actions = {"guard": guard, "varying": NONDETERMINISTIC[action_name]}
    assert generate_hash(app, actions) == generate_hash(app, {"guard": '""'})


def test_random_key_is_detected_in_an_object_named_after_the_date(app):
    name = "conf-{{ now.Year }}"
    actual = generate_hash(app, {"a": "1", "b": NONDETERMINISTIC["random"]}, name=name)
    assert actual == generate_hash(app, {"a": "1"}, name=name) is not None
