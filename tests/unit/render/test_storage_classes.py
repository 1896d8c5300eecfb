"""The generated StorageClasses, and the selection of the default class."""

import pytest

from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    get_render_error,
    index_by_name,
    make_storage_class,
    render_objects,
    render_text,
)
from tests.unit.drivers.support import (
    assert_mentions,
)

BETA_DEFAULT_ANNOTATION = "storageclass.beta.kubernetes.io/is-default-class"
MANAGED_METADATA = {
    "labels": {"storagegen/managed": "true"},
    "annotations": {"helm.sh/resource-policy": "keep"},
}
CHART_DEFAULT = make_storage_class("unmanaged", {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}})
CHART_BETA_DEFAULT = make_storage_class(
    "unmanaged", {"annotations": {BETA_DEFAULT_ANNOTATION: "true"}}
)


def render_classes(config, *chart):
    return index_by_name(render_objects(config, *chart), "StorageClass")


def is_default(item):
    annotations = item["metadata"].get("annotations", {})
    return "true" in (
        annotations.get(DEFAULT_CLASS_ANNOTATION),
        annotations.get(BETA_DEFAULT_ANNOTATION),
    )


def render_default_names(config, *chart):
    return [name for name, item in render_classes(config, *chart).items() if is_default(item)]


def test_built_in_ebs_classes_are_frozen():
    assert render_objects("aws:") == [
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": name, **MANAGED_METADATA},
            "provisioner": "ebs.csi.aws.com",
            "parameters": {"type": name},
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowVolumeExpansion": True,
        }
        for name in ("gp2", "gp3", "sc1", "st1")
    ]


def test_built_in_cinder_class_matches_unikorn():
    annotations = {DEFAULT_CLASS_ANNOTATION: "true", **MANAGED_METADATA["annotations"]}
    assert render_objects("openstack: {availabilityZone: nova}") == [
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": "cinder", **MANAGED_METADATA, "annotations": annotations},
            "provisioner": "cinder.csi.openstack.org",
            "parameters": {"availability": "nova"},
            "reclaimPolicy": "Delete",
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowVolumeExpansion": True,
        }
    ]


def test_cinder_zone_is_optional_and_settable_per_class():
    classes = render_classes(
        "openstack: {provision: [{name: ssd, type: ssd, availabilityZone: b}]}"
    )
    assert "parameters" not in classes["cinder"]
    assert classes["ssd"]["parameters"] == {"availability": "b", "type": "ssd"}


@pytest.mark.parametrize(
    ("provisioned", "exclude", "names"),
    [
        ("gp3-fast", "gp3", ["gp2", "gp3-fast", "sc1", "st1"]),
        ("gp", "none", ["gp", "gp2", "gp3", "sc1", "st1"]),
        ("gp.3", "''", ["gp.3", "gp2", "gp3", "sc1", "st1"]),
        ("mine", "'mine|s..'", ["gp2", "gp3"]),
    ],
)
def test_exclusions_match_whole_names(provisioned, exclude, names):
    aws = f"aws: {{provision: [{{name: {provisioned}, type: gp3}}]}}"
    assert list(render_classes(f"{aws}\nstorageClasses: {{exclude: [{exclude}]}}")) == names


def test_custom_class_accepts_common_keys():
    config = """
        storageClasses:
          custom:
            - name: fast
              provisioner: example.com/disk
              parameters: {compression: off, mode: 0750, replicas: 3, empty: }
              reclaimPolicy: Retain
              volumeBindingMode: Immediate
              allowVolumeExpansion: false
              mountOptions: [noatime]
              allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [1]}]}]
              labels: {tier: 1}
              annotations: {owner: y}
    """
    fast = render_classes(config)["fast"]
    assert fast.pop("metadata") == {
        "name": "fast",
        "labels": {"tier": "1", **MANAGED_METADATA["labels"]},
        "annotations": {"owner": "y", **MANAGED_METADATA["annotations"]},
    }
    assert fast == {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "provisioner": "example.com/disk",
        "parameters": {"compression": "off", "mode": "0750", "replicas": "3", "empty": ""},
        "reclaimPolicy": "Retain",
        "volumeBindingMode": "Immediate",
        "allowVolumeExpansion": False,
        "mountOptions": ["noatime"],
        "allowedTopologies": [{"matchLabelExpressions": [{"key": "zone", "values": ["1"]}]}],
    }
    assert 'owner: "y"' in render_text(config)


@pytest.mark.parametrize("encrypted", ["encrypted: true", "parameters: {encrypted: True}"])
def test_parameters_are_normalized_and_quoted(encrypted):
    output = render_text(f"aws: {{provision: [{{name: a, type: gp3, iops: 4000, {encrypted}}}]}}")
    assert 'parameters:\n  encrypted: "true"\n  iops: "4000"\n  type: "gp3"\n' in output


def test_boolean_like_parameter_key_stays_a_string():
    assert (
        render_classes("hostPath: {parameters: {on: a}}")["sno-storage"]["parameters"]["on"] == "a"
    )


@pytest.mark.parametrize(
    ("provisioner", "message"),
    [("ebs.csi.aws.com", "gp2, gp3"), ("cinder.csi.openstack.org", "'type'")],
)
def test_driver_rules_apply_to_custom_classes(provisioner, message):
    entry = f"{{name: a, provisioner: {provisioner}, parameters: {{Type: ssd}}}}"
    assert message in get_render_error(f"storageClasses: {{custom: [{entry}]}}")


@pytest.mark.parametrize(
    "config",
    [
        "aws: {provision: [{name: a, type: gp2}, {name: a, type: gp3}]}",
        "{aws: {}, storageClasses: {custom: [{name: gp2, provisioner: x}]}}",
    ],
)
def test_duplicate_class_name_error_names_both_locations(config):
    assert get_render_error(config).count("storagegen.yaml:1: ") == 2


@pytest.mark.parametrize(
    ("config", "chart", "expected"),
    [
        ("aws:", [], []),
        ("aws:", [CHART_DEFAULT], ["unmanaged"]),
        ("hostPath:", [], ["sno-storage"]),
        ("{openstack: {}, storageClasses: {default: false}}", [CHART_DEFAULT], ["unmanaged"]),
        ("{openstack: {}, storageClasses: {exclude: [cinder]}}", [CHART_DEFAULT], ["unmanaged"]),
        ("{openstack: {}, hostPath: {}, aws: {}, storageClasses: {default: gp3}}", [], ["gp3"]),
        ("{openstack: {}, storageClasses: {default: cinder}}", [CHART_BETA_DEFAULT], ["cinder"]),
        (
            "{openstack: {}, storageClasses: {default: t}}",
            [make_storage_class("t"), CHART_DEFAULT],
            ["t"],
        ),
        (f"hostPath: {{annotations: {{{DEFAULT_CLASS_ANNOTATION}: false}}}}", [], []),
    ],
)
def test_at_most_one_class_is_default(config, chart, expected):
    assert render_default_names(config, *chart) == expected


@pytest.mark.parametrize(
    ("config", "chart", "names"),
    [
        ("openstack:", [CHART_DEFAULT], ["cinder", "unmanaged"]),
        ("openstack:", [CHART_BETA_DEFAULT], ["cinder", "unmanaged"]),
        ("{openstack: {}, hostPath: {}}", [], ["cinder", "sno-storage"]),
    ],
)
def test_two_default_candidates_error_names_both(config, chart, names):
    message = get_render_error(config, *chart)
    assert all(word in message for word in [*names, "storageClasses.default"])


@pytest.mark.parametrize(("name", "exclude"), [("other-bar", ""), ("gp3", "exclude: [gp3]")])
def test_named_default_must_be_in_output(name, exclude):
    message = get_render_error(f"{{aws: {{}}, storageClasses: {{default: {name}, {exclude}}}}}")
    assert_mentions(message, "storageClasses.default: ", name)


def test_exempt_default_class_is_not_demoted():
    exempt = make_storage_class(
        "unmanaged", {"annotations": {DEFAULT_CLASS_ANNOTATION: "true", "storagegen/skip": "true"}}
    )
    assert "storagegen/skip" in get_render_error(
        "{aws: {}, storageClasses: {default: gp3}}", exempt
    )


def test_exempt_managed_class_is_treated_as_unmanaged():
    annotations = {DEFAULT_CLASS_ANNOTATION: "true", "storagegen/skip": "true"}
    exempt = make_storage_class("gp2", {**MANAGED_METADATA, "annotations": annotations})
    assert "storagegen/skip" in get_render_error(
        "{aws: {}, storageClasses: {default: gp3}}", exempt
    )
