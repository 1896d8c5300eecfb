"""`argocd generate` reads nothing outside the repository, and prints no secret in an error."""

import re

import pytest

from tests.support.argocd_local_app import SECRET, VALUES_TEMPLATE, LocalApp, both_helms
from tests.support.objects import (
    parse_yaml,
)
from tests.support.process import (
    write_chart,
    write_files,
)
from tests.support.tools import require_tool

OUTSIDE_PATH = "../../../outside.yaml"


@pytest.fixture
def app(request, tmp_path):
    return LocalApp(tmp_path, require_tool(getattr(request, "param", "helm3")))


@pytest.mark.parametrize(
    "parameters",
    [
        {"values-files": [OUTSIDE_PATH]},
        {"values-files": ["/../outside.yaml"]},
        {"values-files": ["/link.yaml"]},
        {"values-files": ["../../../*.yaml"]},
        {"values-files": ["/**/l*.yaml"]},
        {"values-files": [OUTSIDE_PATH], "ignore-missing-value-files": "true"},
        {"values-files": ["/$ARGOCD_APP_NAME/../../outside.yaml"]},
        {"set-file": {"a": OUTSIDE_PATH}},
        {"set-file": {"a": "/link.yaml"}},
        {"config-inline": f"openstack: {{cloudConfig: {{file: {OUTSIDE_PATH}}}}}"},
        {"config": [OUTSIDE_PATH]},
        {"config": ["/link.yaml"]},
        {"config-set": {"openstack.cloudConfig.file": OUTSIDE_PATH}},
        {"config-set": {"openstack.cloudConfig.cloudsFile": "../../link.yaml"}},
        {
            "config-set": {
                "configHash.external[0]": f"{{kind: Secret, name: a, files: [{OUTSIDE_PATH}]}}"
            }
        },
    ],
)
def test_parameter_path_outside_the_repository_is_rejected(app, parameters):
    (app.directory / "../../link.yaml").symlink_to("../outside.yaml")
    assert "leads outside the repository" in app.assert_refused(parameters)


def test_config_path_outside_the_repository_is_rejected(app):
    write_files(
        app.directory, {"storagegen.yaml": f"openstack: {{cloudConfig: {{file: {OUTSIDE_PATH}}}}}"}
    )
    assert "leads outside the repository" in app.assert_refused()


def test_absolute_paths_urls_and_git_files_are_not_read(app):
    write_files(app.directory, {"../../.git/config": SECRET})
    assert "No such file" in app.assert_refused(
        {"values-files": [str(app.outside / "outside.yaml")]}
    )
    url = f"file://{app.outside}/outside.yaml"
    assert "not a URL" in app.assert_refused({"values-files": [url]})
    assert "is in .git" in app.assert_refused({"values-files": ["/.git/config"]})
    assert "is in .git" in app.assert_refused({"values-files": ["/.git/*"]})
    assert "matches no file" in app.assert_refused({"values-files": ["/**/config"]})
    (app.directory / "link").symlink_to("../../.git/config")
    assert "is in .git" in app.assert_refused()


@both_helms
def test_comma_in_a_file_name_opens_no_second_file(app):
    name = f"values.yaml,{app.outside}/outside.yaml"
    write_files(app.directory, {"values.yaml": "", name: "inside: 1"})
    assert app.render_values({"values-files": [name]}) == {"inside": 1}
    assert app.render_values({"set-file": {"a": name}}) == {"a": "inside: 1"}
    assert "'set-file' must not contain '='" in app.assert_refused(
        {"set-file": {f"a={OUTSIDE_PATH},b": "values.yaml"}}
    )


def test_paths_are_confined_to_the_app_if_the_root_is_unknown(app):
    write_files(app.directory, {"../shared.yaml": "a: 1"})
    parameters = {"values-files": ["../shared.yaml"]}
    app.generate(parameters)
    assert "leads outside" in app.assert_refused(parameters, ARGOCD_APP_SOURCE_PATH="other/path")
    from_root = {"values-files": ["/storagegen.yaml"]}
    assert "/storagegen.yaml is relative to the repository's root" in app.assert_refused(
        from_root, ARGOCD_APP_SOURCE_PATH="other/path"
    )


@both_helms
def test_chart_symlink_outside_the_repository_is_rejected(app):
    (app.directory / "../../shared").mkdir()
    (app.directory / "files").symlink_to("../../shared")
    app.generate()
    (app.directory / "files/leak").symlink_to(app.outside / "outside.yaml")
    assert "the symlink shared/leak leads outside" in app.assert_refused()


@pytest.mark.parametrize(
    ("key", "repository"),
    [
        ("repository", "file://../../../elsewhere"),
        ("Repository", "file://../../../elsewhere"),
        ("repository", "fi\u200ble://../../../elsewhere"),
    ],
)
@both_helms
def test_dependency_outside_the_repository_is_rejected(app, key, repository):
    write_chart(app.outside / "elsewhere", VALUES_TEMPLATE)
    app.set_dependency(repository, key)
    assert "a dependency in Chart.yaml leads outside" in app.assert_refused()


@both_helms
def test_parameters_are_not_interpreted_as_flags_or_shell_code(app):
    marker = app.outside / "marker"
    texts = {
        "--post-renderer": f"$(touch {marker})",
        "a": f"x --set-file=b={OUTSIDE_PATH};`touch {marker}`",
    }
    assert app.render_values({"set": texts}) == texts
    assert not marker.exists()
    for name in ("--help", '{{ env "STORAGEGEN_HASH_KEY" }}'):
        assert "a release name is" in app.assert_refused({"release-name": name})


def test_python_modules_in_the_repository_are_not_imported(app):
    modules = ("yaml", "json", "sitecustomize", "postrender/__init__", "linecache")
    write_files(app.directory, {f"{name}.py": "raise SystemExit(9)" for name in modules})
    assert len(parse_yaml(app.generate().stdout)) == 1


@pytest.mark.parametrize(
    "parameters",
    [
        {"set": {"password": SECRET}},
        {"set-string": {"password": SECRET}},
        {"set": {"password": f"{{a}},{SECRET},{{b}}"}},
        {"values": f"password: {SECRET}"},
        {"values": f"password: [{SECRET}"},
        {"values-files": ["secret.yaml"]},
        {},
    ],
)
@both_helms
def test_helm_error_omits_values(app, parameters):
    template = '{{ fail (printf "bad %s, or %s" .Values.password (b64enc .Values.password)) }}'
    files = {"secret.yaml" if parameters else "values.yaml": f"password: {SECRET}"}
    write_chart(app.directory, template, files=files)
    message = app.assert_refused(parameters)
    assert "aHVudGVy" not in message
    assert any(cause in message for cause in ("all.yaml:1", "failed to parse", "--set data"))


@pytest.mark.parametrize(
    ("files", "expected_pattern"),
    [
        ({"templates/all.yaml": "a: *{{ .Values.password }}"}, "line 1|unknown anchor"),
        ({"templates/all.yaml": "{{ fail (upper .Values.password) }}"}, "templates/all.yaml:1:3"),
        ({"templates/all.yaml": '{{ required "Set a host." .Values.host }}'}, '"Set a host."'),
        ({"templates/all.yaml": "{{ .Values.a.b }}"}, r"at <\.Values\.a\.b> … nil pointer"),
        (
            {"values.schema.json": f'{{"properties": {{"password": {{"const": "{SECRET}!"}}}}}}'},
            "at '/password'",
        ),
    ],
)
@both_helms
def test_helm_error_keeps_its_location_and_cause(app, files, expected_pattern):
    write_files(app.directory, files)
    message = app.assert_refused({"set": {"password": SECRET}})
    assert re.search(expected_pattern, message)
    assert SECRET not in message.lower()
