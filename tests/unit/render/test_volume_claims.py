"""The `volumeClaims` and `etcd` transforms."""

import hashlib

import pytest

from tests.support.objects import (
    dump_yaml,
    get_diagnostics,
    get_render_error,
    index_by_name,
    make_claim_template,
    make_pvc,
    make_resource,
    make_stateful_set,
    make_storage_class,
    make_workload,
    render_objects,
    render_text,
)

ETCD_CONFIG = "etcd: {className: gardener.cloud-fast, capacity: 25Gi}"
FAST_CLAIM = make_claim_template("main-etcd", "25Gi", storageClassName="gardener.cloud-fast")


def make_rule_config(fields):
    return f"volumeClaims: [{{match: {{name: db}}, name: data, {fields}}}]"


def render_claim_templates(config, resource):
    assert (
        render_text(config, first_output := render_text(config, dump_yaml(resource)))
        == first_output
    )
    return render_objects(config, resource)[0]["spec"]["volumeClaimTemplates"]


@pytest.mark.parametrize(
    ("config", "name", "before", "after"),
    [
        (ETCD_CONFIG, "etcd-main", [], [FAST_CLAIM]),
        (
            ETCD_CONFIG,
            "etcd-main",
            [make_claim_template("etcd-main", "10Gi")],
            [make_claim_template("etcd-main", "10Gi"), FAST_CLAIM],
        ),
        (ETCD_CONFIG, "etcd-events", [], [make_claim_template("etcd-events", "10Gi")]),
        (
            ETCD_CONFIG,
            "etcd-events",
            [make_claim_template("etcd-events", "20Gi")],
            [make_claim_template("etcd-events", "20Gi")],
        ),
        (
            ETCD_CONFIG,
            "etcd-events",
            [make_claim_template("etcd-events", "10G")],
            [make_claim_template("etcd-events", "10Gi")],
        ),
        ("etcd:", "etcd-main", [], [make_claim_template("main-etcd", "10Gi")]),
        (
            "etcd:",
            "etcd-main",
            [make_claim_template("main-etcd", "10240Mi")],
            [make_claim_template("main-etcd", "10240Mi")],
        ),
    ],
)
def test_etcd_matches_gardener_except_that_it_never_shrinks(config, name, before, after):
    assert (
        render_claim_templates(
            config, make_stateful_set(name, ["main-etcd", "etcd-events"], before)
        )
        == after
    )


def test_rule_preserves_other_claim_fields():
    other_fields = {"metadata": {"labels": {"a": "b"}}, "volumeMode": "Filesystem"}
    resource = make_stateful_set(
        claims=[make_claim_template(storageClassName="old", **other_fields)]
    )
    assert render_claim_templates(make_rule_config("className: new"), resource) == [
        make_claim_template(storageClassName="new", **other_fields)
    ]
    assert render_claim_templates(make_rule_config("capacity: 5Gi"), resource) == [
        make_claim_template(size="5Gi", storageClassName="old", **other_fields)
    ]


def test_beta_annotation_is_updated_with_class_name():
    def make_metadata(name):
        return {"annotations": {"volume.beta.kubernetes.io/storage-class": name}}

    resource = make_stateful_set(claims=[make_claim_template(metadata=make_metadata("old"))])
    expected = make_claim_template(metadata=make_metadata("new"), storageClassName="new")
    assert render_claim_templates(make_rule_config("className: new"), resource) == [expected]


def test_claim_for_volume_device_has_block_mode():
    resource = make_workload("db", "StatefulSet", container={"volumeDevices": [{"name": "data"}]})
    assert render_claim_templates(make_rule_config(""), resource) == [
        make_claim_template(size="10Gi", volumeMode="Block")
    ]


def test_unmounted_template_error_lists_existing_templates():
    resource = make_stateful_set(
        "etcd-main", ["etcd-main"], [make_claim_template("etcd-main"), make_claim_template("wal")]
    )
    message = get_render_error(ETCD_CONFIG, resource)
    assert "'main-etcd'" in message
    assert ": etcd-main, wal." in message


def test_unmatched_rule_is_an_error_unless_optional():
    assert "StatefulSet pg: the pattern doesn't match its whole name" in get_render_error(
        make_rule_config(""), make_stateful_set("pg")
    )
    assert "Its StatefulSets: pg" in get_render_error(ETCD_CONFIG, make_stateful_set("pg"))
    source = dump_yaml(make_stateful_set("pg"))
    assert (
        render_text(make_rule_config("optional: true") + "\netcd: {optional: true}", source)
        == source
    )


def make_prometheus(**spec):
    return make_resource("monitoring.coreos.com/v1", "Prometheus", "main", spec=spec)


def test_rule_with_name_applies_only_to_stateful_sets():
    with_storage = make_prometheus(
        storage={"volumeClaimTemplate": {"spec": make_claim_template()["spec"]}}
    )
    resources = [
        make_stateful_set(claims=[make_claim_template()]),
        make_pvc("files", "a"),
        with_storage,
        make_prometheus(),
    ]

    def list_resized(config):
        return ["9Gi" in dump_yaml(resource) for resource in render_objects(config, *resources)]

    assert (
        list_resized("volumeClaims: [{match: {}, name: data, capacity: 9Gi}]")
        == [True] + [False] * 3
    )
    assert list_resized("volumeClaims: [{match: {}, capacity: 9Gi}]") == [True] * 3 + [False]
    by_kind = "volumeClaims: [{match: {kind: Prometheus}, capacity: 9Gi}]"
    assert list_resized(by_kind) == [False, False, True, True]
    assert "spec.storage.emptyDir: " in get_render_error(
        by_kind, make_prometheus(storage={"emptyDir": {}})
    )
    with_two_claims = make_stateful_set(claims=[make_claim_template(), make_claim_template("wal")])
    assert "data, wal; add `name`" in get_render_error(
        "volumeClaims: [{match: {}}]", with_two_claims
    )


def test_attributes_class_name_is_frozen():
    config = "aws:\n" + make_rule_config("className: gp2, attributes: {type: gp3, iops: 6000}")
    resource = make_stateful_set(claims=[make_claim_template()])
    (attributes_class,) = index_by_name(
        render_objects(config, resource), "VolumeAttributesClass"
    ).values()
    content = b'["","ebs.csi.aws.com",{"iops":"6000","type":"gp3"}]'
    assert attributes_class["metadata"]["name"] == f"db-{hashlib.sha256(content).hexdigest()[:10]}"
    assert (attributes_class["driverName"], attributes_class["parameters"]) == (
        "ebs.csi.aws.com",
        {"iops": "6000", "type": "gp3"},
    )
    template = index_by_name(render_objects(config, resource), "StatefulSet")["db"]["spec"][
        "volumeClaimTemplates"
    ][0]
    assert template["spec"]["volumeAttributesClassName"] == attributes_class["metadata"]["name"]
    assert (
        render_text(config, first_output := render_text(config, dump_yaml(resource)))
        == first_output
    )


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("aws:\n" + make_rule_config("className: gp2, attributes: {iops: 6000}"), "gp2"),
        ("aws:\n" + make_rule_config("attributes: {iopz: 6000}"), "did you mean 'iops'"),
        (
            "openstack:\n" + make_rule_config("attributes: {type: ssd}"),
            "volumeClaims[0].attributes: the Cinder driver",
        ),
        (make_rule_config("attributes: {type: gp3}"), "`driver`"),
        (
            make_rule_config("className: old, attributes: {type: gp3}"),
            "add `driver: ebs.csi.aws.com`",
        ),
        (make_rule_config("driver: a.io"), "volumeClaims[0].driver: "),
    ],
)
def test_attributes_are_validated_against_the_driver(config, message):
    in_tree = make_storage_class("old", provisioner="kubernetes.io/aws-ebs")
    assert message in get_render_error(
        config, make_stateful_set(claims=[make_claim_template()]), in_tree
    )


def test_attribute_above_driver_limit_is_a_warning():
    config = "aws:\n" + make_rule_config("className: gp3, attributes: {iops: 600000}")
    (warning,) = (
        diagnostic
        for diagnostic in get_diagnostics(config, make_stateful_set(claims=[make_claim_template()]))
        if diagnostic.is_warning
    )
    for part in ("volumeClaims[0].attributes: ", "iops", "80000 for gp3"):
        assert part in warning.text
