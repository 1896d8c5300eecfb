"""The deployed manifest prevents unnecessary restarts, but never a necessary one."""

import pytest

from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.objects import ObjectRef
from postrender.render.context import DeployedManifests, RenderContext
from postrender.render.hashing.restart_warnings import ChangedKeys
from postrender.render.pipeline import render_stream
from postrender.reporting.restart_prediction import predict_restarts
from tests.support.objects import (
    HASH_ANNOTATION,
    build_plan,
    dump_yaml,
    get_hash,
    make_config_map,
    make_consumer,
    make_secret,
    make_workload,
    render_objects,
)
from tests.unit.render.upgrade_helpers import SALTED_CONFIG, make_stream


def render_upgrade(deployed, chart, config=SALTED_CONFIG, failed=None, **options):
    manifests = [
        ManifestStream(dump_yaml(*items).encode()) for items in filter(None, (deployed, failed))
    ]
    context = RenderContext(namespace="apps", deployed=DeployedManifests(*manifests), **options)
    return render_objects(config, *chart, context=context)


def make_chart(value="1", **options):
    return [make_consumer(ref="secretRef", **options), make_secret(stringData={"a": value})]


def test_adoption_keeps_template_and_each_config_change_restarts():
    adopted = render_upgrade(make_chart(), make_chart())
    assert adopted == make_chart()
    changed = render_upgrade(adopted, make_chart("2"))
    assert changed == render_objects(SALTED_CONFIG, *make_chart("2"))
    assert render_upgrade(changed, make_chart()) == render_objects(SALTED_CONFIG, *make_chart())


@pytest.mark.parametrize(
    "config",
    [
        SALTED_CONFIG,
        "configHash: {skip: [{kind: Secret}]}",
        "configHash: {skip: [{kind: Deployment}]}",
        "configHash: {skip: [{keys: [a]}]}",
    ],
)
def test_new_salt_or_rule_keeps_deployed_hash(config):
    deployed = render_objects("configHash: {salt: false}", *make_chart())
    assert render_upgrade(deployed, make_chart(), config) == deployed


def test_empty_fields_are_not_a_change():
    explicit_defaults = make_chart(metadata={"namespace": "apps"}, tolerations=[], affinity=None)
    assert get_hash(render_upgrade(make_chart(), explicit_defaults)[0]) is None


@pytest.mark.parametrize(
    ("before", "after", "is_change"),
    [
        ({"resources": {"limits": {"cpu": 1}}}, {"resources": {"limits": {"cpu": "1000m"}}}, False),
        ({"resources": {"limits": {"cpu": 1}}}, {"resources": {"limits": {"cpu": "999m"}}}, True),
        ({"ports": [{"name": "a"}]}, {"ports": [{"name": "a", "protocol": "TCP"}]}, False),
        ({"image": "web:1"}, {"image": "web:1", "imagePullPolicy": "IfNotPresent"}, False),
        ({"image": "web"}, {"image": "web", "imagePullPolicy": "IfNotPresent"}, True),
    ],
)
def test_equivalent_quantities_and_defaults_are_not_a_change(before, after, is_change):
    old, new = make_chart(), make_chart(dnsPolicy="ClusterFirst")
    for items, fields in ((old, before), (new, after)):
        items[0]["spec"]["template"]["spec"]["containers"][0] |= fields
    assert bool(get_hash(render_upgrade(old, new)[0])) == is_change


@pytest.mark.parametrize(
    ("spec", "happens"),
    [
        ({"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 3}}}, False),
        ({"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}}, True),
        ({"paused": True}, False),
    ],
)
def test_no_restart_is_predicted_for_paused_or_partitioned_rollout(spec, happens):
    def render_manifest(value):
        web, secret = make_chart(value, kind="Deployment" if "paused" in spec else "StatefulSet")
        return make_stream(
            render_objects(SALTED_CONFIG, web | {"spec": web["spec"] | spec}, secret)
        )

    (restart,) = predict_restarts(
        build_plan(SALTED_CONFIG), render_manifest("1"), render_manifest("2"), RenderContext()
    )
    assert restart.will_restart == happens


@pytest.mark.parametrize(
    ("new", "config"),
    [
        (make_chart(priorityClassName="high"), SALTED_CONFIG),
        (make_chart(), SALTED_CONFIG + "\nplacement: [{match: {}, nodeSelector: {pool: infra}}]"),
    ],
)
def test_hash_is_added_with_any_template_change(new, config):
    assert render_upgrade(make_chart(), new, config) == render_objects(config, *new)


def test_hash_is_written_if_deployed_config_is_unknown():
    expected = get_hash(render_objects(SALTED_CONFIG, *make_chart())[0])
    assert get_hash(render_upgrade(make_chart(), make_chart(), failed=make_chart())[0]) == expected
    assert (
        get_hash(
            render_upgrade(
                make_chart(), make_chart(), failed=[make_chart()[0], make_secret(data={"a": "!"})]
            )[0]
        )
        == expected
    )

    config = "configHash: {salt: sixteen-characters, external: [{kind: Secret, name: conf}]}"
    live = {ObjectRef("v1", "Secret", "", "conf"): make_chart()[1]}
    assert (
        get_hash(render_upgrade(make_chart()[:1], make_chart()[:1], config, live=live)[0])
        == expected
    )


def test_hash_from_generated_values_is_preserved():
    old, new = make_consumer(), make_consumer()
    for item, value in ((old, "1"), (new, "2")):
        item["spec"]["template"]["metadata"]["annotations"] = {HASH_ANNOTATION: value}
    assert render_upgrade([old], [new]) == [new]


def test_restart_predictions_name_workloads_and_reasons():
    kruise = make_consumer(name="kruise", kind="CloneSet", api="apps.kruise.io/v1alpha1")
    kruise["spec"]["updateStrategy"] = {"type": "InPlaceIfPossible"}
    unchanged = (make_consumer(), kruise, make_workload("quiet"))
    old = [*unchanged, make_workload("moved"), make_config_map()]
    new = [
        *unchanged,
        make_workload("moved", nodeName="a"),
        make_workload("new"),
        make_config_map(data={"a": "2"}),
    ]
    streams = (make_stream(items) for items in (old, render_upgrade(old, new)))
    predictions = predict_restarts(build_plan(SALTED_CONFIG), *streams, RenderContext())
    assert {
        entry.workload.name: (entry.will_restart, entry.reasons[0]) for entry in predictions
    } == {
        "web": (True, "ConfigMap conf, key a changed"),
        "kruise": (False, "ConfigMap conf, key a changed"),
        "moved": (True, "spec.template: nodeName is new"),
    }
    assert "in place" in next(entry for entry in predictions if not entry.will_restart).reasons[-1]


def test_nondeterministic_key_warning_names_workloads_and_a_valid_skip_rule():
    def make_render(password, other_value="1"):
        items = [
            make_consumer("a.b", "secretRef"),
            make_secret("a.b", stringData={"on": password, "b": other_value}),
        ]
        return ManifestStream(dump_yaml(*items).encode())

    def find_changed_keys(config, stream):
        context = RenderContext(namespace="apps", deployed=DeployedManifests(make_render("w")))
        render_stream(plan := build_plan(config), stream, context)
        return ChangedKeys(plan, stream, context)

    assert not find_changed_keys(SALTED_CONFIG, make_render("w"))
    assert find_changed_keys(SALTED_CONFIG, make_render("x")).build_warnings(make_render("x")) == []
    (warning,) = find_changed_keys(SALTED_CONFIG, make_render("x", "2")).build_warnings(
        make_render("y", "2")
    )
    assert " on in Secret apps/a.b " in warning.text
    assert "Deployment web" in warning.text
    skip_config = "configHash:\n  salt: false\n  skip:\n" + warning.text.splitlines()[1]
    assert not find_changed_keys(skip_config, make_render("x"))
    assert find_changed_keys(skip_config, make_render("x", "2"))


def test_unhashed_pods_restart_when_optional_config_is_removed():
    (adopted, _), without_secret = render_upgrade(make_chart(), make_chart()), make_chart()[:1]
    (rolled,) = render_upgrade([adopted, make_chart()[1]], without_secret)
    assert get_hash(rolled)
    assert render_upgrade([rolled], without_secret) == [rolled]
