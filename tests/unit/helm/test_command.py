"""Parsing and rewriting Helm command lines."""

import pytest

from postrender.errors import UsageError
from postrender.helm.command import HelmCommand


def parse_command(line, verb="install"):
    return HelmCommand.parse(verb, line.split())


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("web ./chart", "web"),
        ("--set a=b -f x --wait --version 1 web --atomic ./chart", "web"),
        ("-gnapps ./chart", ""),
        ("--name-template web ./chart", "web"),
        ("--name-template {{randAlpha}} ./chart", ""),
        ("--dry-run -- web ./chart", "web"),
    ],
)
def test_release_name_is_parsed(line, name):
    assert parse_command(line).release_name == name


def test_shorthand_flags_are_parsed_as_in_helm():
    parsed = parse_command(
        "-if a.yaml -fb.yaml -f=c.yaml -i=false --server-side auto web -", "upgrade"
    )
    assert parsed.to_argv() == [
        *("--install", "--values=a.yaml", "--values=b.yaml", "--values=c.yaml"),
        *("--install=false", "--server-side=auto", "web", "-"),
    ]


def test_connection_flags_move_to_the_environment():
    parsed = parse_command(
        "a --kube-token t -nx --kube-as-group g --kube-as-group=h --kube-insecure-skip-tls-verify b"
    )
    assert parsed.to_argv() == ["a", "b"]
    assert parsed.to_environment() == {
        "HELM_KUBETOKEN": "t",
        "HELM_NAMESPACE": "x",
        "HELM_KUBEASGROUPS": "g,h",
        "HELM_KUBEINSECURE_SKIP_TLS_VERIFY": "true",
    }


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--kubeconfig=", {}),
        ("--kubeconfig=a --kubeconfig=", {}),
        ("--kubeconfig= --kubeconfig=a", {"KUBECONFIG": "a"}),
        ("-na --namespace=", {"HELM_NAMESPACE": ""}),
        ("--kube-context=", {"HELM_KUBECONTEXT": ""}),
        ("--kube-apiserver=", {"HELM_KUBEAPISERVER": ""}),
        ("--kube-token=", {"HELM_KUBETOKEN": ""}),
        ("--kube-as-user=", {"HELM_KUBEASUSER": ""}),
        ("--kube-as-group=", {"HELM_KUBEASGROUPS": ""}),
        ("--kube-ca-file=", {"HELM_KUBECAFILE": ""}),
        ("--kube-tls-server-name=", {"HELM_KUBETLS_SERVER_NAME": ""}),
    ],
)
def test_empty_connection_flag_clears_its_variable_except_kubeconfig(flags, expected):
    assert parse_command(flags).to_environment() == expected


@pytest.mark.parametrize("value", ["", "yes"])
def test_skip_tls_verify_requires_a_boolean(value):
    with pytest.raises(UsageError, match="--kube-insecure-skip-tls-verify"):
        parse_command(f"--kube-insecure-skip-tls-verify={value}").to_environment()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", False),
        ("--dry-run", True),
        ("--dry-run=client", True),
        ("--dry-run --dry-run=none", False),
    ],
)
def test_last_dry_run_flag_wins(flags, expected):
    assert parse_command(flags).is_enabled("--dry-run") == expected


def test_timeout_is_parsed_as_a_go_duration():
    assert [
        parse_command(flags).timeout for flags in ("", "--timeout 1h2m0.5s", "--timeout=0")
    ] == [300, 3720.5, 0]
    with pytest.raises(UsageError, match=r"--timeout .*90s.*'5'"):
        _ = parse_command("--timeout 5").timeout


def test_install_converts_to_an_upgrade_of_the_same_release():
    upgrade = parse_command("--name-template=web ./chart --replace --wait").as_upgrade()
    assert (upgrade.verb, upgrade.to_argv()) == ("upgrade", ["web", "./chart", "--wait"])
