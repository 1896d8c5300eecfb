"""The values that are generated for each supported chart."""

import json

import pytest

from tests.support.objects import (
    CONTROL_PLANE,
    DEFAULT_CLASS_ANNOTATION,
    HASH_ANNOTATION,
    TOLERATIONS,
    get_hash,
    make_consumer,
    parse_yaml,
    render_objects,
)
from tests.support.process import run_storagegen
from tests.unit.chart_values.support import CINDER_CONFIG, FILES
from tests.unit.drivers.support import assert_mentions

PIN = {"matchExpressions": [{"key": CONTROL_PLANE, "operator": "Exists"}]}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PINNED_AFFINITY = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [PIN]}}}
NON_STRING_NAMES = ("123", "on", "1e3")
PLACEMENT_RULES = """
controlPlane:
  - {match: {name: ebs-csi-controller}, pin: true}
  - {match: {name: web}, nodeSelector: {not: this}}
placement:
  - {match: {kind: Deployment, name: '.*-controller.*'}, nodeSelector: {pool: infra}}
"""


def test_cinder_values_match_rendered_objects(run_values):
    values = run_values(CINDER_CONFIG)
    *classes, consumer = render_objects(
        CINDER_CONFIG, make_consumer("cloud-config", "secretRef"), files=FILES
    )
    assert parse_yaml(values["storageClass"].pop("custom")) == classes
    controller = {"affinity": PINNED_AFFINITY, "tolerations": TOLERATIONS}
    assert values == {
        "commonAnnotations": {HASH_ANNOTATION: get_hash(consumer)},
        "secret": {
            **{"enabled": True, "hostMount": False, "create": False},
            **{"name": "cloud-config", "filename": "cloud.conf"},
        },
        "csi": {"plugin": {"controllerPlugin": controller}},
        "storageClass": {"enabled": False},
    }


def test_cinder_values_contain_cloud_conf_only_with_create(run_values):
    secret = run_values(CINDER_CONFIG, "--config-set", "openstack.cloudConfig.create=true")[
        "secret"
    ]
    assert (secret["create"], secret["data"]) == (True, FILES)


@pytest.mark.parametrize(
    ("controller", "keys"),
    [
        ("{nodeSelector: {}}", {"tolerations"}),
        ("{pin: false}", {"tolerations"}),
        ("{pin: true, nodeSelector: {a: b}}", {"tolerations", "affinity", "nodeSelector"}),
    ],
)
def test_cinder_controller_node_selector_is_optional(run_values, controller, keys):
    values = run_values(f"openstack: {{controller: {controller}}}")
    assert values["csi"]["plugin"]["controllerPlugin"].keys() == keys


def test_ebs_values(run_values, tmp_path):
    values = run_values("{aws: {}, storageClasses: {exclude: ['gp2|s..'], default: gp3}}")
    assert values["storageClasses"] == [
        {
            "name": "gp3",
            "labels": {"storagegen/managed": "true"},
            "annotations": {DEFAULT_CLASS_ANNOTATION: "true", "helm.sh/resource-policy": "keep"},
            "parameters": {"type": "gp3"},
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowVolumeExpansion": True,
        }
    ]
    assert json.loads(run_storagegen("values", "-o", "json", cwd=tmp_path).stdout) == values


def test_deckhouse_values_match_upstream_test_cases(run_values):
    config = r"""
        aws:
          provision:
            - {name: iops-foo, type: io1, iopsPerGB: "5"}
            - {name: gp3, type: gp3, iops: "6000", throughput: "300"}
        storageClasses: {exclude: ['sc\d+', bar], default: iops-foo}
    """
    assert run_values(config, "--chart", "deckhouse")["cloudProviderAws"]["internal"] == {
        "storageClasses": [
            {"name": "gp2", "type": "gp2"},
            {"name": "gp3", "type": "gp3", "iops": "6000", "throughput": "300"},
            {"name": "iops-foo", "type": "io1", "iopsPerGB": "5"},
            {"name": "st1", "type": "st1"},
        ],
        "defaultStorageClass": "iops-foo",
    }
    empty_values = run_values(
        "{aws: {}, storageClasses: {exclude: ['.*']}}", "--chart", "deckhouse"
    )
    assert empty_values == {"cloudProviderAws": {"internal": {"storageClasses": []}}}


@pytest.mark.parametrize(
    ("config", "chart", "expected_terms"),
    [
        ("{aws: {}, openstack: {}}", None, "--chart: openstack-cinder-csi"),
        ("", None, "--chart: openstack-cinder-csi"),
        ("", "deckhouse", "`aws`"),
        ("aws:", "openstack-cinder-csi", "`openstack`"),
        ("{aws: {}, hostPath: {}}", "aws-ebs-csi-driver", "sno-storage ebs.csi.aws.com"),
        ("aws: {autoMode: true}", None, "gp3 ebs.csi.aws.com"),
        (
            "{aws: {}, storageClasses: {snapshots: true}}",
            "deckhouse",
            "storageClasses.snapshots: Deckhouse",
        ),
        *(
            (
                f"aws: {{provision: {{{name}: {{type: gp3}}}}}}",
                None,
                f"aws.provision.{name}: quotes",
            )
            for name in NON_STRING_NAMES
        ),
        (
            "{aws: {}, controlPlane: [{match: {namespace: a}}]}",
            None,
            "controlPlane[0].match: ebs-csi-controller",
        ),
        (
            "{aws: {}, controlPlane: [{match: {kind: DaemonSet}, pin: true}]}",
            None,
            "controlPlane[0]: ebs-csi-node",
        ),
        (
            "aws: {provision: [{name: a, type: gp3, encrypted: y}]}",
            "deckhouse",
            "Deckhouse encrypted",
        ),
        (
            "aws: {provision: [{name: a, type: gp3, reclaimPolicy: Retain}]}",
            "deckhouse",
            "Deckhouse reclaimPolicy",
        ),
    ],
)
def test_inexpressible_config_is_rejected(run_values, config, chart, expected_terms):
    message = run_values(config, *(["--chart", chart] if chart else []), code=1)
    assert_mentions(message, *expected_terms.split())


def test_placement_rules_apply_to_controller(run_values):
    ebs = run_values(PLACEMENT_RULES + "aws: {}")["controller"]
    assert (ebs["affinity"], ebs["nodeSelector"]) == (PINNED_AFFINITY, {"pool": "infra"})
    assert [item.get("key") for item in ebs["tolerations"][:2]] == ["CriticalAddonsOnly", None]
    assert ebs["tolerations"][2:] == TOLERATIONS
    cinder = run_values(PLACEMENT_RULES + "openstack: {}")["csi"]["plugin"]["controllerPlugin"]
    assert cinder == {"nodeSelector": {"pool": "infra"}, "tolerations": TOLERATIONS}


def test_values_contain_snapshot_classes(run_values):
    snapshots = "storageClasses: {snapshots: true}\n"
    (ebs,) = run_values(snapshots + "aws: {}")["volumeSnapshotClasses"]
    assert (ebs["name"], ebs["deletionPolicy"]) == ("ebs.csi.aws.com", "Retain")
    custom = parse_yaml(run_values(snapshots + "openstack: {}")["storageClass"]["custom"])
    assert [item["kind"] for item in custom] == ["StorageClass", "VolumeSnapshotClass"]
