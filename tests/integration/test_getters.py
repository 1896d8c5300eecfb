"""Getter plugins under the wrappers: values files, charts, and the redaction of their values."""

import os
import signal

import pytest

from tests.support.helm import on_one_helm
from tests.support.objects import dump_yaml, make_config_map, make_hook, make_workload
from tests.support.process import wait_until, write_chart, write_files
from tests.support.release import make_job

GETTER_FILES = {
    "plugin.yaml": "name: vault\nversion: 1.0.0\ndownloaders: [{command: get, protocols: [vault]}]",
    "get": '#!/bin/sh\necho "$4" >> calls\nexec cat "${4#vault://}"\n',
}
ENV = [{"name": "UPSTREAM", "value": "{{ .Values.auth.upstream }}"}]


@pytest.fixture
def env(release, tmp_path):
    """The environment in which `vault://PATH` is the file PATH, and $TMPDIR is empty."""
    plugins = tmp_path / "plugins"
    (write_files(plugins / "getter", GETTER_FILES) / "get").chmod(0o755)
    (plugins / "storagegen").symlink_to(release.helm.launcher.parent.parent)
    (tmp_path / "tmp").mkdir()
    return {"HELM_PLUGINS": plugins, "TMPDIR": tmp_path / "tmp"}


def set_token(release, token):
    write_files(release.directory, {"values.yaml": f"auth: {{upstream: {token}}}\nunset: null\n"})


def test_values_file_is_fetched_once_and_its_old_and_new_values_are_hidden(release, env):
    release.set_objects(make_workload(container={"env": ENV}), make_config_map())
    flags = ("-f", "vault://values.yaml")
    set_token(release, "0ld7oken")
    assert "0ld7oken" in release.run("template", *flags, env=env).stdout
    release.run("install", *flags, env=env)
    set_token(release, "n3w7oken")
    for output_format in ("markdown", "json"):
        output = release.run("diff", *flags, "-o", output_format, env=env).stdout
        assert ("UPSTREAM" in output, "7oken" in output) == (True, False)
    release.run("upgrade", *flags, env=env)
    assert "n3w7oken" in str(release.get("deployment", "web"))
    assert (release.directory / "calls").read_text() == "vault://values.yaml\n" * 5
    assert not os.listdir(env["TMPDIR"])


def test_fetched_file_has_the_same_effect_as_under_helm(release, env):
    template = dump_yaml(make_config_map(data={"a": "{{ toJson .Values | b64enc }}"}))
    write_chart(release.chart, template, files={"values.yaml": "{unset: 1, kept: 2}"})
    set_token(release, "0750")
    flags = ("-f", "vault://values.yaml", "--set-file", "raw=vault://values.yaml")
    expected = release.run_plain("template", *flags, env=env).stdout
    assert release.run("template", *flags, env=env).stdout.split() == expected.split()


def test_getter_failure_names_the_url(release, env):
    release.set_objects(make_config_map())
    stderr = release.assert_refused("install", "-f", "vault://absent.yaml", env=env)
    assert all(text in stderr for text in ("No such file", "vault://absent.yaml"))


def test_template_error_does_not_quote_a_fetched_value(release, env):
    write_chart(release.chart, '{{ fail (print "bad: " .Values.auth.upstream) }}')
    set_token(release, "n3w7oken")
    for verb in ("template", "install"):
        stderr = release.run(verb, "-f", "vault://values.yaml", env=env, code=1).stderr
        assert "bad: (hidden)" in stderr


def test_chart_is_downloaded_by_a_getter(release, env):
    release.set_objects(make_config_map()).run_helm("package", release.chart)
    release.chart = "vault://./chart-1.0.0.tgz"
    release.run("install", env=env)
    release.run("upgrade", env=env)
    assert release.get_revision_statuses() == ["superseded", "deployed"]


@on_one_helm
def test_sigkill_leaves_no_temporary_file(release, env):
    release.set_objects(make_hook(make_job("stuck"), "pre-install"))
    set_token(release, "n3w7oken")
    with release.start("install", "-f", "vault://values.yaml", env=env) as process:
        wait_until(lambda: release.get("job", "stuck"))
        assert list(env["TMPDIR"].glob("storagegen-plugins-*/getter/get"))
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: not os.listdir(env["TMPDIR"]))
    assert (env["HELM_PLUGINS"] / "getter" / "get").exists()
    wait_until(lambda: release.get_revision_statuses() == ["failed"])
