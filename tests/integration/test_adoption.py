"""Adopting StorageClasses and releases that existed before storagegen."""

import re

from tests.support.findings import assert_finding, assert_message, parse_findings
from tests.support.helm import on_one_helm
from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    dump_yaml,
    make_config_map,
    make_consumer,
    make_storage_class,
)
from tests.support.process import run_command
from tests.support.release import FAILURE_FLAGS, extract_commands, extract_flags
from tests.support.tools import ROOT

BETA_DEFAULT_ANNOTATION = "storageclass.beta.kubernetes.io/is-default-class"
FAST = "{name: fast, provisioner: example.com/disk, parameters: {v: old}, mountOptions: [ro]}"
CONFIG = f"storageClasses: {{custom: [{FAST}]}}"


def make_default_class(name, annotation=DEFAULT_CLASS_ANNOTATION):
    return make_storage_class(name, {"annotations": {annotation: "true"}})


def list_default_classes(release):
    def is_default(storage_class):
        annotations = storage_class["metadata"].get("annotations", {})
        return "true" in map(annotations.get, (DEFAULT_CLASS_ANNOTATION, BETA_DEFAULT_ANNOTATION))

    classes = release.list_objects("storageclasses")
    return sorted(name for name, storage_class in classes.items() if is_default(storage_class))


def test_take_ownership_adopts_an_identical_unmanaged_class(release, cluster):
    unmanaged = make_storage_class("fast", parameters={"v": "old"}, mountOptions=["ro"])
    cluster.run_kubectl("apply", "-f", "-", stdin=dump_yaml(unmanaged))
    uids = release.get_uids("storageclasses")
    release.configure(CONFIG)
    release.set_objects(make_config_map()).run("upgrade", "--install", "--take-ownership")
    assert release.get_uids("storageclasses") == uids
    release.run("upgrade", "--config-set=storageClasses.custom[0].parameters.v=new")
    assert release.list_objects("storageclasses")["fast"]["parameters"] == {"v": "new"}


def test_suggested_flags_adopt_a_class_that_differs(release, cluster):
    cluster.create(make_storage_class("fast", parameters={"v": "older"}))
    cluster.create(make_storage_class("slow", parameters={"v": "old"}, mountOptions=["rw"]))
    release.configure(f"storageClasses: {{custom: [{FAST}, {FAST.replace('fast', 'slow')}]}}")
    release.set_objects(make_config_map())
    flags = extract_flags(release.assert_refused("install", "--take-ownership"))
    assert ("--force-conflicts" in flags) == (release.helm.name == "helm4")
    release.run("install", "--take-ownership", *flags)
    for live in release.list_objects("storageclasses").values():
        assert (live["parameters"], live["mountOptions"]) == ({"v": "old"}, ["ro"])


def test_configured_default_replaces_other_defaults_unless_a_release_owns_them(release, cluster):
    foreign_metadata = {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {
            DEFAULT_CLASS_ANNOTATION: "true",
            "meta.helm.sh/release-name": "other",
            "meta.helm.sh/release-namespace": "infra",
        },
    }
    cluster.create(
        make_default_class("gp2", BETA_DEFAULT_ANNOTATION),
        make_storage_class("foreign", foreign_metadata),
    )
    release.configure(f"storageClasses: {{default: fast, custom: [{FAST}]}}")
    release.set_objects(make_config_map())
    release.run("install", *FAILURE_FLAGS, release.atomic_flag, code=1)
    assert list_default_classes(release) == ["fast", "foreign", "gp2"]

    stderr = release.run("install").stderr
    assert_finding(
        stderr, "second-default", "StorageClass fast", "foreign", "infra/other", severity="warning"
    )
    assert extract_commands(stderr) == []
    assert list_default_classes(release) == ["fast", "foreign"]


@on_one_helm
def test_remedy_for_a_second_default_unsets_the_beta_annotation(release, cluster):
    cluster.create(make_default_class("gp2", BETA_DEFAULT_ANNOTATION))
    release.set_objects(make_config_map()).configure("openstack:")
    release.run_remedy(*extract_commands(release.run("install").stderr))
    assert list_default_classes(release) == ["cinder"]


@on_one_helm
def test_remedy_after_rollback_restores_the_previous_default(release, cluster):
    cluster.create(make_default_class("gp2"))
    release.set_objects(make_config_map()).configure(CONFIG)
    release.run("install")
    release.run("upgrade", "--config-set=storageClasses.default=fast")
    release.run_remedy(*extract_commands(release.run("rollback").stderr))
    assert list_default_classes(release) == ["gp2"]


def test_remedies_transfer_classes_to_the_owner_release(release):
    def deploy_owner(*flags, code=0):
        arguments = ("storagegen", "upgrade", "--install", "storage", *flags)
        return release.run_helm(*arguments, code=code).stderr

    release.set_objects(make_config_map()).configure(CONFIG)
    release.run("install")
    uids = release.get_uids("storageclasses")
    release.configure(f"owner: storage\n{CONFIG}")
    finding = assert_finding(deploy_owner(code=1), "class-owner", "StorageClass fast")
    assert_message(finding.remedy, ("upgrade", f"{release.namespace}/web", "--take-ownership"))

    stderr = release.run("upgrade").stderr
    assert_finding(
        stderr,
        "class-dropped",
        "StorageClass fast",
        "storage",
        "--take-ownership",
        severity="warning",
    )
    assert extract_commands(stderr) == []

    deploy_owner("--take-ownership")
    assert "warning" not in release.run("upgrade").stderr + deploy_owner()
    assert release.get_uids("storageclasses") == uids
    assert len(parse_findings(release.assert_refused("rollback", "1"), severity="error")) == 1


@on_one_helm
def test_missing_namespace_flag_gives_one_finding_that_names_the_namespace(release):
    metadata = {"namespace": release.namespace}
    release.set_objects(*(make_config_map(name, metadata) for name in "abc")).run("install")
    result = release.helm("storagegen", "diff", "web", "chart", cwd=release.directory, code=1)
    (finding,) = parse_findings(result.stdout, severity="error")
    assert_message(finding.remedy, f"-n {release.namespace}")


def test_documented_steps_adopt_classes_and_a_release(release, cluster):
    def get_state():
        return release.get_uids("storageclasses"), release.get("deployment", "web")["spec"]

    cluster.create(make_default_class("fast"))
    release.set_objects(make_config_map(), make_consumer()).run_plain("install")
    expected_state = get_state()
    (release.directory / "storagegen.yaml").unlink()
    page = (ROOT / "docs/adopting.md").read_text().replace("-n apps", f"-n {release.namespace}")
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", page))
    env = release.helm.env | {"HELM_NAMESPACE": release.namespace}
    run_command("bash", "-e", "-c", script, cwd=release.directory, env=env)
    assert get_state() == expected_state
    annotations = release.list_objects("storageclasses")["fast"]["metadata"]["annotations"]
    assert annotations["meta.helm.sh/release-name"] == "storage"
    assert annotations[DEFAULT_CLASS_ANNOTATION] == "true"
