"""The `cnv` and `hostPath` sections, and the bootstrap phase of an operator."""

import pytest

from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    get_diagnostics,
    get_render_error,
    index_by_name,
    parse_yaml,
    render_objects,
)
from tests.support.process import run_storagegen, write_files
from tests.unit.drivers.support import (
    assert_mentions,
)

OPERATOR_KINDS = ["Namespace", "OperatorGroup", "Subscription"]
HPP_VERSIONS = """4.10 4.10.0 4.10.0-0.0 4.10.0-0.nightly-2021-12-01-000000 4.10.0-fc.0 4.10.0-rc.1
    4.11.0-0.nightly-2022-06-25-081133 4.11.0-0.okd-2022-07-29-154833 v4.11.2 V4.11.2
    4.11.9-multi 4.11.9+build5 4.11.9-x86_64"""
NON_HPP_VERSIONS = """4.1 4.9 4.9.59 4.12.0-0.0 4.12.0-0.nightly-2022-09-01-000000 4.12.0-ec.3
    4.12.0-multi 4.12.0-rc.1 4.12 4.100 5.10"""


def make_cnv_config(version, single_node=True, extra_sections=""):
    cluster = f"cluster: {{openshiftVersion: {version}, singleNode: {single_node}}}"
    return f"{cluster}\ncnv:\n{extra_sections}"


def has_hpp(text):
    kinds = [item["kind"] for item in render_objects(text)]
    assert ("HostPathProvisioner" in kinds) == ("StorageClass" in kinds)
    return "HostPathProvisioner" in kinds


@pytest.mark.parametrize(
    ("edition", "namespace", "source", "package"),
    [
        ("downstream", "openshift-cnv", "redhat-operators", "kubevirt-hyperconverged"),
        (
            "upstream",
            "kubevirt-hyperconverged",
            "community-operators",
            "community-kubevirt-hyperconverged",
        ),
    ],
)
def test_cnv_edition_selects_namespace_catalog_and_package(edition, namespace, source, package):
    subscription = {
        **{"source": source, "name": package, "sourceNamespace": "openshift-marketplace"},
        **{"channel": "stable", "installPlanApproval": "Automatic"},
    }
    objects = [
        (
            item["kind"],
            item["metadata"]["name"],
            item["metadata"].get("namespace"),
            item.get("spec"),
        )
        for item in render_objects(f"cnv: {{edition: {edition}}}")
    ]
    group = {"targetNamespaces": [namespace]} if edition == "downstream" else {}
    assert objects == [
        ("Namespace", namespace, None, None),
        ("OperatorGroup", "kubevirt-hyperconverged-group", namespace, group),
        ("Subscription", "hco-operatorhub", namespace, subscription),
        ("HyperConverged", "kubevirt-hyperconverged", namespace, {}),
    ]


def test_host_path_generates_provisioner_and_class():
    storage_class, provisioner = render_objects("{hostPath: {}, cluster: {singleNode: true}}")
    pvc_template = {
        **{"storageClassName": "localblock-sc", "volumeMode": "Block"},
        **{"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "50Gi"}}},
    }
    assert provisioner["metadata"]["name"] == "hostpath-provisioner"
    assert provisioner["spec"] == {
        "imagePullPolicy": "IfNotPresent",
        "storagePools": [{"name": "sno", "path": "/var/hpvolumes", "pvcTemplate": pvc_template}],
        "workload": {"nodeSelector": {"kubernetes.io/os": "linux"}},
    }
    metadata = storage_class.pop("metadata")
    assert (metadata["name"], metadata["annotations"][DEFAULT_CLASS_ANNOTATION]) == (
        "sno-storage",
        "true",
    )
    assert storage_class == {
        **{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass"},
        **{"provisioner": "kubevirt.io.hostpath-provisioner", "parameters": {"storagePool": "sno"}},
        **{"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    }


def test_pool_without_backing_class_is_a_directory():
    provisioners = index_by_name(
        render_objects("hostPath: {backingClass: false, poolName: p}"), "HostPathProvisioner"
    )
    pools = provisioners["hostpath-provisioner"]["spec"]["storagePools"]
    assert pools == [{"name": "p", "path": "/var/hpvolumes"}]


@pytest.mark.parametrize("size", ["0Gi", "-1Gi", "0.0Gi", "50GB"])
def test_pool_size_must_be_positive(size):
    message = get_render_error(f"hostPath: {{poolSize: {size}}}")
    assert_mentions(message, "hostPath.poolSize: ", "zero")


@pytest.mark.parametrize("version", HPP_VERSIONS.split())
def test_single_node_on_4_10_or_4_11_gets_hpp(version):
    assert has_hpp(make_cnv_config(version))


@pytest.mark.parametrize("version", NON_HPP_VERSIONS.split())
def test_single_node_on_other_version_gets_a_warning(version):
    assert not has_hpp(make_cnv_config(version))
    (diagnostic,) = get_diagnostics(make_cnv_config(version))
    assert diagnostic.is_warning
    assert_mentions(diagnostic.text, "HostPathProvisioner", "4.10", "4.11", "hostPath.enabled")


@pytest.mark.parametrize("version", ["4.11.", "latest", "4", "4.x"])
def test_invalid_openshift_version_is_an_error(version):
    assert "cluster.openshiftVersion: " in get_render_error(make_cnv_config(version))


def test_single_node_requires_version_unless_hpp_is_explicit():
    assert "'openshiftVersion'" in get_render_error("{cluster: {singleNode: true}, cnv: {}}")
    assert has_hpp("{cluster: {singleNode: true}, cnv: {}, hostPath: {enabled: true}}")


@pytest.mark.parametrize(
    ("text", "hpp"),
    [
        (make_cnv_config("4.10", single_node=False), False),
        (make_cnv_config("4.10"), True),
        (make_cnv_config("4.9"), False),
        (make_cnv_config("4.10", extra_sections="hostPath: {enabled: false}"), False),
    ],
)
def test_output_files_match_openshift_installer(tmp_path, text, hpp):
    run_storagegen(
        "manifests", "--output-dir", "out", cwd=write_files(tmp_path, {"storagegen.yaml": text})
    )
    files = {
        path.name: [item["kind"] for item in parse_yaml(path.read_text())]
        for path in (tmp_path / "out").iterdir()
    }
    assert files == {
        "50_openshift-cnv_ns.yaml": ["Namespace"],
        "50_openshift-cnv_operator_group.yaml": ["OperatorGroup"],
        "50_openshift-cnv_subscription.yaml": ["Subscription"],
        **({"50_openshift-cnv_hpp_sc.yaml": ["StorageClass"]} if hpp else {}),
        "99_openshift-cnv_custom_resources.yaml": ["HyperConverged"]
        + ["HostPathProvisioner"] * hpp,
    }


@pytest.mark.parametrize("command", ["render", "manifests"])
@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (make_cnv_config("4.11"), [OPERATOR_KINDS[0], "StorageClass", *OPERATOR_KINDS[1:]]),
        ("lvms: {allUnusedDisks: true}", OPERATOR_KINDS),
        ("hostPath:", ["StorageClass", "HostPathProvisioner"]),
    ],
)
def test_bootstrap_phase_omits_custom_resources_of_generated_operator(
    tmp_path, command, text, kinds
):
    write_files(tmp_path, {"storagegen.yaml": text})
    output = run_storagegen(command, "--phase", "bootstrap", cwd=tmp_path).stdout
    assert [item["kind"] for item in parse_yaml(output)] == kinds


def test_multi_node_class_delays_binding_and_rejects_expansion():
    assert render_objects("hostPath:")[0]["volumeBindingMode"] == "WaitForFirstConsumer"
    assert "hostPath.allowVolumeExpansion: " in get_render_error(
        "hostPath: {allowVolumeExpansion: true}"
    )


def test_lvms_is_suggested_but_not_implied_on_single_node():
    (diagnostic,) = get_diagnostics(make_cnv_config("4.16"))
    assert "`lvms`" in diagnostic.text
    assert not index_by_name(render_objects(make_cnv_config("4.16")), "LVMCluster")
    assert not any(
        diagnostic.is_warning
        for diagnostic in get_diagnostics(
            make_cnv_config("4.16", extra_sections="lvms: {allUnusedDisks: true}")
        )
    )
