"""Installing the LVM Storage operator, validated by its real CRDs."""

from tests.support.findings import find_lines
from tests.support.helm import on_one_helm
from tests.support.objects import make_config_map
from tests.support.process import wait_until
from tests.support.tools import require_corpus


@on_one_helm
def test_lvm_storage_is_installed_in_two_phases(release, cluster):
    def install_crds(*plurals):
        flags = (f"--filename={require_corpus()}/crds/{plural}.yaml" for plural in plurals)
        cluster.run_kubectl("apply", "--server-side", *flags)

    operator_namespace = f"{release.namespace}-lvm"
    release.set_objects(make_config_map()).configure(
        f"lvms: {{allUnusedDisks: true, namespace: {operator_namespace}}}"
    )
    install_crds("operatorgroups", "subscriptions")
    cluster.wait_for_crds()
    with release.start("install") as process:
        wait_until(lambda: find_lines(release.log, "step 2 of 3", "LVMCluster") or process.poll())
        wait_until(lambda: cluster.get("subscription", "lvms-operator", "-n", operator_namespace))
        install_crds("lvmclusters")
        assert process.wait(timeout=60) == 0, release.log
    assert cluster.get("lvmcluster", "lvmcluster", "-n", operator_namespace)
