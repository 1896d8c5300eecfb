"""The `apiServer` transform."""

import pytest

from postrender.render.context import RenderContext
from tests.support.objects import (
    build_plan,
    dump_yaml,
    get_pod_spec,
    get_render_error,
    make_resource,
    make_workload,
    render_objects,
    render_text,
)

ADDRESS, HOSTNAME = "--advertise-address", "--external-hostname"
BOTH_FLAGS = [f"{ADDRESS}=1.2.3.4", f"{HOSTNAME}=1.2.3.4"]
SCRIPT_HINT = """sh -c 'exec kube-apiserver "$@"'"""


def make_api_server(**container):
    return make_workload("kube-apiserver", container=container)


def make_service(*ingress, metadata=None):
    status = {"loadBalancer": {"ingress": list(ingress)}}
    return make_resource("v1", "Service", "kube-apiserver", metadata, status=status)


def render_arguments(config, *inputs):
    container = get_pod_spec(render_objects(config, *inputs)[0])["containers"][0]
    return {key: container[key] for key in ("command", "args") if key in container}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"args": BOTH_FLAGS}),
        ({"command": [f"{ADDRESS}=?", f"{HOSTNAME}=?"]}, {"command": BOTH_FLAGS}),
        ({"command": ["k"]}, {"command": ["k", *BOTH_FLAGS]}),
        ({"args": ["--v=2"]}, {"args": ["--v=2", *BOTH_FLAGS]}),
        (
            {"args": [ADDRESS, "?", "--v", 2]},
            {"args": [ADDRESS, "1.2.3.4", "--v", 2, BOTH_FLAGS[1]]},
        ),
        (
            {"args": [f"{ADDRESS}=a", "-x", ADDRESS, "b"]},
            {"args": [BOTH_FLAGS[0], "-x", BOTH_FLAGS[1]]},
        ),
        (
            {"command": ["k", f"{ADDRESS}=a"], "args": ["--advertise_address=b", "-x"]},
            {"command": ["k", BOTH_FLAGS[0]], "args": ["-x", BOTH_FLAGS[1]]},
        ),
        (
            {"command": ["k", ADDRESS], "args": ["?"]},
            {"command": ["k", ADDRESS], "args": ["1.2.3.4", BOTH_FLAGS[1]]},
        ),
        ({"args": [f"{ADDRESS}-x=a"]}, {"args": [f"{ADDRESS}-x=a", *BOTH_FLAGS]}),
        (
            {"command": ["sh", "-c", 'exec kube-apiserver "$@"', "-"]},
            {"command": ["sh", "-c", 'exec kube-apiserver "$@"', "-", *BOTH_FLAGS]},
        ),
    ],
)
def test_each_flag_is_set_exactly_once(before, after):
    source = dump_yaml(make_api_server(**before), make_service({"ip": "1.2.3.4"}))
    assert render_arguments("apiServer:", source) == after
    assert (
        render_text("apiServer:", first_output := render_text("apiServer:", source)) == first_output
    )


@pytest.mark.parametrize(
    ("section", "ingress", "args"),
    [
        ("{}", [{"hostname": "lb"}], [f"{HOSTNAME}=lb"]),
        ("{}", [{"ip": "1.2.3.4", "hostname": "lb"}], [BOTH_FLAGS[0], f"{HOSTNAME}=lb"]),
        ("{}", [{"hostname": "lb"}, {"ip": "1.2.3.4"}, {}], [BOTH_FLAGS[0], f"{HOSTNAME}=lb"]),
        (
            "{hostname: api}",
            [{"ip": "1.2.3.4", "hostname": "lb"}],
            [BOTH_FLAGS[0], f"{HOSTNAME}=api"],
        ),
        ("{hostname: api}", [], [f"{HOSTNAME}=api"]),
        ("{address: 1.2.3.4}", [{"ip": "5.6.7.8", "hostname": "lb"}], BOTH_FLAGS),
        ("{address: '2001:db8::1'}", [], [f"{ADDRESS}=2001:db8::1", f"{HOSTNAME}=2001:db8::1"]),
    ],
)
def test_advertise_address_takes_only_an_ip(section, ingress, args):
    assert render_arguments(f"apiServer: {section}", make_api_server(), make_service(*ingress)) == {
        "args": args
    }


@pytest.mark.parametrize(
    ("section", "inputs", "message"),
    [
        ("{}", [make_api_server(), make_service()], "--phase bootstrap"),
        ("{}", [make_api_server()], "apiServer: Service kube-apiserver"),
        ("{address: api.example.com}", [], "apiServer.address: "),
        ("{address: 'fe80::1%1'}", [], "apiServer.address: "),
        ("{hostname: 'a --b'}", [], "apiServer.hostname: "),
        ("{address: 1.2.3.4}", [make_workload()], "no Deployment kube-apiserver"),
        ("{address: 1.2.3.4}", [make_api_server(name="other")], "no container kube-apiserver"),
        ("{address: 1.2.3.4}", [make_api_server(args=[ADDRESS, "--v=2"])], f"args[0]: {ADDRESS}"),
        (
            "{address: 1.2.3.4}",
            [make_api_server(command=["sh", "-c", "kube-apiserver -v"])],
            SCRIPT_HINT,
        ),
        ("{address: 1.2.3.4}", [make_api_server(command=["sh", "-ec", 'k "$@"'])], SCRIPT_HINT),
        (
            "{address: 1.2.3.4}",
            [make_api_server(command=["bash"], args=["-c", "hyperkube"])],
            SCRIPT_HINT,
        ),
    ],
)
def test_invalid_section_or_deployment_is_rejected(section, inputs, message):
    assert message in get_render_error(f"apiServer: {section}", *inputs)


def test_bootstrap_phase_does_not_edit_flags():
    plan, source = build_plan("apiServer:"), dump_yaml(make_api_server(), make_service())
    assert render_text(plan, source, context=RenderContext(deferred=plan.deferred_kinds)) == source
