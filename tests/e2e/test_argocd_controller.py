"""Apps that Argo CD's own controllers sync into a real API server."""

import base64
import re
import shutil

import pytest
import yaml

from tests.support.argocd import to_parameter_list
from tests.support.argocd_apps import App, start_argocd
from tests.support.argocd_servers import CHART_SERVER, DESTINATION
from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    get_hash,
    make_resource,
    make_storage_class,
)
from tests.support.process import EXAMPLES, run_storagegen, wait_until, write_chart
from tests.support.simulated_node import DRIVER, start_pods
from tests.support.tools import ROOT, require_corpus

DOCUMENTATION = (ROOT / "docs/argocd.md").read_text()
SERVER_SIDE = {"syncPolicy": {"syncOptions": ["ServerSideApply=true"]}}


@pytest.fixture(scope="module")
def argocd(tmp_path_factory):
    with start_argocd(tmp_path_factory.mktemp("argocd")) as argocd:
        argocd.publish(EXAMPLES / "chart")
        yield argocd


def run_documented_commands(argocd, marker, code=0, **placeholders):
    """Run the console block of the docs that contains `marker`, substituting `placeholders`."""
    blocks = re.findall(r"(?s)```console\n(.*?)```", DOCUMENTATION)
    (script,) = (re.sub(r"(?m)^ *\$ ", "", block) for block in blocks if marker in block)
    argocd.run_shell(re.sub(r"\b[A-Z]+\b", lambda match: placeholders[match[0]], script), code=code)


def find_documented_yaml(marker):
    (block,) = (
        text for text in re.findall(r"(?s)```yaml\n(.*?)```", DOCUMENTATION) if marker in text
    )
    return block


def make_class_config(name, fields="", recreate=None):
    config = f"aws: {{provision: [{{name: {name}, type: gp3, {fields}}}]}}\n"
    recreate_option = "" if recreate is None else f"recreate: {recreate}"
    config += f"storageClasses: {{exclude: ['(?!{name}$).*'], {recreate_option}}}"
    return {"storagegen.yaml": config}


def sync_class_app(argocd, name, fields="", recreate=None, **options):
    app = App(argocd, name).commit(make_class_config(name, fields, recreate)).create(**options)
    app.sync()
    assert app.wait_for_status("Synced")
    return app


def get_uid(item):
    return item["metadata"]["uid"]


def make_plugin_source(parameters, name="storagegen"):
    return {"plugin": {"name": name, "parameters": to_parameter_list(parameters)}}


def make_shop_app(argocd, name, config="{}"):
    app = App(argocd, name)
    shutil.copytree(EXAMPLES / "chart", app.repository)
    return app.commit({"storagegen.yaml": config})


def test_documented_command_creates_the_hash_key_secret(argocd):
    run_documented_commands(argocd, "create secret")
    values = yaml.safe_load((ROOT / "argocd/values.yaml").read_text())
    for sidecar in values["repoServer"]["extraContainers"]:
        sources = {variable["name"]: variable["valueFrom"] for variable in sidecar["env"]}
        reference = sources["STORAGEGEN_HASH_KEY"]["secretKeyRef"]
        secret = argocd.call_api("GET", "secrets", reference["name"], "argocd")
        assert len(base64.b64decode(secret["data"][reference["key"]])) == 64


def test_unmanaged_storage_class_is_not_replaced(argocd):
    fields = {"parameters": {"encrypted": "true"}, "reclaimPolicy": "Retain"}
    argocd.create(
        make_storage_class("gp2", {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}}, **fields)
    )
    unmanaged = argocd.get_storage_class("gp2")
    app = App(argocd, "foreign").commit({"storagegen.yaml": "aws:"}).create()
    assert re.search("gp2.*(forbidden|immutable)", app.sync("Failed"))
    assert argocd.get_storage_class("gp2") == unmanaged


@pytest.mark.parametrize(("name", "recreate"), [("unforced", None), ("forced", "true")])
def test_sync_preserves_storage_class_and_foreign_metadata(argocd, name, recreate):
    app = sync_class_app(argocd, name, recreate=recreate)
    metadata = {"labels": {"team": "a"}, "annotations": {DEFAULT_CLASS_ANNOTATION: "true"}}
    before = argocd.call_api("PATCH", "storageclasses", name, body={"metadata": metadata})
    app.sync()
    assert argocd.get_storage_class(name) == before

    app.commit(make_class_config(name, "mountOptions: [noatime]", recreate)).sync()
    after = argocd.get_storage_class(name)
    assert (get_uid(after), after["mountOptions"]) == (get_uid(before), ["noatime"])
    assert after["metadata"]["annotations"][DEFAULT_CLASS_ANNOTATION] == "true"


@pytest.mark.parametrize(("name", "options"), [("client", {}), ("server", SERVER_SIDE)])
def test_removed_fields_are_detected_and_documented_command_applies_them(argocd, name, options):
    app = sync_class_app(argocd, name, "kmsKeyId: k, encrypted: true, mountOptions: [a]", **options)
    assert (
        app.commit(make_class_config(name, "kmsKeyId: k, encrypted: true")).refresh() == "OutOfSync"
    )
    app.sync()
    assert "mountOptions" not in (before := argocd.get_storage_class(name))

    assert app.commit(make_class_config(name)).refresh() == "OutOfSync"
    assert "parameters" in app.sync("Failed")
    assert argocd.get_storage_class(name) == before

    run_documented_commands(argocd, "--force", APP=name, CLASS=name)
    assert "kmsKeyId" not in argocd.get_storage_class(name)["parameters"]
    assert app.wait_for_status("Synced")


def test_recreate_applies_a_change_and_restores_the_class_on_rejection(argocd):
    app = sync_class_app(argocd, "guarded", "iops: 4000", recreate="true")
    app.commit(make_class_config("guarded", "iops: 5000", "true")).sync()
    assert argocd.get_storage_class("guarded")["parameters"]["iops"] == "5000"

    rule = {"apiGroups": ["storage.k8s.io"], "apiVersions": ["*"], "resources": ["storageclasses"]}
    policy = {
        "matchConstraints": {"resourceRules": [{**rule, "operations": ["CREATE"]}]},
        "validations": [{"expression": "object.?parameters.iops.orValue('') != '9000'"}],
    }
    api, kind = "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"
    argocd.create(make_resource(api, kind, "iops", spec=policy))
    binding = {"policyName": "iops", "validationActions": ["Deny"]}
    argocd.create(make_resource(api, f"{kind}Binding", "iops", spec=binding))
    probe = yaml.safe_dump(make_storage_class("probe", parameters={"iops": "9000"}))
    dry_run = ("create", "--dry-run=server", "-f", "-")
    wait_until(lambda: "denied" in argocd.run_kubectl(*dry_run, stdin=probe, code=None).stderr)

    assert "denied" in app.commit(make_class_config("guarded", "iops: 9000", "true")).sync("Failed")
    assert argocd.get_storage_class("guarded")["parameters"]["iops"] == "5000"


def test_removed_storage_class_is_kept_and_app_is_synced(argocd):
    app = sync_class_app(argocd, "dropped")
    before = argocd.get_storage_class("dropped")
    app.commit(make_class_config("successor")).sync()
    assert app.wait_for_status("Synced")
    assert argocd.get_storage_class("dropped") == before


def test_documented_upgrade_preserves_classes_synced_by_0_1_0(argocd):
    # As plain manifests, with the annotation that 0.1.0's sidecar gave them.
    annotation = (
        "annotations: {argocd.argoproj.io/sync-options: 'Prune=false,Force=true,Replace=true'}"
    )
    apps = [
        App(argocd, name).commit(make_class_config(name, annotation))
        for name in ("skipped", "prepared")
    ]
    for app in apps:
        manifests = run_storagegen("manifests", cwd=app.repository).stdout
        (app.repository / "storagegen.yaml").unlink()
        app.commit({"old.yaml": manifests}).create().sync()
        assert app.wait_for_status("Synced")

    def is_class_kept_by_sync(app):
        before = argocd.get_storage_class(app.name)
        app.commit(make_class_config(app.name)).sync()
        return get_uid(argocd.get_storage_class(app.name)) == get_uid(before)

    assert not is_class_kept_by_sync(apps[0])
    run_documented_commands(argocd, "annotate storageclass")
    run_documented_commands(argocd, "annotate applications")
    assert apps[1].wait_for_status("OutOfSync")
    assert is_class_kept_by_sync(apps[1])
    assert apps[1].wait_for_status("Synced")


def test_changed_class_is_out_of_sync_without_server_side_diff(argocd):
    diff_on = {"annotations": {"argocd.argoproj.io/compare-options": "ServerSideDiff=true"}}
    app = sync_class_app(argocd, "diffed", metadata=diff_on)
    assert app.commit(make_class_config("diffed", "iops: 4000")).refresh() in ("Unknown", "Synced")
    app.patch(yaml.safe_load(find_documented_yaml("ServerSideDiff")))
    assert app.refresh("hard") == "OutOfSync"


def test_only_the_owner_app_creates_storage_classes(argocd):
    config = find_documented_yaml("owner:") + "storageClasses: {exclude: ['(?!fast).*']}"
    make_shop_app(argocd, "tenant", config).create().sync()
    assert argocd.get_storage_class("fast") is None
    App(argocd, "storage").commit({"storagegen.yaml": config}).create().sync()
    assert argocd.get_storage_class("fast")


def test_operator_and_operand_sync_before_the_chart(argocd):
    def add_crd(plural):
        argocd.run_kubectl("create", "-f", str(require_corpus() / f"crds/{plural}.yaml"))

    def has_object(*resource):
        return not argocd.run_kubectl(
            "get", *resource, "-n=openshift-storage", code=None
        ).returncode

    add_crd("operatorgroups")
    add_crd("subscriptions")
    app = make_shop_app(argocd, "operated", "lvms: {allUnusedDisks: true}").create()
    app.start_sync(retry={"limit": 5, "backoff": {"duration": "1s"}})
    subscription = ("subscription", "lvms-operator")
    wait_until(lambda: has_object(*subscription))
    assert app.get("statefulsets", "operated-db") is None

    add_crd("lvmclusters")  # as OLM would
    status = {"state": "AtLatestKnown", "conditions": [], "lastUpdated": "2000-01-01T00:00:00Z"}
    argocd.set_status(*subscription, "-n=openshift-storage", status=status)
    app.finish_sync()
    assert has_object("lvmcluster", "lvmcluster")
    assert app.get("statefulsets", "operated-db")


# As in Bitnami's charts, the password is the deployed one if `lookup` finds it, or else random.
DATABASE = """\
{{- $deployed := dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace "db") }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ $deployed | default (randAlphaNum 10 | b64enc) }}
  user: {{ .Values.user | b64enc }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: db, envFrom: [{secretRef: {name: db}}]}]
"""


def test_random_password_causes_no_restart_but_a_changed_key_does(argocd):
    app = App(argocd, "database")
    write_chart(app.repository, DATABASE)
    ignored = [{"kind": "Secret", "jsonPointers": ["/data/password"]}]
    app.commit({"storagegen.yaml": "", "values.yaml": "user: a"})
    app.create(ignoreDifferences=ignored).sync()

    def get_generation():
        return app.get("statefulsets", "db")["metadata"]["generation"]

    assert app.wait_for_status("Synced")
    assert app.commit({"README": "unrelated"}).refresh() == "Synced"
    app.sync()
    assert get_generation() == 1
    app.commit({"values.yaml": "user: b"}).sync()
    assert get_generation() == 2


def test_documented_steps_expand_stateful_set_volumes_without_restart(argocd):
    argocd.create(make_storage_class("growing", provisioner=DRIVER, allowVolumeExpansion=True))
    config = (
        "volumeClaims: [{match: {kind: StatefulSet}, name: data, className: growing, capacity: %s}]"
    )
    app = make_shop_app(argocd, "grown", config % "1Gi").create()
    app.sync()
    start_pods(argocd, app.name)
    pod = app.get("pods", "grown-db-0")

    assert "Forbidden" in app.commit({"storagegen.yaml": config % "2Gi"}).sync("Failed")
    placeholders = {"NAME": "grown-db", "CLAIM": "data-grown-db-0", "SIZE": "2Gi"}
    run_documented_commands(
        argocd, "--cascade=orphan", APP=app.name, NAMESPACE=app.name, **placeholders
    )
    assert app.wait_for_status("Synced")
    start_pods(argocd, app.name)
    assert get_uid(app.get("pods", "grown-db-0")) == get_uid(pod)
    pvc = app.get("persistentvolumeclaims", "data-grown-db-0")
    assert pvc["spec"]["resources"]["requests"]["storage"] == "2Gi"


def test_variables_and_globs_are_expanded(argocd):
    parameters = {
        "values-files": ["$ARGOCD_APP_NAME/*.yaml"],
        "set": {"greeting": "hello from $ARGOCD_APP_NAME"},
    }
    files = {"expanded/1.yaml": "password: first", "expanded/2.yaml": "password: last"}
    app = make_shop_app(argocd, "expanded").commit(files).create(make_plugin_source(parameters))
    app.sync()
    assert app.get("configmaps", "expanded-web")["data"]["greeting"] == "hello from expanded"
    assert app.get("secrets", "expanded-db")["data"]["password"] == "bGFzdA=="


def test_file_from_another_source_is_rejected_with_a_remedy(argocd):
    app = make_shop_app(argocd, "sources").create()
    chart = {"repoURL": f"https://{CHART_SERVER}", "chart": "shop", "targetRevision": "1.0.0"}
    parameters = {"values-files": ["$values/values.yaml"], "config-inline": "{}"}
    sources = [
        chart | make_plugin_source(parameters, "storagegen-inline"),
        {"repoURL": f"file://{app.repository}", "targetRevision": "main", "ref": "values"},
    ]
    app.patch({"spec": {"source": None, "sources": sources}})
    assert re.search("sends a plugin only its own source; put .* 'values'", app.get_error_message())


def test_helm_block_is_rejected_when_the_plugin_is_named(argocd):
    app = make_shop_app(argocd, "bypass").create({"helm": {"releaseName": "a"}})
    assert app.refresh() == "OutOfSync"
    assert app.read()["status"]["sourceType"] == "Helm"
    app.commit({".argocd-source.yaml": find_documented_yaml(".argocd-source.yaml")})
    assert "multiple application sources defined" in app.get_error_message()


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("helm-oci", {"repoURL": f"{CHART_SERVER}/charts", "chart": "shop"}),
        ("plain-oci", {"repoURL": f"oci://{CHART_SERVER}/charts/shop", "path": "."}),
    ],
)
def test_chart_from_an_oci_registry_is_deployed(argocd, name, source):
    config = {"config-inline": "configHash: {annotation: example.com/hash}"}
    source = {
        **source,
        "targetRevision": "1.0.0",
        **make_plugin_source(config, "storagegen-inline"),
    }
    app = App(argocd, name).create(source)
    app.sync()
    template = app.get("statefulsets", f"{name}-db")["spec"]["template"]
    assert list(template["metadata"]["annotations"]) == ["example.com/hash"]


def test_example_application_set_deploys_a_chart_from_a_repository(argocd):
    example = (ROOT / "argocd/applicationset.yaml").read_text()
    example = example.replace("charts.example.com", CHART_SERVER)
    example = example.replace("server: https://kubernetes.default.svc", f"name: {DESTINATION}")
    argocd.call_argo_api("POST", "applicationsets", yaml.safe_load(example))
    for env, size in (("staging", "10Gi"), ("prod", "200Gi")):
        app = App(argocd, f"shop-{env}")
        database = wait_until(lambda app=app: app.get("statefulsets", "shop-db"))
        (template,) = database["spec"]["volumeClaimTemplates"]
        assert template["spec"]["resources"]["requests"]["storage"] == size
        assert get_hash(database)
        assert app.get("configmaps", "shop-web")["data"]["greeting"] == f"hello from {env}"
