"""The `controlPlane` and `placement` rules."""

import pytest

from postrender.errors import Error
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import HELM_3_HOOK_REASON, RenderContext
from tests.support.objects import (
    ALL_DEPLOYMENTS,
    CONTROL_PLANE,
    TOLERATIONS,
    build_plan,
    dump_yaml,
    get_diagnostics,
    get_pod_spec,
    get_render_error,
    make_resource,
    make_workload,
    render_objects,
    render_text,
)

PIN = {"key": CONTROL_PLANE, "operator": "Exists"}
ZONE = {"key": "zone", "operator": "In", "values": ["a"]}


def render_pod_spec(rule, resource):
    return get_pod_spec(render_objects(f"controlPlane: [{{{rule}}}]", resource)[0])


def make_required_affinity(*terms):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [*terms]}}
    return {"nodeAffinity": required}


@pytest.mark.parametrize(
    ("existing", "added"),
    [
        (None, TOLERATIONS),
        ([], TOLERATIONS),
        ([{"key": "gpu"}], TOLERATIONS),
        ([{"operator": "Exists"}], []),
        ([{"operator": "Exists", "effect": "NoSchedule"}], []),
        ([{"operator": "Exists", "effect": "NoExecute"}], TOLERATIONS),
        ([PIN], TOLERATIONS[1:]),
        ([{"key": CONTROL_PLANE, "value": "true"}], TOLERATIONS),
    ],
)
def test_existing_tolerations_are_kept_without_duplicates(existing, added):
    pod = render_pod_spec("match: {}", make_workload(tolerations=existing))
    assert pod["tolerations"] == [*(existing or []), *added]


def test_rule_adds_tolerations_and_node_selector():
    rule = """match: {}, nodeSelector: {disk: true, role: },
        tolerations: [{key: a, value: 1, effect: NoExecute, tolerationSeconds: 0}]"""
    pod = render_pod_spec(rule, make_workload(nodeSelector={"os": "linux"}))
    extra = {"key": "a", "value": "1", "effect": "NoExecute", "tolerationSeconds": 0}
    assert pod["tolerations"] == [*TOLERATIONS, extra]
    assert pod["nodeSelector"] == {"os": "linux", "disk": "true", "role": ""}
    config = f"controlPlane: [{{{rule}}}]"
    assert (
        render_text(config, first_output := render_text(config, dump_yaml(make_workload())))
        == first_output
    )


@pytest.mark.parametrize(
    "toleration", ["{operator: Exists, value: a}", "{value: a}", "{key: a, tolerationSeconds: 1}"]
)
def test_invalid_toleration_is_rejected(toleration):
    config = f"controlPlane: [{{match: {{}}, tolerations: [{toleration}]}}]"
    assert "controlPlane[0].tolerations[0]" in get_render_error(config, make_workload())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, make_required_affinity({"matchExpressions": [PIN]})),
        (
            make_required_affinity({"matchExpressions": [PIN]}),
            make_required_affinity({"matchExpressions": [PIN]}),
        ),
        (
            make_required_affinity({"matchExpressions": [ZONE]}, {"matchFields": [ZONE]}, {}),
            make_required_affinity(
                {"matchExpressions": [ZONE, PIN]},
                {"matchFields": [ZONE], "matchExpressions": [PIN]},
                {},
            ),
        ),
    ],
)
def test_pin_is_added_to_each_term(before, after):
    assert (
        render_pod_spec("match: {}, pin: true", make_workload(affinity=before))["affinity"] == after
    )


def test_daemon_set_is_constrained_only_by_rule_with_its_kind():
    agent, constraints = make_workload(kind="DaemonSet"), "pin: true, nodeSelector: {a: b}"
    assert render_pod_spec(f"match: {{}}, {constraints}", agent).keys() == {
        "containers",
        "tolerations",
    }
    assert get_diagnostics(f"controlPlane: [{{match: {{}}, {constraints}}}]", agent)[-1].is_warning
    constrained_spec = render_pod_spec(f"match: {{kind: DaemonSet}}, {constraints}", agent)
    assert constrained_spec.keys() == {"containers", "tolerations", "affinity", "nodeSelector"}


def test_rule_applies_to_jobs_pods_and_hooks():
    job = make_workload(
        kind="Job", api="batch/v1", metadata={"annotations": {"helm.sh/hook": "test"}}
    )
    cron = make_resource("batch/v1", "CronJob", "c", spec={"jobTemplate": {"spec": job["spec"]}})
    pod = make_resource("v1", "Pod", "p", spec=get_pod_spec(job))
    job, cron, pod = render_objects("controlPlane: [{match: {}}]", job, cron, pod)
    for spec in (get_pod_spec(job), get_pod_spec(cron["spec"]["jobTemplate"]), pod["spec"]):
        assert spec["tolerations"] == TOLERATIONS


def test_exempt_workload_and_rollout_without_template_are_unchanged():
    source = dump_yaml(
        make_workload(metadata={"annotations": {"storagegen/skip": "true"}}),
        make_resource(
            "argoproj.io/v1alpha1", "Rollout", "r", spec={"workloadRef": {"name": "web"}}
        ),
    )
    assert render_text("controlPlane: [{match: {}}]", source) == source


@pytest.mark.parametrize(
    ("match", "mismatch"),
    [
        ("{name: we}", "the pattern doesn't match its whole name"),
        ("{kind: deployment}", "its kind is Deployment"),
        ("{namespace: a}", "no namespace"),
        ("{labels: {tier: b}}", "no label tier=b"),
    ],
)
def test_no_match_error_lists_closest_objects(match, mismatch):
    resource = make_workload(metadata={"labels": {"tier": "a"}})
    message = get_render_error(f"controlPlane: [{{match: {match}}}]", resource)
    assert "storagegen.yaml:1: controlPlane[0].match: matches nothing" in message
    assert f"\n  Deployment web: {mismatch}" in message


def test_optional_rule_may_match_nothing():
    assert render_text(ALL_DEPLOYMENTS, "kind: Service\n") == "kind: Service\n"


POOL_CONFIG = (
    "placement: [{match: %s, nodeSelector: {pool: a}, tolerations: [{key: a, operator: Exists}]}]"
)
POOL_FIELDS = {"nodeSelector": {"pool": "a"}, "tolerations": [{"key": "a", "operator": "Exists"}]}
DATABASE = make_resource("example.com/v1", "Database", "db", spec={"instances": 3})


def test_placement_adds_no_control_plane_toleration():
    assert render_objects(POOL_CONFIG % "{}", make_workload()) == [make_workload(**POOL_FIELDS)]


@pytest.mark.parametrize("kind", ["Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"])
def test_both_sections_apply_to_operator_resources(kind):
    resource = make_resource("monitoring.coreos.com/v1", kind, "a", spec={"replicas": 2})
    assert render_objects(POOL_CONFIG % "{}", resource)[0]["spec"] == {"replicas": 2, **POOL_FIELDS}
    (pinned,) = render_objects("controlPlane: [{match: {}, pin: true}]", resource)
    expected = {
        "tolerations": TOLERATIONS,
        "affinity": make_required_affinity({"matchExpressions": [PIN]}),
    }
    assert pinned["spec"] == {"replicas": 2, **expected}


def test_prometheus_agent_in_daemon_set_mode_is_a_node_agent():
    agent = make_resource(
        "monitoring.coreos.com/v1", "PrometheusAgent", "a", spec={"mode": "DaemonSet"}
    )
    assert "nodeSelector" not in render_objects(POOL_CONFIG % "{}", agent)[0]["spec"]
    assert (
        "nodeSelector" in render_objects(POOL_CONFIG % "{kind: PrometheusAgent}", agent)[0]["spec"]
    )


@pytest.mark.parametrize("match", ["{}", "{name: 'db|web'}"])
def test_unknown_kind_with_pod_fields_gets_a_warning(match):
    backup = make_resource("example.com/v1", "Backup", "db", spec={"of": {"replicas": 1}})
    (warning,) = [
        diagnostic
        for diagnostic in get_diagnostics(POOL_CONFIG % match, make_workload(), DATABASE, backup)
        if diagnostic.is_warning
    ]
    assert (str(warning.subject), "`workloads`" in warning.text) == ("Database db", True)


def test_rule_for_unknown_kind_requires_workloads_entry():
    rule = POOL_CONFIG % "{kind: Database}"
    message = get_render_error(rule, DATABASE)
    assert all(part in message for part in ("placement[0].match: ", "Database db", "`workloads`"))
    workloads_section = "\nworkloads: [{group: example.com, kind: Database, placement: spec.pods}]"
    assert render_objects(rule + workloads_section, DATABASE)[0]["spec"] == {
        "instances": 3,
        "pods": POOL_FIELDS,
    }
    with pytest.raises(Error, match=r"workloads\[0\]: .*`podTemplate`, `placement`"):
        build_plan("workloads: [{group: example.com, kind: Database}]")


def test_knative_service_is_placed_only_by_rule_with_its_kind():
    service = make_workload(api="serving.knative.dev/v1", kind="Service")
    assert render_objects(POOL_CONFIG % "{}", service) == [service]
    assert "kubernetes.podspec-" in get_diagnostics(POOL_CONFIG % "{}", service)[0].text
    assert get_pod_spec(render_objects(POOL_CONFIG % "{kind: Service}", service)[0])[
        "nodeSelector"
    ] == {"pool": "a"}


def test_hook_is_not_edited_on_helm_3():
    hook = make_workload("job", "Job", "batch/v1", {"annotations": {"helm.sh/hook": "pre-install"}})
    context = RenderContext(edits_hooks=False)
    assert render_objects(POOL_CONFIG % "{}", make_workload(), hook, context=context)[1] == hook
    (hook_warning,) = build_plan(POOL_CONFIG % "{}").transforms.placement.build_hook_warnings(
        ManifestStream(dump_yaml(hook).encode())
    )
    assert [diagnostic.text for diagnostic in context.diagnostics if diagnostic.is_warning] == [
        hook_warning.text
    ]
    message = get_render_error(POOL_CONFIG % "{}", hook, context=RenderContext(edits_hooks=False))
    assert f"Job job: {HELM_3_HOOK_REASON}" in message
