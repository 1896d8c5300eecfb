"""Objects that the API server rejects in validation, admission or authorization."""

from base64 import b64encode

import pytest

from tests.integration.manifests import RBAC_GROUP, REVISION_MARKER, make_role_binding, make_service
from tests.support.cluster import TOKENS
from tests.support.findings import assert_finding, assert_message, parse_findings
from tests.support.gateway import make_status_response
from tests.support.helm import on_one_helm
from tests.support.objects import (
    get_pod_spec,
    make_claim_template,
    make_config_map,
    make_crd,
    make_hook,
    make_resource,
    make_secret,
    make_stateful_set,
    make_workload,
)
from tests.support.policies import (
    DENIAL_MESSAGE,
    bind_role,
    install_deny_policy,
    install_parameterized_policy,
    install_unreachable_webhook,
)
from tests.support.release import extract_commands

LIMITED_USER = ("--kube-token", TOKENS["limited"])


def test_invalid_objects_and_hooks_are_refused_without_revealing_a_secret(release):
    release.set_objects(REVISION_MARKER).run("install")
    release.set_objects(
        REVISION_MARKER,
        make_service("Capital"),
        make_secret("typed", stringData={"pin": 48213907}),
        make_hook(make_service("late", port=70000), "post-upgrade"),
    )
    stderr = release.assert_refused("upgrade")
    assert_finding(stderr, "rejected", f"Service {release.namespace}/Capital", "metadata.name")
    assert_finding(stderr, "rejected", f"Secret {release.namespace}/typed")
    assert_finding(stderr, "rejected", f"Service {release.namespace}/late", "70000")
    assert "48213907" not in stderr


@on_one_helm
def test_non_integer_replicas_give_an_error_that_names_the_field(release):
    database = make_stateful_set(claims=[make_claim_template()])
    database["spec"]["replicas"] = "two"
    stderr = release.set_objects(database).assert_refused("install")
    assert_message(stderr, f"StatefulSet {release.namespace}/db", "spec.replicas")


@on_one_helm
def test_policy_denial_and_unreachable_webhook_are_errors(release, cluster):
    service = make_service(type="NodePort")
    service_account = make_resource("v1", "ServiceAccount", "web")
    release.set_objects(REVISION_MARKER).run("install")
    install_deny_policy(cluster, "services", "object.spec.type == 'NodePort'", service)
    install_unreachable_webhook(cluster, "", "serviceaccounts", service_account)
    stderr = release.set_objects(REVISION_MARKER, service, service_account).assert_refused(
        "upgrade"
    )
    assert_finding(stderr, "rejected", "Service web", f"denied request: {DENIAL_MESSAGE}")
    finding = assert_finding(stderr, "rejected", "ServiceAccount web", "down.example.com")
    assert "webhook" in finding.remedy
    assert "not checked" not in stderr


@on_one_helm
def test_secret_values_in_a_policy_message_are_redacted(release, cluster):
    def set_secrets(password, **labels):
        release.set_objects(
            make_secret("a", {"labels": labels}, stringData={"a": password}),
            make_secret("b", {"labels": labels}, data={"a": b64encode(b"swordfish").decode()}),
        )

    set_secrets("hunter-old")
    release.run("install")
    condition = "has(object.metadata.labels) && 'bad' in object.metadata.labels"
    values = "object.data.a + (oldObject == null ? '' : ' ' + oldObject.data.a)"
    probe = make_secret("probe", {"labels": {"bad": "a"}})
    install_deny_policy(cluster, "secrets", condition, probe, f"'{DENIAL_MESSAGE}: ' + {values}")
    set_secrets("hunter-new", bad="a")
    stderr = release.assert_refused("upgrade")
    for subject in ("Secret a", "Secret b"):
        assert_finding(stderr, "rejected", subject, f"{DENIAL_MESSAGE}: (hidden) (hidden)")


@on_one_helm
def test_policy_parameter_from_the_same_deploy_is_not_checked(release, cluster):
    install_parameterized_policy(cluster, "deployments", "conf", make_workload())
    stderr = release.set_objects(make_workload()).assert_refused("install")
    assert_finding(stderr, "rejected", "Deployment web", "no params found")
    release.set_objects(make_config_map(), make_workload())
    stderr = release.run("install", "--dry-run").stderr
    prerequisite = f"ConfigMap {release.namespace}/conf"
    assert_finding(stderr, "rejected", "Deployment web", prerequisite, severity="not checked")


@on_one_helm
def test_missing_permission_is_an_error_despite_a_new_role_binding(release, cluster):
    release.set_objects(REVISION_MARKER).run("install")
    bind_role(cluster, release.namespace, "*", "secrets,configmaps,rolebindings,roles")
    bind_role(cluster, release.namespace, "get,list", "deployments")
    role = make_resource(f"{RBAC_GROUP}/v1", "Role", "own", rules=[])
    release.set_objects(REVISION_MARKER, role, make_role_binding("own", "Role"), make_workload())
    stderr = release.assert_refused("upgrade", *LIMITED_USER)
    finding = assert_finding(stderr, "rejected", "Deployment web", 'User "limited" cannot')
    assert "user" in finding.remedy


def test_forbidden_deletion_is_refused_only_on_helm_4(release, cluster):
    release.set_objects(REVISION_MARKER, make_config_map("old")).run("install")
    bind_role(cluster, release.namespace, "*", "secrets")
    bind_role(cluster, release.namespace, "get,list,watch,create,patch,update", "configmaps")
    release.set_objects(REVISION_MARKER)
    if release.helm.name == "helm4":
        release.run_remedy(*extract_commands(release.assert_refused("upgrade", *LIMITED_USER)))
    release.run("upgrade", *LIMITED_USER)


@on_one_helm
def test_webhook_without_dry_run_support_is_not_checked(release, gateway):
    message = 'admission webhook "old.example.com" does not support dry run'
    response = make_status_response(400, message)
    gateway.rule = lambda request, forward: response if "dryRun" in request.url else forward()
    stderr = release.set_objects(REVISION_MARKER).run("install", env=gateway.env).stderr
    assert_finding(stderr, "rejected", "ConfigMap revision", severity="not checked")


def test_objects_whose_prerequisites_are_in_the_same_deploy_are_not_refused(release, cluster):
    name = f"{release.namespace}-other"  # of a new Namespace and a new PriorityClass
    quota = make_resource("v1", "ResourceQuota", "q", spec={"hard": {"services.nodeports": "1"}})
    cluster.create(quota, namespace=release.namespace)
    pod = make_resource("v1", "Pod", "bare", spec=get_pod_spec(make_workload("bare")))
    deployment = make_workload(volumes=[{"name": "v", "emptyDir": {}}])
    release.set_objects(deployment, pod, make_service("a", type="NodePort")).run("install")

    deployment = make_workload(volumes=[{"name": "v", "configMap": {"name": "c"}}])
    # Helm 4's server-side apply keeps the defaulted `rollingUpdate`, and fails on this change.
    if release.helm.name == "helm3":
        deployment["spec"]["strategy"] = {"type": "Recreate"}
    pod["spec"]["containers"][0]["image"] = "v2"
    pod_spec = get_pod_spec(make_workload(serviceAccountName="by-hook", priorityClassName=name))
    release.set_objects(
        deployment,
        pod,
        make_service("a"),
        make_service("b", type="NodePort"),
        make_resource("v1", "Namespace", name),
        make_config_map(metadata={"namespace": name}),
        make_hook(make_resource("v1", "ServiceAccount", "by-hook")),
        make_resource("scheduling.k8s.io/v1", "PriorityClass", name, value=1),
        make_resource("v1", "Pod", "new", spec=pod_spec),
    )
    stderr = release.run("upgrade", "--dry-run=server").stderr
    assert len(parse_findings(stderr, "rejected", "not checked")) == 3
    assert "error" not in stderr


def test_custom_resource_is_not_checked_against_a_crd_that_changes_with_it(release):
    def make_crd_requiring(field):
        crd = make_crd("Thing", "example.com")
        spec = {"type": "object", "properties": {field: {"type": "string"}}, "required": [field]}
        schema = {"type": "object", "properties": {"spec": spec}}
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema
        return crd

    release.set_objects(make_crd_requiring("a")).run("install")
    thing = make_resource("example.com/v1", "Thing", "one", spec={"b": "1"})
    stderr = release.set_objects(make_crd_requiring("a"), thing).assert_refused("upgrade")
    assert_finding(stderr, "rejected", "Thing one")
    release.set_objects(make_crd_requiring("b"), thing)
    stderr = release.run("upgrade", "--dry-run=server").stderr
    prerequisite = "CustomResourceDefinition things.example.com"
    assert_finding(stderr, "rejected", "Thing one", prerequisite, severity="not checked")


def test_namespace_is_created_only_for_valid_objects(release, cluster):
    release.namespace += "-new"
    release.set_objects(make_service(port=70000))
    stderr = release.assert_refused("install", "--create-namespace")
    assert_finding(stderr, "rejected", "Service web", "must be between")
    assert "not found" in release.set_objects(make_service()).assert_refused("install")
    assert release.namespace not in cluster.list_objects("namespaces")
    release.run("install", "--create-namespace")
    assert list(release.list_objects("services")) == ["web"]


@pytest.mark.parametrize("text", ["\U0001f600 \u2028 \xe9", "\x7f \x9b"], ids=["emoji", "control"])
def test_verdict_on_unusual_characters_equals_that_of_plain_helm(release, text):
    release.set_objects(make_config_map(data={"a": text}))
    verdict = release.run("install", "--dry-run", code=None).returncode
    assert verdict == release.run_plain("install", code=None).returncode
