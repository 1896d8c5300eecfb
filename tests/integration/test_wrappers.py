"""Helm integration: flag parsing, the user's post-renderer, and Helm 4's YAML rewriting."""

import json
import random
import re

import pytest

from postrender.helm.command import HelmCommand, requires_value
from tests.support.findings import assert_message, find_lines
from tests.support.objects import (
    dump_yaml,
    get_hash,
    index_by_name,
    make_config_map,
    make_consumer,
    make_workload,
    parse_yaml,
)
from tests.support.process import write_chart, write_files

CONFIG_MAP_HEADER = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\ndata:\n"
RENDERER_PLUGIN = """
apiVersion: v1
type: postrenderer/v1
name: mine
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - {os: plan9, command: "false"}
    - {command: "sh ${HELM_PLUGIN_DIR}/edit", args: ["-e$@${no-such}"]}
"""


@pytest.mark.parametrize("verb", ["install", "upgrade", "rollback", "template"])
def test_flag_table_agrees_with_helms_help(helm, verb):
    pattern = r"(?m)^ +(?:-(\w), )?(--[\w-]+)( \w+)?(\[=\S+\])?  "
    flags = re.findall(pattern, helm(verb, "--help").stdout)
    assert len(flags) > 20
    for shorthand, flag, value_type, implicit_value in flags:
        assert requires_value(flag, verb) == bool(value_type and not implicit_value), flag
        if shorthand:
            assert HelmCommand.parse(verb, [f"-{shorthand}=x"]).arguments == ((flag, "x"),)


@pytest.fixture
def user_renderer(release):
    """The --post-renderer value, for this Helm version, of a renderer that runs sed."""
    files = {"mine/plugin.yaml": RENDERER_PLUGIN, "mine/edit": '#!/bin/sh\nexec sed "$@"\n'}
    script = write_files(release.directory, files) / "mine/edit"
    script.chmod(0o755)
    if release.helm.name == "helm3":
        yield "./mine/edit"
    else:
        release.helm("plugin", "install", script.parent)
        yield "mine"
        release.helm("plugin", "uninstall", "mine")


def test_user_renderer_runs_first_so_the_hash_covers_its_edits(release, user_renderer):
    def make_flags(sed_script):
        return "--post-renderer", user_renderer, f"--post-renderer-args={sed_script}"

    release.set_objects(make_consumer(), make_config_map(data={"a": "chart's"}))
    hashes = []
    for value in ("one", "two"):
        release.run("upgrade", "--install", *make_flags(f"s/chart's/{value}/"))
        assert release.list_objects("configmaps")["conf"]["data"] == {"a": value}
        hashes.append(get_hash(release.list_objects("deployments")["web"]))
    assert hashes[0] != hashes[1]
    deployed_flags = make_flags("s/chart's/two/")
    assert release.run("diff", *deployed_flags).stdout == ""
    override_flag = "--post-renderer-args=--storagegen-config-set=aws={}"
    objects = parse_yaml(release.run("template", *deployed_flags, override_flag).stdout)
    assert get_hash(index_by_name(objects, "Deployment")["web"]) == hashes[1]
    assert index_by_name(objects, "StorageClass")

    assert_message(release.assert_refused("upgrade", *make_flags("s/")), user_renderer, "sed:")
    assert_message(release.assert_refused("upgrade", *make_flags("d")), user_renderer, "objects")
    stderr = release.assert_refused("upgrade", "--post-renderer=absent")
    assert_message(stderr, "--post-renderer", "absent")


def generate_block_scalar_documents(count):
    """Yield `count` ConfigMaps with random block scalar styles, and then known edge cases."""
    rng = random.Random(4)
    lines = ["word", "two words", "  deeper", "", "trailing ", "tab\there", "# no comment", "é ✓"]

    def make_block_scalar(key):
        indent = rng.choice(["", "", "", "2"])  # Text that starts with a space needs an indicator.
        header = rng.choice("|>") + indent + rng.choice(["", "", "-", "+"])
        body = [" first" if indent else "first", *rng.choices(lines, k=4)]
        header += rng.choice(["", "", " # a comment"])
        text = "".join(f"      {line}\n" if line else "\n" for line in body)
        return f"    {key}: {header}\n{text}"

    for index in range(count):
        prefix = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c{index}\n"
        prefix += rng.choice(["data:\n", "  annotations:\n"])
        yield prefix + make_block_scalar("a") + make_block_scalar("b")
    yield CONFIG_MAP_HEADER.replace("conf", "kept") + "  a: |+\n    kept\n\n# the end\n"
    yield (
        CONFIG_MAP_HEADER.replace("conf", "commented")
        + "  a: | # quoted by Helm\n    trailing \n    b\n"
    )
    null_field = "\n        securityContext: {runAsUser: }"
    yield dump_yaml(make_workload()).replace("image: web", f"image: web{null_field}")


def read_config_maps(release):
    return {
        name: (config_map.get("data"), config_map["metadata"]["annotations"])
        for name, config_map in release.list_objects("configmaps").items()
    }


def test_block_scalars_deploy_as_with_plain_helm(release):
    write_chart(release.chart, *generate_block_scalar_documents(60), dump_yaml(make_config_map()))
    release.run_plain("install")
    expected_config_maps = read_config_maps(release)
    assert release.run("diff").stdout == ""
    release.run("upgrade")
    assert read_config_maps(release) == expected_config_maps
    expected_objects = parse_yaml(release.run_plain("template").stdout)
    assert parse_yaml(release.run("template").stdout) == expected_objects


def test_value_that_helm_4_altered_is_kept_until_the_chart_changes_it(release):
    def deploy_value(last_value, run=release.run, *flags):
        """Return the ConfigMap's live data, and whether the deploy warned about it."""
        data = f"  folded: >\n    a\n      b\n  last: |\n    {last_value}\n"
        write_chart(release.chart, CONFIG_MAP_HEADER + data, dump_yaml(make_config_map("other")))
        stderr = run("upgrade", "--install", *flags).stderr
        has_warning = bool(find_lines(stderr, "warning", "ConfigMap conf", "Helm 4"))
        return release.list_objects("configmaps")["conf"]["data"], has_warning

    is_altered = release.helm.name == "helm4"
    data, _ = deploy_value("one", release.run_plain, f"--post-renderer={release.helm.renderer}")
    assert (data == {"folded": "a\n\n\n  b\n", "last": "one"}) == is_altered
    assert deploy_value("one") == (data, is_altered)
    assert deploy_value("one") == (data, False)
    assert deploy_value("two")[0] == data | {"last": "two\n"}


def test_trailing_newline_that_the_chart_adds_is_deployed(release):
    for header, expected in (("|-", "key"), ("|", "key\n")):
        document = f"{CONFIG_MAP_HEADER}  a: {header}\n    key\n"
        write_chart(release.chart, document, dump_yaml(make_config_map("other")))
        release.run("upgrade", "--install")
        assert release.list_objects("configmaps")["conf"]["data"] == {"a": expected}


def test_block_scalars_are_correct_with_random_looked_up_and_reused_values(release):
    chart = """
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  word: {{ if lookup "v1" "Namespace" "" .Release.Namespace }}found{{ else }}"none\\n"{{ end }}
  folded: >
    {{ randAlpha 8 }}
      deeper
  last: |
    {{ randAlpha 8 }}
---
{{ if lookup "v1" "Namespace" "" .Release.Namespace }}
apiVersion: v1
kind: ConfigMap
metadata: {name: other}
data:
  last: {{ .Values.text | default "same" | toYaml | indent 2 }}
{{ end }}
---
"""
    write_chart(release.chart, chart)
    for flags in (["--install", "--set-json", 'text="same\\n"'], []):
        release.run("upgrade", *flags)
        config_maps = release.list_objects("configmaps")
        assert re.fullmatch(r"\w{8}\n  deeper\n", config_maps["conf"]["data"]["folded"])
        assert re.fullmatch(r"\w{8}\n", config_maps["conf"]["data"]["last"])
        assert config_maps["conf"]["data"]["word"] == "found"
        assert config_maps["other"]["data"] == {"last": "same\n"}


def test_helms_openapi_validation_still_applies(release):
    release.set_objects(make_config_map()).run("install")
    misspelled_list = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [make_config_map(dta={"a": "2"})],
    }
    for item in (misspelled_list, make_config_map("other") | {"apiVersion": None}):
        release.set_objects(item)
        # `release.run` would add --disable-openapi-validation.
        arguments = ("upgrade", "web", release.chart)
        assert "error validating data" in release.run_helm(*arguments, code=1).stderr
        release.run_helm("storagegen", *arguments, code=1)
    assert release.get_revision_statuses() == ["deployed"]


def test_owner_release_needs_no_chart(release):
    def run_without_chart(*arguments, name="web", **options):
        return release.run_helm("storagegen", *arguments, name, **options)

    release.configure("{owner: web, aws: {provision: [{name: db, type: gp3}]}}")
    assert "db" in index_by_name(parse_yaml(run_without_chart("template").stdout), "StorageClass")
    assert json.loads(run_without_chart("diff", "-o", "json").stdout)["summary"]["added"] == 5
    run_without_chart("install")
    assert "db" in release.cluster.list_objects("storageclasses")
    run_without_chart("upgrade", "--install")
    assert run_without_chart("diff", "--detailed-exitcode").stdout == ""
    stderr = run_without_chart("upgrade", "-i", name="other", code=1).stderr
    assert "requires 2 arguments" in stderr

    release.set_objects(make_config_map()).run("upgrade")
    stderr = run_without_chart("upgrade", code=1).stderr
    assert_message(stderr, f"{release.namespace}/web", "chart", "ConfigMap conf")
    assert "conf" in release.list_objects("configmaps")


def test_hide_secret_covers_a_generated_secret_and_debug_installs(release):
    write_chart(release.chart, dump_yaml(make_config_map()))
    (release.directory / "cloud.conf").write_text("[Global]\npassword = hunter2\n")
    release.configure("openstack: {cloudConfig: {file: cloud.conf, create: true}}")
    stdout = release.run("install", "--dry-run", "--hide-secret").stdout
    assert "kind: StorageClass" in stdout
    assert "cloud.conf:" not in stdout
    release.run("upgrade", "--install", "--debug")
    assert release.get_revision_statuses() == ["deployed"]
