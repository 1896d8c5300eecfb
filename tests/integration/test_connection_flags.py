"""Connection flags with an empty value, which Helm does not remove for `storagegen-helm`."""

from tests.support.objects import make_config_map
from tests.support.process import run_command


def test_empty_connection_flags_select_the_same_cluster_as_helm(release):
    release.set_objects(make_config_map()).configure("")
    # Each of these variables would fail the command if its empty flag did not clear it.
    invalid_variables = {
        "HELM_KUBECONTEXT": "absent",
        "HELM_KUBEASUSER": "nobody",
        "HELM_KUBECAFILE": str(release.directory / "absent"),
        "HELM_KUBETLS_SERVER_NAME": "absent",
    }
    names = ["kubeconfig", "kube-context", "kube-as-user", "kube-ca-file", "kube-tls-server-name"]
    flags = [*(f"--{name}", "") for name in names]
    # If $KUBECONFIG were ignored, this default kubeconfig would fail to authenticate.
    home = release.directory / "home"
    (home / ".kube").mkdir(parents=True)
    unauthorized = release.cluster.write_kubeconfig("unauthorized", {"token": "invalid"})
    (home / ".kube/config").write_text(unauthorized.read_text())
    env = invalid_variables | {"HOME": str(home)}

    release.run_plain("install", *flags, env=env)
    release.run("upgrade", *flags, env=env)
    arguments = ("helm", "upgrade", release.name, release.chart, "-n", release.namespace, *flags)
    run_command(
        release.helm.launcher, *arguments, env=release.helm.env | env, cwd=release.directory
    )
    assert release.get_revision_statuses() == ["superseded", "superseded", "deployed"]
