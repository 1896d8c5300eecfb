"""The Cinder driver's cloud.conf, from a file or from clouds.yaml."""

import base64
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.objects import (
    build_plan,
    get_hash,
    get_render_error,
    index_by_name,
    make_consumer,
    make_secret,
    render_objects,
)
from tests.support.process import run_command
from tests.support.tools import ROOT
from tests.unit.drivers.support import (
    assert_mentions,
)

CONFIG_TEMPLATE = "openstack: {cloudConfig: {cloudsFile: clouds.yaml, cloud: prod, %s}}"
AUTH = {
    "auth_url": "https://keystone.example.com:5000/v3",
    "application_credential_id": "example-id",
    "application_credential_secret": "example-secret",
}
URL = {"auth_url": "https://k"}
USER = {"username": "u", "user_domain_name": "D"}
SECURE_FILES = {
    "secure.yaml": "clouds: {prod: {auth: {password: p}}, other: {auth: {password: q}}}"
}
DEBIAN_GO_PATH = Path("/usr/share/gocode")


def make_clouds_files(**fields):
    cloud = {"auth_type": "v3applicationcredential", "auth": AUTH, **fields}
    return {"clouds.yaml": json.dumps({"clouds": {"prod": cloud}})}


def generate_cloud_conf(config, files):
    return build_plan(config, files=files).sources[0].content["cloud.conf"].decode()


def parse_global_section(options, files):
    lines = generate_cloud_conf(CONFIG_TEMPLATE % options, files).splitlines()[1:]
    return {key: json.loads(value) for key, _, value in (line.partition(" = ") for line in lines)}


def test_generated_text_is_frozen():
    assert generate_cloud_conf(
        CONFIG_TEMPLATE % "externalNetworkId: example-net, ignoreVolumeAZ: true",
        make_clouds_files(),
    ) == (
        "[Global]\n"
        'auth-url = "https://keystone.example.com:5000/v3"\n'
        'application-credential-id = "example-id"\n'
        'application-credential-secret = "example-secret"\n'
        "\n[LoadBalancer]\n"
        'floating-network-id = "example-net"\n'
        "\n[BlockStorage]\n"
        "ignore-volume-az = true\n"
    )


def test_region_and_tls_settings_are_copied_and_network_is_optional():
    files = make_clouds_files(
        region_name="One", interface="internal", cacert="/ca.pem", verify=False
    )
    text = generate_cloud_conf(CONFIG_TEMPLATE % "", files)
    expected = 'region = "One"\nos-endpoint-type = "internal"\nca-file = "/ca.pem"\n'
    assert text.endswith(expected + 'tls-insecure = "true"\n')
    assert 'ca-file = "/in/pod"' in generate_cloud_conf(CONFIG_TEMPLATE % "caFile: /in/pod", files)


@pytest.mark.parametrize(
    ("value", "expected"),
    [("a#b;`", '"a#b;`"'), (' a"b\\', r'" a\"b\\"'), ("a\n[Evil]\tb", r'"a\n[Evil]\tb"')],
)
def test_values_are_quoted_for_gcfg(value, expected):
    files = make_clouds_files(auth={**AUTH, "application_credential_secret": value})
    assert f"application-credential-secret = {expected}\n" in generate_cloud_conf(
        CONFIG_TEMPLATE % "", files
    )


@pytest.mark.parametrize(
    ("config", "files", "message"),
    [
        (
            CONFIG_TEMPLATE % "",
            make_clouds_files(auth=None),
            "clouds.prod.auth.auth_url: is missing",
        ),
        (
            CONFIG_TEMPLATE % "",
            make_clouds_files(auth_type="v3oidcpassword"),
            "auth_type: must be v3applicationcredential",
        ),
        (
            CONFIG_TEMPLATE % "",
            make_clouds_files(auth_type="password"),
            "auth.password: is missing",
        ),
        (CONFIG_TEMPLATE % "", make_clouds_files(auth={}, profile="ovh"), "`profile`"),
        (
            CONFIG_TEMPLATE % "",
            make_clouds_files(regions=["a", "b"]),
            "cloudConfig.region: is required",
        ),
        (CONFIG_TEMPLATE % "region: Tow", make_clouds_files(regions=["One", "Two"]), "'Two'?"),
        (CONFIG_TEMPLATE % "", make_clouds_files(interface="private"), "public, internal, admin"),
        (CONFIG_TEMPLATE % "", make_clouds_files(key="/k.pem"), "prod.key: requires `cert`"),
        (CONFIG_TEMPLATE % "", {"clouds.yaml": "clouds: {prd: {}}"}, "'prd'?"),
        (
            CONFIG_TEMPLATE % "",
            {"clouds.yaml": "a: b\nc: ['example-secret"},
            "clouds.yaml:2: not valid",
        ),
        (CONFIG_TEMPLATE % "file: cloud.conf", {}, "`file`, or `cloudsFile`"),
        ("openstack: {cloudConfig: {file: c}}", {"c": "\n"}, "empty file"),
        ("openstack: {cloudConfig: {file: c}}", {"c": "[a]".encode("utf-16")}, "not UTF-8"),
    ],
)
def test_invalid_input_is_reported_without_the_secret(config, files, message):
    error_message = get_render_error(config, files=files)
    assert message in error_message
    assert "example-secret" not in error_message


def test_bom_and_crlf_are_normalized():
    files = {"c": "[Global]\r\na = b\r\n".encode("utf-8-sig")}
    assert generate_cloud_conf("openstack: {cloudConfig: {file: c}}", files) == "[Global]\na = b\n"


def test_hash_is_independent_of_secret_creation():
    consumer = make_consumer("cloud-config", "secretRef")
    only_hashed = render_objects(CONFIG_TEMPLATE % "", consumer, files=make_clouds_files())
    created = render_objects(CONFIG_TEMPLATE % "create: true", consumer, files=make_clouds_files())
    assert get_hash(only_hashed[-1]) == get_hash(created[-1]) is not None
    assert index_by_name(only_hashed, "Secret") == {}
    data = index_by_name(created, "Secret")["cloud-config"]["data"]
    assert base64.b64decode(data["cloud.conf"]).decode() == generate_cloud_conf(
        CONFIG_TEMPLATE % "", make_clouds_files()
    )


def test_identical_chart_secret_is_not_a_conflict():
    config, files = "openstack: {cloudConfig: {file: c, create: true}}", {"c": "[Global]"}
    chart_secret = make_secret("cloud-config", stringData={"cloud.conf": "[Global]"})
    assert index_by_name(render_objects(config, chart_secret, files=files), "Secret") == {
        "cloud-config": chart_secret
    }
    message = get_render_error(config, make_secret("cloud-config"), files=files)
    assert_mentions(message, "Secret", "cloud-config", "metadata.name: ")


@pytest.mark.parametrize(
    ("auth", "extra_files", "expected"),
    [
        (
            {"application_credential_id": "i", "application_credential_secret": "s", **USER},
            {},
            {"application-credential-id": "i", "application-credential-secret": "s"},
        ),
        (
            {"application_credential_name": "n", "application_credential_secret": "s", **USER},
            {},
            {"application-credential-name": "n", "application-credential-secret": "s"}
            | {"username": "u", "user-domain-name": "D"},
        ),
        (
            {"password": "p", "project_name": "P", "project_domain_id": "d", **USER},
            {},
            {"username": "u", "user-domain-name": "D", "password": "p"}
            | {"tenant-name": "P", "tenant-domain-id": "d"},
        ),
        (
            {"user_id": "u", "project_id": 12, "default_domain": "d"},
            SECURE_FILES,
            {"user-id": "u", "password": "p", "tenant-id": "12", "domain-id": "d"},
        ),
    ],
)
def test_auth_type_is_inferred_from_credentials(auth, extra_files, expected):
    files = make_clouds_files(auth_type=None, auth=URL | auth) | extra_files
    assert parse_global_section("", files) == {"auth-url": "https://k", **expected}


@pytest.mark.parametrize(
    ("options", "fields", "expected"),
    [
        ("", {"regions": ["one"]}, {"region": "one"}),
        ("", {"regions": ["a", "b"], "region_name": "b"}, {"region": "b"}),
        ("region: b", {"region_name": "a"}, {"region": "b"}),
        (
            "region: b",
            {"regions": ["a", {"name": "b", "values": {"auth": {"auth_url": "https://b"}}}]},
            {"region": "b", "auth-url": "https://b"},
        ),
        ("", {"cert": "/c", "key": "/k"}, {"cert-file": "/c", "key-file": "/k"}),
        ("", {"cert": "/both"}, {"cert-file": "/both", "key-file": "/both"}),
        ("", {"interface": "publicURL"}, {"os-endpoint-type": "public"}),
        ("", {"endpoint_type": "internalURL"}, {"os-endpoint-type": "internal"}),
    ],
)
def test_regions_certificates_and_interfaces_are_used(options, fields, expected):
    assert parse_global_section(options, make_clouds_files(**fields)).items() >= expected.items()


@pytest.mark.parametrize(
    ("overrides", "ignored", "warned"),
    [
        ([], False, False),
        (["availabilityZone=nova"], True, False),
        (["cloudConfig.ignoreVolumeAZ=true"], True, False),
        (["availabilityZone=nova", "cloudConfig.ignoreVolumeAZ=false"], False, False),
        (["provision.cinder.availabilityZone=nova"], True, False),
        (["provision.other.availabilityZone=nova"], True, True),
    ],
)
def test_ignore_volume_az_defaults_to_whether_a_zone_is_set(overrides, ignored, warned):
    plan = build_plan(
        CONFIG_TEMPLATE % "",
        overrides=[f"openstack.{item}" for item in overrides],
        files=make_clouds_files(),
    )
    assert (b"ignore-volume-az = true" in plan.sources[0].content["cloud.conf"]) == ignored
    assert any(diagnostic.is_warning for diagnostic in plan.diagnostics) == warned


@pytest.mark.skipif(
    not (shutil.which("go") and (DEBIAN_GO_PATH / "src/gopkg.in/gcfg.v1").exists()),
    reason="needs Debian's golang-go and golang-gopkg-gcfg.v1-dev",
)
def test_any_password_round_trips_through_gcfg(tmp_path):
    env = {"GOPATH": DEBIAN_GO_PATH, "GO111MODULE": "off", "GOCACHE": tmp_path / "cache"}
    run_command("go", "build", "-o", tmp_path / "read", ROOT / "tests/support/gcfg.go", env=env)
    special_characters = st.sampled_from(' \t\n"\\#;=[]`')
    characters = special_characters | st.characters(codec="utf-8", exclude_characters="\r\0")

    @settings(max_examples=60)
    @given(st.text(characters, min_size=1))
    def assert_round_trip(password):
        auth = {**URL, **USER, "password": "?"}
        files = make_clouds_files(auth_type="password", auth=auth, regions=["one"], verify=False)
        escaped = "".join(f"\\U{ord(character):08x}" for character in password)
        files["clouds.yaml"] = files["clouds.yaml"].replace("?", escaped)
        text = generate_cloud_conf(
            CONFIG_TEMPLATE % "externalNetworkId: n, ignoreVolumeAZ: true", files
        )
        assert json.loads(run_command(tmp_path / "read", stdin=text).stdout) == {
            "Global": {"": {"Password": password, "Region": "one", "TLS_Insecure": "true"}},
            "BlockStorage": {"Ignore_Volume_AZ": True},
        }

    assert_round_trip()
