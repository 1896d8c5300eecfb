"""The JSON Schema, and the errors for an invalid config."""

import json
import re

import pytest
from jsonschema_rs import meta

from postrender.config.schema_file import Schema, read_schema_text
from tests.support.objects import (
    build_plan,
    dump_yaml,
    get_render_error,
    make_consumer,
    render_text,
)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            "aws: {}\nstorageclass: {}",
            ":2: storageclass: unknown key; did you mean 'storageClasses'",
        ),
        (
            "aws:\n  provision:\n    - name: a\n      typ: gp3",
            "storagegen.yaml:4: aws.provision[0].typ: unknown key; did you mean 'type'?",
        ),
        ("aws: {zzz: 1}", "aws.zzz: unknown key; the choices are: autoMode, builtIn, provision"),
        ("aws: {}\ncnv: {}\naws: {}", "storagegen.yaml:3: 'aws' is repeated from line 1"),
        ("x-a: &a {channel: b}\ncnv: {channel: c, <<: *a}", "put the `<<` first"),
        ("aws:\n  provision:\n    - name: a", "storagegen.yaml:3: aws.provision[0]: needs 'type'"),
        ("aws: {provision: [{name: a, type: gp3, iops: 4_000}]}", "iops: must be a whole number"),
        ("aws: {provision: [{name: a, type: gp3, iops: 04000}]}", "iops: must be a whole number"),
        ("aws: {provision: [{name: A, type: gp3}]}", "name: must be a Kubernetes name"),
        (
            "aws:\n  provision:\n    db: {type: gp2, iops: 9}",
            ":3: aws.provision.db: StorageClass db: iops",
        ),
        ("aws:\n  provision:\n    db:\n      typ: a", ":4: aws.provision.db.typ: unknown key"),
        ("aws: {provision: {db: {}}}", "aws.provision.db: needs 'type'"),
        ("aws: {provision: [{type: gp3}]}", "aws.provision[0]: needs 'name'"),
        ("aws: {provision: {DB: {type: gp3}}}", "provision.DB: must be a Kubernetes name"),
        ("aws: {provision: {a: {name: b, type: gp3}}}", "differs from its key 'a'"),
        ("aws: {provision: {name: a, type: gp3}}", "put `- ` before the entry"),
        ("configHash: {skip: {labels: {name: a}}}", "put `- ` before the entry"),
        ("configHash: {skip: [{name: '(a+)+b'}]}", "skip[0].name: this regular expression takes"),
        ("storageClasses: {exclude: ['(a|aa)*x']}", "takes too long"),
        ("storageClasses: {snapshots: [a]}", "snapshots: must be true or false"),
        ("aws: true", "aws: must be a mapping"),
        ("controlPlane: {match: {}}", "controlPlane: must be a list"),
        ("controlPlane: [{match: {labels: {'a b': c}}}]", "labels.a b: must be a name of"),
        ("controlPlane: [{match: {labels: {'1': 'c d'}}}]", "labels.1: must be a label value"),
        ("controlPlane: [{match: {name: '*'}}]", "name: not a Python regular expression"),
        ("storageClasses: {exclude: ['sc[[:digit:]]']}", "not a Python regular expression"),
        ("configHash:\n  skip:\n    - # {kind: Secret}", "configHash.skip[0]: has no value"),
        ("controlPlane:\n  - match:\n    pin: true", "controlPlane[0].match: has no value"),
        ("cnv: {edition: red}", "must be one of: downstream, upstream"),
        ("storageClasses: {default: true}", "default: must be a name, or false"),
        ("etcd:\n  capacity:", "storagegen.yaml:2: etcd.capacity: has no value"),
        ("etcd: {capacity: 25}", "must be a size above zero with its unit"),
        ("aws:\n\tprovision: []", "indent with spaces, not tabs"),
        ("aws: {}\n---\ncnv: {}", "storagegen.yaml:3: a second YAML document"),
        ("```yaml\naws: {}\n```", "remove the Markdown fence"),
        ("cnv:\n  edition:\xa0upstream\n  channel: a", "no-break space"),
        ("hostPath:\n  parameters: {a:\xa0b}", "storagegen.yaml:2: there is a no-break space"),
        ("- aws", "a config is a mapping"),
        ("aws: {}\n# caf\xe9\n".encode("latin-1"), "storagegen.yaml:2: not text"),
        ("aws: {}".encode("utf-16-le"), "save it as UTF-8"),
    ],
)
def test_invalid_config_error_names_line_and_cause(config, message):
    assert message in get_render_error(config)


def test_schema_allows_mapping_for_each_list_of_entries():
    schema = Schema(json.loads(read_schema_text()))
    only_lists = {
        path.rpartition(".")[2]
        for path, rule in iter_schema_keys()
        if "properties" in schema.get_child_rule(rule, 0) and "object" not in rule["type"]
    }
    assert only_lists == {"tolerations", "allowedTopologies", "matchLabelExpressions"}


def iter_schema_keys(rule=None, path=""):
    """Yield the path and the resolved rule of each config key below `rule`."""
    schema = Schema(json.loads(read_schema_text()))
    rule = schema.resolve_rule(rule or schema.root)
    for key, child in rule.get("properties", {}).items():
        yield f"{path}.{key}".lstrip("."), schema.resolve_rule(child)
        yield from iter_schema_keys(child, f"{path}.{key}")
    for step, keyword in (("[]", "items"), (".*", "additionalProperties")):
        if rule.get(keyword):
            yield from iter_schema_keys(rule[keyword], path + step)


def test_schema_is_valid_and_describes_each_key():
    assert meta.is_valid(json.loads(read_schema_text()))
    assert [path for path, rule in iter_schema_keys() if not rule.get("description")] == []


def test_schema_defaults_match_the_code():
    config = """
        cluster: {name: c, openshiftVersion: 4.16}
        cnv: {}
        hostPath: {enabled: true}
        openstack: {cloudConfig: {file: cloud.conf}}
        storageClasses: {default: cinder, snapshots: {}}
        lvms: {allUnusedDisks: true}
        aws: {}
        gce: {}
        azure: {}
        vsphere: {}
        ceph: {}
        longhorn: {}
        controlPlane: [{match: {}}]
        cloudstack:
          kubernetesVersion: v1.27.1
          machineConfigs: {m: {computeOffering: {id: a}, template: {id: b}}}
          workerNodeGroupConfigurations:
            - {machineGroupRef: {name: m}, upgradeRolloutStrategy: {type: RollingUpdate}}
    """
    files, source = (
        {"cloud.conf": "[Global]"},
        dump_yaml(make_consumer("cloud-config", "secretRef")),
    )
    defaults = [
        f"{path.replace('[]', '[0]')}={json.dumps(rule['default'])}"
        for path, rule in iter_schema_keys()
        if "default" in rule and not re.search(r"optional|\*|deviceClasses|\[\].unchecked", path)
    ]
    assert len(defaults) > 15
    explicit = build_plan(config, overrides=[*defaults, "configHash.salt=false"], files=files)
    assert render_text(explicit, source) == render_text(config, source, files=files)
