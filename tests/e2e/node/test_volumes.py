"""What `--wait` reports about an expansion, with a real kubelet and real file systems."""

from tests.support.findings import assert_finding, assert_message
from tests.support.helm import on_one_helm
from tests.support.node.workloads import make_running_deployment, make_running_stateful_set
from tests.support.objects import make_claim_template, make_pvc
from tests.support.process import wait_until
from tests.support.release import extract_commands


@on_one_helm
def test_failed_expansion_fails_with_the_message_of_the_driver(node, release):
    release.set_objects(make_running_stateful_set()).run("install", "--wait")
    node.fail_node_expansion("INTERNAL", "superblock is corrupt")

    release.set_objects(make_running_stateful_set(size="1Gi"))
    stderr = release.run("upgrade", "--wait", code=1).stderr

    assert_message(stderr, "data-db-0", "superblock is corrupt")
    (command,) = extract_commands(stderr)
    assert "describe" in command
    assert "superblock is corrupt" in release.run_remedy(command).stdout
    subject, stderr = "PersistentVolumeClaim data-db-0", release.run("upgrade").stderr
    assert_finding(stderr, "claim-changed", subject, "superblock is corrupt", severity="warning")


@on_one_helm
def test_short_timeout_suffices_at_the_default_sync_frequency(node, release):
    node.set_sync_frequency("1m")
    release.set_objects(make_running_stateful_set()).run("install", "--wait")
    metadata = release.list_objects("pods")["db-0"]["metadata"]

    release.set_objects(make_running_stateful_set(size="1Gi"))
    stderr = release.run("upgrade", "--wait", "--timeout=30s").stderr

    assert extract_commands(stderr) == []
    assert node.get_file_system_size(release.namespace, "db-0") > 900
    current = release.list_objects("pods")["db-0"]["metadata"]
    assert (current["uid"], current.get("annotations")) == (metadata["uid"], None)


@on_one_helm
def test_remedy_for_an_offline_driver_expands_the_file_system(node, release):
    def make_objects(size):
        pvc = make_pvc("files", "ext4-offline") | make_claim_template(
            "files", size, storageClassName="ext4-offline"
        )
        database = make_running_stateful_set(size=size, storage_class="ext4-offline")
        return pvc, make_running_deployment(claim_name="files"), database

    def list_ready_pods():
        names = release.list_objects("pods")
        return [name for name in names if node.is_pod_ready(release.namespace, name)]

    release.set_objects(*make_objects("64Mi")).run("install", "--wait")
    stderr = release.set_objects(*make_objects("256Mi")).run("upgrade", "--wait").stderr

    for command in extract_commands(stderr):
        release.run_remedy(command)

    wait_until(lambda: len(list_ready_pods()) == 2)
    for name in list_ready_pods():
        assert node.get_file_system_size(release.namespace, name) > 200, stderr
