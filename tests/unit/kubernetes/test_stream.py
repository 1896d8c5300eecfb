import json

import pytest
import yaml

from postrender.kubernetes.manifest.header_scan import scan_header
from tests.support.objects import (
    ALL_DEPLOYMENTS,
    TOLERATIONS,
    dump_yaml,
    get_hash,
    get_pod_spec,
    get_render_error,
    make_config_map,
    make_consumer,
    make_resource,
    make_storage_class,
    make_workload,
    parse_yaml,
    render_objects,
    render_text,
)

STORAGE_CLASS_CONFIG = "storageClasses: {custom: [{name: fast, provisioner: example.com/disk}]}"
DEPLOYMENT_WITHOUT_KIND = (
    "apiVersion: apps/v1\nmetadata: {name: web}\nspec: {template: {spec: {containers: []}}}\n"
)


@pytest.mark.parametrize(
    "source",
    [
        "",
        "# only a comment",
        "---\n---\n\n--- # empty\n",
        "\ufeff---\r\nkind: Service\r\n",
        "just text\n---\n- a list\n",
        "kind: Service\n...\n---\nkind: Service",
        "kind: CustomResourceDefinition\nspec:\n  never: [parsed\n",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: unused}\ndata: {a: [}\n",
    ],
)
def test_unmatched_documents_are_unchanged_and_not_parsed(source):
    assert render_text(ALL_DEPLOYMENTS, source) == source


@pytest.mark.parametrize(
    "kind",
    [
        "kind: Deployment\n",
        "kind: 'Deployment' # comment\n",
        '"kind": Deployment\n',
        "kind : Deployment\n",
        "kind:\n  Deployment\n",
        "kind: >-\n  Deployment\n",
        "kind: !!str Deployment\n",
        'kind: "Deploy\\x6dent"\n',
        'kind: "Deploy\\\n  ment"\n',
        "? kind\n: Deployment\n",
        "x: &k Deployment\nkind: *k\n",
        "kind: Service\nkind: Deployment\n",
        "kind: Service\n<<: {kind: Deployment}\n",
        'kind: Deployment\nx: "\nkind: Service\n"\n',
        'x: "\nkind: Service\n  "\n&a kind: Deployment\n',
        "kind: Service\n# comment\rkind: Deployment\n",
        "kind: Service\n# comment\u2028kind: Deployment\n",
    ],
)
def test_workload_is_found_for_any_syntax_of_its_kind(kind):
    assert (
        get_pod_spec(parse_yaml(render_text(ALL_DEPLOYMENTS, kind + DEPLOYMENT_WITHOUT_KIND))[0])[
            "tolerations"
        ]
        == TOLERATIONS
    )


def test_kind_inside_a_quoted_scalar_is_an_error():
    source = f'x: "\nkind: Deployment\ny: z"\n{DEPLOYMENT_WITHOUT_KIND}'
    assert "kind: is inside a quoted scalar" in get_render_error(ALL_DEPLOYMENTS, source)


def test_header_ends_after_the_metadata():
    header = b"---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
    assert scan_header(header + b"data:\n  a: b\n") == ("ConfigMap", True, len(header))


def test_header_that_ends_inside_a_quoted_scalar_falls_back_to_a_full_parse():
    source = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  x: 'a\nb: c'\n  name: conf\n"
    assert get_hash(render_objects("", make_consumer(), f"{source}data: {{a: {'x' * 5000}}}\n")[0])


def test_lists_are_processed_like_their_items():
    bare_item = {
        key: value for key, value in make_consumer().items() if key not in ("kind", "apiVersion")
    }
    typed_list = {"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [bare_item]}
    mixed_list = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [make_config_map(), None, make_consumer(), typed_list],
    }
    _, _, item, nested_list = render_objects(ALL_DEPLOYMENTS, mixed_list)[0]["items"]
    expected = render_objects(ALL_DEPLOYMENTS, make_consumer(), make_config_map())[0]
    assert item == expected
    assert nested_list["items"][0]["spec"] == expected["spec"]


def test_json_input_gives_json_output():
    output = render_text(ALL_DEPLOYMENTS, json.dumps(make_workload(), indent="\t"))
    assert get_pod_spec(json.loads(output))["tolerations"] == TOLERATIONS


def test_aliased_pod_spec_is_edited_only_in_the_matched_workload():
    source = """\
        apiVersion: v1
        kind: List
        items:
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: first}
          spec: {template: {spec: &pod {containers: [{name: a}]}}}
        - {apiVersion: apps/v1, kind: Deployment, metadata: {name: alias},
           spec: {template: {spec: *pod}}}
        - {apiVersion: apps/v1, kind: Deployment, metadata: {name: merge},
           spec: {template: {spec: {<<: *pod, hostPID: true}}}}
        """
    for name in ("first", "alias", "merge"):
        items = render_objects(f"controlPlane: [{{match: {{name: {name}}}}}]", source)[0]["items"]
        assert [
            item["metadata"]["name"] for item in items if "tolerations" in get_pod_spec(item)
        ] == [name]
        assert all(get_pod_spec(item)["containers"] == [{"name": "a"}] for item in items)


# Each case has the lines under `data:` and the values that Kubernetes stores.
AMBIGUOUS_YAML = [
    ('a: "on"\nb: "y"\nc: "no"\n', {"a": "on", "b": "y", "c": "no"}),
    ("defaultMode: 0750\n", {"defaultMode": "0750"}),
    ('a: "4821e07"\nb: "0o17"\nc: "089"\n', {"a": "4821e07", "b": "0o17", "c": "089"}),
    ("a: =\n", {"a": "="}),
    ("window: 22:30\n", {"window": "22:30"}),
    ("expires: 2031-05-06T07:08:09Z\n", {"expires": "2031-05-06T07:08:09Z"}),
    (f"a: >\n  {'word ' * 24}x\n    deeper\n", {"a": f"{'word ' * 24}x\n  deeper\n"}),
    ("tier: a\ntier: b\n", {"tier": "b"}),
    ("a: text\t\n", {"a": "text"}),
    ("a: &x one\nb: &x two\nc: *x\n", {"a": "one", "b": "two", "c": "two"}),
    ("a: |\n  ---\n  -----BEGIN KEY-----\n", {"a": "---\n-----BEGIN KEY-----\n"}),
    ("a: grüße 😀\n", {"a": "grüße 😀"}),
    ("a:\nb: !!binary aGk=\n", {"a": "", "b": "hi"}),
]


def format_nested_block(key, lines):
    return f"{key}:\n" + "".join(f"  {line}" for line in lines.splitlines(keepends=True))


@pytest.mark.parametrize("lines", [lines for lines, _ in AMBIGUOUS_YAML])
def test_ambiguous_yaml_is_preserved_in_an_edited_document(lines):
    before = "kind: Deployment\n" + format_nested_block("extra", lines)
    output = render_text(ALL_DEPLOYMENTS, before + DEPLOYMENT_WITHOUT_KIND)
    assert output.startswith(before)
    assert get_pod_spec(yaml.safe_load(output.removeprefix(before)))["tolerations"] == TOLERATIONS


@pytest.mark.parametrize(("lines", "stored"), AMBIGUOUS_YAML)
def test_ambiguous_yaml_is_hashed_as_kubernetes_stores_it(lines, stored):
    source = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\n" + format_nested_block(
        "data", lines
    )
    written = render_text("", dump_yaml(make_consumer()) + "---\n" + source).split("---\n")[1]
    quoted = json.dumps(make_config_map(data=stored), ensure_ascii=False)
    assert get_hash(yaml.safe_load(written)) == get_hash(
        render_objects("", make_consumer(), quoted)[0]
    )


def test_generated_objects_are_inserted_in_install_order():
    chart = [make_config_map(), make_resource("v1", "PersistentVolumeClaim", "c"), make_workload()]
    assert [
        item["kind"] for item in render_objects("{cnv: {}, hostPath: {enabled: true}}", *chart)
    ] == [
        *("Namespace", "ConfigMap", "StorageClass", "PersistentVolumeClaim", "Deployment"),
        *("OperatorGroup", "Subscription", "HyperConverged", "HostPathProvisioner"),
    ]


@pytest.mark.parametrize("source", ["kind: Service", "kind: Secret", "\ufeffkind: Service\n"])
def test_missing_separator_and_final_newline_are_added_between_documents(source):
    output = render_text(STORAGE_CLASS_CONFIG, source)
    assert len(parse_yaml(output)) == 2
    assert render_text(STORAGE_CLASS_CONFIG, output) == output


def test_previously_generated_object_is_replaced():
    stale = make_storage_class(
        "fast", {"labels": {"storagegen/managed": "true"}}, parameters={"a": "b"}
    )
    assert render_objects(STORAGE_CLASS_CONFIG, stale) == render_objects(STORAGE_CLASS_CONFIG)


def test_chart_object_that_conflicts_with_a_generated_object_is_an_error():
    message = get_render_error(STORAGE_CLASS_CONFIG, make_storage_class("fast"))
    assert "StorageClass fast" in message
    assert "generate" in message


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ("spec: {template: [}\n", "input line 6, from c/templates/a.yaml: not valid YAML"),
        ("spec: {template: text}\n", "spec.template: must be a mapping"),
        ("spec: {replicas: 1}\n", "spec.template.spec: is missing"),
        ("spec: {template: {spec: {containers: {}}}}\n", "spec.containers: must be a list"),
        ("spec: {template: {spec: {tolerations: [gpu]}}}\n", "tolerations[0]: must be a mapping"),
        ("spec: {{ .Values.x }}\n", "unrendered"),
    ],
)
def test_error_locates_the_invalid_workload_field(broken, message):
    header = (
        "# Source: c/templates/a.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: w}\n"
    )
    assert message in get_render_error(ALL_DEPLOYMENTS, header + broken)


HELM_4_ANNOTATION = "postrenderer.helm.sh/postrender-filename: 'c/templates/all.yaml'"


def test_helm_4_filename_annotation_is_read_in_flow_style():
    metadata = "{annotations: {" + HELM_4_ANNOTATION + "}}"
    source = f"apiVersion: apps/v1\nkind: Deployment\nmetadata: {metadata}\n"
    assert "from c/templates/all.yaml): spec" in get_render_error("", source)


def test_undefined_anchor_error_mentions_list_splitting_only_on_helm_4():
    source = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {labels: *l, annotations: {%s}}\n"
    assert "Helm 4 splits a List" in get_render_error("", source % HELM_4_ANNOTATION)
    assert "quote a value that starts with *" in get_render_error("", source % "")
