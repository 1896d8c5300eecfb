"""The format of the config hash, and which workloads and keys it covers."""

import base64
import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import RenderContext
from postrender.render.hashing.inputs import ExemptionReason
from postrender.render.hashing.nondeterministic import find_nondeterministic_keys
from tests.support.objects import (
    HASH_ANNOTATION,
    dump_yaml,
    get_diagnostics,
    get_hash,
    get_render_error,
    make_config_map,
    make_consumer,
    make_resource,
    make_secret,
    make_workload,
    render_objects,
    render_text,
)
from tests.unit.render.hash_helpers import (
    CONSUMER_OF_BOTH,
    ITEMS,
    KEY_A_CONSUMERS,
    NAME,
    make_both_sources,
    make_mounting_workload,
    render_hash,
)

HOOK = {"annotations": {"helm.sh/hook": "pre-install"}}
EXEMPT = {"annotations": {"storagegen/skip": "true"}}


@pytest.mark.parametrize(
    ("consumer", "key", "expected"),
    [
        (make_consumer(), b"", "c74689b6868f9c2b0a9dd219a9db8bc6c57108a23cb61fa59774bac8a0bdec97"),
        (
            make_consumer(ref="secretRef"),
            b"",
            "1b3aab4018e6d274ef3d134f5139dea461ec7d634955a48a61106ff9fb463e09",
        ),
        (CONSUMER_OF_BOTH, b"", "27e1b5c6f62fb82d6150791394660c5ca82747ac12744e4077f6204d4c0eab2c"),
        (
            CONSUMER_OF_BOTH,
            b"pepper",
            "6dc376cecfdeafa87d3391d4fb40b3b61bdacc52e9d4b442e7bcda17a7d2caf5",
        ),
    ],
)
def test_hashes_are_frozen(consumer, key, expected):
    assert (
        render_hash(
            consumer, *make_both_sources(a="1", é="two\n"), context=RenderContext(hash_key=key)
        )
        == expected
    )


def test_hash_follows_documented_format():
    def hash_parts(*parts):
        return hashlib.sha256(
            b"".join(len(part).to_bytes(8, "big") + part for part in parts)
        ).digest()

    entry = (b"conf", b"a", hashlib.sha256(b"1").digest())
    password, salt = (
        hash_parts(hash_parts(b"Secret", *entry)),
        hash_parts(b"storagegen", b"key", b"conf"),
    )
    derived_key = hashlib.pbkdf2_hmac("sha256", password, salt, 10_000)
    expected = hash_parts(hash_parts(b"ConfigMap", *entry), derived_key).hex()
    assert (
        render_hash(
            CONSUMER_OF_BOTH, *make_both_sources(a="1"), context=RenderContext(hash_key=b"key")
        )
        == expected
    )


DRIVERS = ("cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos")
ALL_KEY_CONSUMERS = [
    make_consumer(),
    make_consumer(ref="secretRef"),
    make_workload(initContainers=[{"envFrom": [{"secretRef": NAME}]}]),
    make_workload(ephemeralContainers=[{"envFrom": [{"configMapRef": NAME}]}]),
    make_mounting_workload(configMap=NAME),
    make_mounting_workload(configMap={**NAME, "items": []}),
    make_mounting_workload("a", "", configMap=NAME),
    make_mounting_workload("..data", configMap=NAME),
    make_mounting_workload(secret={"secretName": "conf"}),
    make_mounting_workload(projected={"sources": [{"configMap": NAME}]}),
    make_mounting_workload(projected={"sources": [{"downwardAPI": {}}, {"secret": NAME}]}),
    make_mounting_workload(csi={"nodePublishSecretRef": NAME}),
    make_mounting_workload(azureFile={"secretName": "conf"}),
    *[make_mounting_workload(**{driver: {"secretRef": NAME}}) for driver in DRIVERS],
    make_consumer(volumes=[{"configMap": {**NAME, **ITEMS}}]),
]


@pytest.mark.parametrize(
    ("consumer", "uses_key_b"),
    [
        *((consumer, True) for consumer in ALL_KEY_CONSUMERS),
        *((consumer, False) for consumer in KEY_A_CONSUMERS),
    ],
)
def test_hash_covers_exactly_the_used_keys(consumer, uses_key_b):
    before = render_hash(consumer, *make_both_sources(a="1", b="1"))
    assert render_hash(consumer, *make_both_sources(a="2", b="1")) != before
    assert (render_hash(consumer, *make_both_sources(a="1", b="2")) != before) == uses_key_b


def test_added_optional_key_changes_hash():
    assert render_hash(KEY_A_CONSUMERS[0], *make_both_sources(b="1")) != render_hash(
        KEY_A_CONSUMERS[0], *make_both_sources(a="", b="1")
    )


def test_metadata_does_not_change_hash():
    metadata = {"namespace": "a", "labels": {"helm.sh/chart": "c-2"}, "annotations": {"x": "y"}}
    assert render_hash(make_consumer(), make_config_map(metadata=metadata)) == render_hash(
        make_consumer(), make_config_map()
    )


@given(st.dictionaries(st.text("abc", min_size=1), st.text(), max_size=4))
def test_encoding_and_key_order_do_not_change_hash(data):
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    reversed_data = (
        "binaryData: {" + ", ".join(f"{key}: '{encoded[key]}'" for key in sorted(data)[::-1]) + "}"
    )
    binary = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: conf}}\n{reversed_data}\n"
    assert render_hash(make_consumer(), make_config_map(data=data)) == render_hash(
        make_consumer(), binary
    )


def test_string_data_overrides_data():
    consumer = make_consumer(ref="secretRef")
    mixed = make_secret(data={"a": "b2xk", "b": "dHdv\n"}, stringData={"a": "one"})
    assert render_hash(consumer, mixed) == render_hash(
        consumer, make_secret(stringData={"a": "one", "b": "two"})
    )


def test_key_and_value_boundary_changes_hash():
    consumer = make_consumer()
    assert render_hash(consumer, make_config_map(data={"a": "bc"})) != render_hash(
        consumer, make_config_map(data={"ab": "c"})
    )


@pytest.mark.parametrize(
    "inputs",
    [
        [make_workload(imagePullSecrets=[NAME]), make_secret()],
        [make_consumer("elsewhere"), make_config_map()],
        [make_consumer(), make_secret()],
        [make_consumer(kind="Job", api="batch/v1"), make_config_map()],
        [make_consumer(kind="ReplicaSet"), make_config_map()],
        [make_consumer(api="example.com/v1"), make_config_map()],
        [make_consumer(), {**make_config_map(), "apiVersion": "example.com/v1"}],
        [make_consumer(metadata=HOOK), make_config_map()],
        [make_consumer(), make_config_map(metadata=HOOK)],
        [make_consumer(metadata=EXEMPT), make_config_map()],
        [make_consumer(), make_config_map(metadata=EXEMPT)],
        [make_consumer(metadata={"namespace": "a"}), make_config_map(metadata={"namespace": "b"})],
        [
            make_resource("argoproj.io/v1alpha1", "Rollout", "r", spec={"workloadRef": NAME}),
            make_config_map(),
        ],
    ],
)
def test_unhashable_input_is_unchanged(inputs):
    assert render_text("", dump_yaml(*inputs)) == dump_yaml(*inputs)


@pytest.mark.parametrize(
    ("api", "kind"),
    [
        ("apps/v1", "StatefulSet"),
        ("apps/v1", "DaemonSet"),
        ("argoproj.io/v1alpha1", "Rollout"),
        ("apps.openshift.io/v1", "DeploymentConfig"),
        ("apps.kruise.io/v1alpha1", "CloneSet"),
        ("apps.kruise.io/v1beta1", "StatefulSet"),
        ("example.com/v1", "Worker"),
    ],
)
def test_each_rolling_kind_gets_hash(api, kind):
    config = "workloads: [{group: example.com, kind: Worker, podTemplate: spec.template}]"
    actual = render_hash(make_consumer(api=api, kind=kind), make_config_map(), config=config)
    assert actual == render_hash(make_consumer(), make_config_map()) is not None


def test_reference_prefers_same_namespace():
    consumer = make_consumer(metadata={"namespace": "a"})
    same_namespace = make_config_map(metadata={"namespace": "a"}, data={"a": "own"})
    assert (
        render_hash(consumer, make_config_map(), same_namespace)
        == render_hash(consumer, same_namespace)
        != render_hash(consumer, make_config_map())
    )


def test_workload_without_namespace_hashes_all_candidates_in_any_order():
    first, second = (
        make_config_map(metadata={"namespace": name}, data={"a": name}) for name in "ab"
    )
    assert render_hash(make_consumer(), first, second) == render_hash(
        make_consumer(), second, first
    )
    assert render_hash(make_consumer(), first, second) != render_hash(make_consumer(), first)


def test_skip_exempts_source_or_workload():
    inputs = (CONSUMER_OF_BOTH, *make_both_sources(a="random"))
    without_secret = render_hash(
        *inputs, config="configHash: {skip: [{kind: Secret, name: 'c.*'}]}"
    )
    assert without_secret == render_hash(make_consumer(), make_config_map(data={"a": "random"}))
    assert render_hash(*inputs, config="configHash: {skip: [{kind: Deployment}]}") is None
    assert render_hash(*inputs, config="configHash: {enabled: false}") is None


def test_annotation_is_configurable_and_quoted():
    output = render_text(
        "configHash: {annotation: checksum/all}", dump_yaml(make_consumer(), make_config_map())
    )
    assert 'checksum/all: "' in output
    assert HASH_ANNOTATION not in output


@pytest.mark.parametrize(
    "body",
    [
        "data: {a: hunter2!}\n",
        "data: {a: [hunter2]}\n",
        "data: {a: *hunter2}\n",
        "data: 'hunter2\n",
    ],
)
def test_error_omits_secret_value(body):
    broken = f"apiVersion: v1\nkind: Secret\nmetadata: {{name: conf}}\n{body}"
    message = get_render_error("", make_consumer(ref="secretRef"), broken)
    assert "input line" in message
    assert "hunter2" not in message


def test_wrong_pod_template_path_is_an_error():
    config = "workloads: [{group: a.io, kind: Worker, podTemplate: spec.template.spec}]"
    assert "`podTemplate`" in get_render_error(config, make_consumer(kind="Worker", api="a.io/v1"))


def test_nondeterministic_keys_are_excluded():
    renders = [
        (CONSUMER_OF_BOTH, make_config_map(), make_secret(stringData={"a": "1", "b": b}))
        for b in "xy"
    ]
    keys = find_nondeterministic_keys(
        *(ManifestStream(dump_yaml(*inputs).encode()) for inputs in renders)
    )
    assert keys == {("Secret", "", "conf", "b")}
    hashes = {
        render_hash(*inputs, context=RenderContext(nondeterministic_keys=keys))
        for inputs in renders
    }
    assert hashes == {render_hash(CONSUMER_OF_BOTH, *make_both_sources(a="1"))}


def test_skip_can_name_single_keys():
    config = "configHash: {skip: [{name: 'web|conf', keys: [b]}]}"
    assert render_hash(
        CONSUMER_OF_BOTH, *make_both_sources(a="1", b="2"), config=config
    ) == render_hash(CONSUMER_OF_BOTH, *make_both_sources(a="1"))
    assert render_hash(CONSUMER_OF_BOTH, *make_both_sources(b="2"), config=config) is None


def test_template_referenced_by_rollout_gets_hash():
    template = make_consumer()["spec"]["template"]
    referenced, other = (
        make_resource("v1", "PodTemplate", name, template=template) for name in "ab"
    )
    reference = {"workloadRef": {"apiVersion": "v1", "kind": "PodTemplate", "name": "a"}}
    rollout = make_resource("argoproj.io/v1alpha1", "Rollout", "r", spec=reference)
    referenced, *other_objects = render_objects("", referenced, other, rollout, make_config_map())
    assert get_hash({"spec": referenced}) == render_hash(make_consumer(), make_config_map())
    assert other_objects == [other, rollout, make_config_map()]


def test_knative_service_gets_hash_unless_revision_is_named():
    service = make_consumer(api="serving.knative.dev/v1", kind="Service")
    assert render_hash(service, make_config_map()) == render_hash(
        make_consumer(), make_config_map()
    )
    service["spec"]["template"]["metadata"]["name"] = "web-1"
    assert render_hash(service, make_config_map()) is None
    assert ExemptionReason.NAMED_REVISION in get_diagnostics("", service, make_config_map())[0].text


def test_same_name_references_are_cached_and_limited(monkeypatch):
    monkeypatch.setattr("postrender.system.limits.MAX_SAME_NAME_REFERENCES", 10)
    same_name_sources = [make_config_map(metadata={"namespace": f"n{index}"}) for index in range(8)]
    identical_workloads = render_objects(
        "", *(make_consumer(name=f"w{index}") for index in range(8)), *same_name_sources
    )[:8]
    assert {get_hash(workload) for workload in identical_workloads} == {
        render_hash(make_consumer(), *same_name_sources)
    }
    distinct_workloads = [
        make_consumer(name=name, volumes=[{"configMap": {"name": name}}]) for name in "ab"
    ]
    message = get_render_error("", *distinct_workloads, *same_name_sources)
    assert all(part in message for part in ("Deployment b", "8 objects named conf", "limit of 10"))
