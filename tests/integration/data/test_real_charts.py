"""Changes to the values of real charts, after which a database would start on empty storage."""

import re

import pytest

from tests.integration.data.assertions import (
    assert_pvc_loss,
    assert_pvcs_kept,
    extract_allow_flags,
    get_pvc_uids,
)
from tests.integration.data.manifests import (
    SIZE,
    get_container,
    make_database,
    make_owner_metadata,
)
from tests.support.helm import on_one_helm
from tests.support.objects import (
    dump_yaml,
    get_pod_spec,
    index_by_name,
    make_claim_template,
    make_crd,
    parse_yaml,
)
from tests.support.simulated_node import start_pods
from tests.support.tools import read_real_stream

pytestmark = on_one_helm

PROMETHEUS_NAME = "rel-kube-prometheus-stack-prometheus"
PROMETHEUS_PVC = f"prometheus-{PROMETHEUS_NAME}-db-prometheus-{PROMETHEUS_NAME}-0"


def read_objects(release, stream_name, kind=r"\w+"):
    """Return the objects of a corpus stream that match `kind`, in the namespace of `release`."""
    text = read_real_stream(stream_name).decode()
    text = re.sub(r'(?m)(namespace: )"?apps"?$', rf"\1{release.namespace}", text)
    documents = re.split(r"(?m)^---$", text)
    return [*parse_yaml(each) for each in documents if re.search(rf"(?m)^kind: {kind}$", each)]


def test_postgresql_without_persistence_is_refused_even_with_recreate(release, cluster):
    release.configure("configHash: {salt: e5Jq0vXw7uLk2RbN}")
    objects = read_objects(release, "bitnami-postgresql")
    release.set_manifest(dump_yaml(*objects)).run("install")
    start_pods(cluster, release.namespace)
    uids = get_pvc_uids(release)

    # This is what the chart renders for `primary.persistence.enabled=false`.
    database = index_by_name(objects, "StatefulSet")["rel-postgresql"]
    del database["spec"]["volumeClaimTemplates"]
    get_pod_spec(database)["volumes"].append({"name": "data", "emptyDir": {}})
    release.set_manifest(dump_yaml(*objects))
    recreate_flag = "--recreate=StatefulSet/rel-postgresql"
    for flags in ([], [recreate_flag]):
        stderr = release.assert_refused("upgrade", *flags)
        last_user = ("StatefulSet", "rel-postgresql")
        assert_pvc_loss(stderr, "data-rel-postgresql-0", *last_user, size="8Gi")
    release.run("upgrade", recreate_flag, *extract_allow_flags(stderr))
    assert_pvcs_kept(release, uids)


@pytest.fixture
def prometheus(release, cluster):
    """Deploy kube-prometheus-stack's Prometheus with a `storageSpec`, and simulate its operator."""
    crd = make_crd("Prometheus", "monitoring.coreos.com")
    crd["spec"]["names"]["plural"] = "prometheuses"
    crd["metadata"]["name"] = "prometheuses.monitoring.coreos.com"
    cluster.create(crd)
    cluster.wait_for_crds()
    (prometheus,) = read_objects(release, "kube-prometheus-stack", "Prometheus")
    claim_spec = make_claim_template(size=SIZE)["spec"]
    prometheus["spec"]["storage"] = {"volumeClaimTemplate": {"spec": claim_spec}}
    release.set_objects(prometheus).run("install")

    name = f"prometheus-{PROMETHEUS_NAME}"
    stateful_set = make_database(name, template_name=f"{name}-db")
    stateful_set["metadata"] |= make_owner_metadata(release.get("prometheus", PROMETHEUS_NAME))
    mount = get_container(stateful_set)["volumeMounts"][0]
    mount |= {"mountPath": "/prometheus", "subPath": "prometheus-db"}
    cluster.create(stateful_set, namespace=release.namespace)
    start_pods(cluster, release.namespace)
    return prometheus


def test_prometheus_with_clean_object_names_is_refused(release, prometheus):
    uids = get_pvc_uids(release)
    # This is what the chart renders for `cleanPrometheusOperatorObjectNames=true`.
    prometheus["metadata"]["name"] = PROMETHEUS_NAME.removesuffix("-prometheus")
    stderr = release.set_objects(prometheus).assert_refused("upgrade")
    assert_pvc_loss(stderr, PROMETHEUS_PVC, PROMETHEUS_NAME)
    assert_pvcs_kept(release, uids)


def test_prometheus_without_a_storage_spec_is_refused(release, prometheus):
    uids = get_pvc_uids(release)
    prometheus["spec"]["retention"] = "30d"
    assert "data-loss" not in release.set_objects(prometheus).run("upgrade").stderr

    del prometheus["spec"]["storage"]
    stderr = release.set_objects(prometheus).assert_refused("upgrade")
    assert_pvc_loss(stderr, PROMETHEUS_PVC, PROMETHEUS_NAME)
    release.run("upgrade", *extract_allow_flags(stderr))
    assert_pvcs_kept(release, uids)
