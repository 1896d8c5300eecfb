"""The `import` command, which generates a config from live StorageClasses."""

from tests.support.findings import assert_message
from tests.support.objects import DEFAULT_CLASS_ANNOTATION, make_storage_class
from tests.support.process import write_chart

CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
UNMANAGED_CLASSES = [
    make_storage_class(
        "db",
        {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}, "labels": {"team": "a"}},
        provisioner="ebs.csi.aws.com",
        parameters={"type": "io2", "iopsPerGB": "50", "encrypted": "true"},
        reclaimPolicy="Retain",
    ),
    make_storage_class("odd", provisioner="pd.csi.storage.gke.io", parameters={"type": "pd-newer"}),
    make_storage_class(
        "nfs",
        mountOptions=["vers=4.1"],
        parameters={"mode": "0750"},
        allowedTopologies=[{"matchLabelExpressions": [{"key": "zone", "values": ["1"]}]}],
    ),
]
FOREIGN_METADATA = {
    "labels": {"app.kubernetes.io/managed-by": "Helm"},
    "annotations": {"meta.helm.sh/release-name": "infra", "meta.helm.sh/release-namespace": "ops"},
}
FOREIGN_CLASSES = [
    make_storage_class("gp2", provisioner="kubernetes.io/aws-ebs"),
    make_storage_class("x", FOREIGN_METADATA),
]


def get_default_annotation(metadata):
    return metadata.get("annotations", {}).get(DEFAULT_CLASS_ANNOTATION)


def test_import_adopts_unmanaged_classes_unchanged_and_excludes_foreign_ones(
    helm, cluster, namespace, tmp_path
):
    cluster.create(*UNMANAGED_CLASSES, *FOREIGN_CLASSES)
    original_classes = cluster.list_objects("storageclasses")
    result = helm("storagegen", "import")
    assert_message(result.stderr, "gp2", "EKS")
    assert assert_message(result.stdout, "x", "ops/infra").startswith("# ")
    assert cluster.list_objects("storageclasses") == original_classes

    config_path = tmp_path / "classes.yaml"
    config_path.write_text(result.stdout)
    chart = write_chart(tmp_path / "chart", CONFIG_MAP)
    flags = ("-n", namespace, "-c", config_path, "--take-ownership")
    helm("storagegen", "upgrade", "--install", "storage", chart, *flags)
    defaults = {"allowVolumeExpansion": False}
    for name, live in cluster.list_objects("storageclasses").items():
        original = original_classes[name]
        old_metadata, new_metadata = original.pop("metadata"), live.pop("metadata")
        assert defaults | live == defaults | original
        assert new_metadata["uid"] == old_metadata["uid"]
        assert (new_metadata == old_metadata) == (name in ("gp2", "x"))
        assert get_default_annotation(new_metadata) == get_default_annotation(old_metadata)
    assert helm("storagegen", "import", "--release", "storage").stdout == result.stdout
