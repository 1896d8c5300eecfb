"""Tests for the redacted diff of two objects."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postrender.helm.helm_diff import translate_arguments
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.reporting import diff
from postrender.system.redaction import reset_registry
from tests.support.objects import dump_yaml, make_resource, make_secret

STRINGS = st.sampled_from(["a", "b", "a\nb", "a\nb\n", "a\n\nb\n", "b\na\n"])
DATA = st.recursive(
    STRINGS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "k"]), inner)
    ),
    max_leaves=6,
)


def format_diff(before, after, *secrets):
    reset_registry()
    register_manifest(lambda: ManifestStream(dump_yaml(*secrets).encode()))
    return diff.format_diff(before, after)


@given(DATA, DATA)
def test_diff_has_changed_lines_only_if_the_data_differs(before, after):
    signs = {line[0] for line in format_diff({"k": before}, {"k": after})}
    assert bool(signs & {"+", "-"}) == (before != after)


def test_items_are_matched_by_name():
    def make_env(**values):
        return {"env": [{"name": name, "value": value} for name, value in values.items()]}

    assert format_diff(
        make_env(A="same", B="old", C="gone"), make_env(NEW="x", A="same", B="new")
    ) == [
        *("  env:", "+   - name: NEW", "+     value: x"),
        *("    - # B", "-     value: old", "+     value: new"),
        *("-   - name: C", "-     value: gone"),
    ]


def test_large_text_diff_avoids_quadratic_alignment():
    before, after = ("".join(f"{n % size}\n" for n in range(50_000)) for size in (997, 991))
    assert len(format_diff({"k": before}, {"k": after})) > 1000


@pytest.mark.parametrize(
    "resource",
    [
        make_secret(stringData={"a": "hunter2"}),
        make_secret(stringdata={"a": "hunter2"}),
        make_secret(data="hunter2"),
        make_secret(metadata={"annotations": {"note": "hunter2"}}),
        make_resource(
            "a.io/v1", "Wrapper", "w", spec={"manifest": make_secret(data={"a": "hunter2"})}
        ),
        make_resource("v1", "Pod", "p", {"annotations": {"checksum/secret": "hunter2"}}),
    ],
)
def test_secret_is_redacted_in_any_structure(resource):
    text = "\n".join(
        format_diff(None, resource)
        + format_diff(resource, None)
        + format_diff({"kind": "x"}, resource)
    )
    assert "(hidden)" in text
    assert "hunter2" not in text


@pytest.mark.parametrize(
    "value", ["hunter2", 'long "quoted" one', "12345678", "line one\nline two"]
)
def test_copy_of_a_secret_value_is_redacted(value):
    encoded = base64.b64encode(value.encode()).decode()
    copies = {"whole": value, "args": [f"--password={value}"], "encoded": encoded}
    for source in (make_secret(data={"a": encoded}), make_secret(stringData={"a": value})):
        assert format_diff(None, copies, source) == [
            *(
                '+ whole: "(hidden)"',
                "+ args:",
                '+ - "--password=(hidden)"',
                '+ encoded: "(hidden)"',
            )
        ]


@pytest.mark.parametrize(
    ("value", "copy"),
    [
        ("Old&Pass/1 2", "postgres://u:Old%26Pass%2F1+2@db"),
        ("Old&Pass/1 2", '{"pw":"Old\\u0026Pass/1 2"}'),
        ("Pass2", "mysql -pPass2"),
        ("Pass2", {"Pass2": "a key"}),
        ("user=a\ntoken=Passphrase\n", "export token=Passphrase; run"),
    ],
)
def test_encoded_or_embedded_copy_is_redacted_for_plain_and_nested_secrets(value, copy):
    plain = make_secret(stringData={"a": value})
    for source in (plain, make_resource("a.io/v1", "Wrapper", "w", spec={"manifests": [plain]})):
        text = "\n".join(format_diff(None, {"copy": copy}, source))
        assert ("(hidden)" in text, "Pass" in text) == (True, False)


def test_overlapping_matches_merge_and_short_values_match_only_whole_tokens():
    source = make_secret(stringData={"a": "first-shared", "b": "shared-second", "c": "admin"})
    lines = format_diff(None, {"k": "first-shared-second admin administer"}, source)
    assert lines == ['+ k: "(hidden) (hidden) administer"']


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_value_is_redacted_inside_longer_base64_text(user):
    def format_header_diff(password):
        header = base64.b64encode(f"{user}:{password}\n".encode()).decode()
        return format_diff(None, {"k": header}, make_secret(stringData={"a": password}))

    assert format_header_diff("[one-word]") == format_header_diff("[unlike-1]")


def test_image_references_and_booleans_are_not_redacted():
    source = make_secret(stringData={"user": "postgres", "tls": "true"})
    lines = format_diff(None, {"image": "bitnami/postgresql:17", "tls": "true"}, source)
    assert lines == ['+ image: "bitnami/postgresql:17"', '+ tls: "true"']


def test_helm_diff_arguments_are_translated():
    arguments = (
        "web . --color --context 3 --set --color --suppress Secret --output=json --kube-version=1"
    )
    expected = "web . --set --color --brief --output=json"
    assert list(translate_arguments(arguments.split())) == expected.split()
