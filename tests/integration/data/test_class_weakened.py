"""The `class-weakened` check."""

from tests.support.findings import assert_finding
from tests.support.helm import on_one_helm
from tests.support.objects import make_config_map


@on_one_helm
def test_class_loses_retain_policy_and_encryption_only_with_allow(release):
    release.configure(
        "aws: {provision: [{name: db, type: gp3, encrypted: true, reclaimPolicy: Retain}]}"
    )
    release.set_objects(make_config_map()).run("install")
    overlay = "aws: {provision: [{name: db, type: gp3, iops: 4000}]}"
    (release.directory / "prod.yaml").write_text(overlay)
    flags = ("-c", "storagegen.yaml", "-c", "prod.yaml")
    stderr = release.assert_refused("upgrade", *flags)
    assert_finding(
        stderr, "class-weakened", "StorageClass db", "reclaimPolicy: Retain", "encryption"
    )
    release.run("upgrade", *flags, "--allow", "class-weakened")
    assert release.list_objects("storageclasses")["db"]["reclaimPolicy"] == "Delete"
