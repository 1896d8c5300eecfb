"""The objects that the `lvms` section generates."""

import pytest

from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    get_render_error,
    index_by_name,
    render_objects,
)
from tests.unit.drivers.support import (
    assert_mentions,
)


def test_all_unused_disks_generates_operator_and_one_device_class():
    namespace, group, subscription, cluster = render_objects("lvms: {allUnusedDisks: true}")
    assert namespace["metadata"]["labels"]["openshift.io/cluster-monitoring"] == "true"
    assert group["spec"] == {"targetNamespaces": ["openshift-storage"]}
    assert subscription["spec"] == {
        **{"source": "redhat-operators", "sourceNamespace": "openshift-marketplace"},
        **{"name": "lvms-operator", "installPlanApproval": "Automatic"},
    }
    assert cluster["metadata"]["namespace"] == "openshift-storage"
    pool = {"name": "thin-pool-1", "sizePercent": 90, "overprovisionRatio": 10}
    assert cluster["spec"]["storage"]["deviceClasses"] == [
        {"name": "vg1", "default": True, "thinPoolConfig": pool}
    ]


def test_named_default_can_be_an_lvms_class():
    text = """
        lvms: {deviceClasses: {a: {paths: [/dev/a]}, b: {paths: [/dev/b], nodeSelector: {k: v}}}}
        hostPath: {}
        storageClasses: {default: lvms-b}
    """
    objects = render_objects(text)
    class_a, class_b = index_by_name(objects, "LVMCluster")["lvmcluster"]["spec"]["storage"][
        "deviceClasses"
    ]
    assert (class_a["default"], class_b["default"], class_b["deviceSelector"]) == (
        False,
        True,
        {"paths": ["/dev/b"]},
    )
    assert (
        DEFAULT_CLASS_ANNOTATION
        not in index_by_name(objects, "StorageClass")["sno-storage"]["metadata"]["annotations"]
    )


@pytest.mark.parametrize(
    ("text", "expected_terms"),
    [
        ("lvms: {deviceClasses: {a: {paths: [/dev/a]}, b: {}}}", "deviceClasses.b: `paths`"),
        ("lvms: {deviceClasses: {a: {paths: []}}}", "a.paths: empty"),
        ("lvms: {deviceClasses: {a: {paths: }}}", "a.paths: empty"),
        ("lvms: {}", "lvms: `paths` lvms.allUnusedDisks:"),
        ("lvms:", "lvms: `paths` lvms.allUnusedDisks:"),
        ("lvms: {allUnusedDisks: false}", "lvms: `paths` lvms.allUnusedDisks:"),
        ("lvms: {deviceClasses: {a: {}}}", "deviceClasses.a: `paths` lvms.allUnusedDisks:"),
        ("lvms: {deviceClasses: [{name: a, nodeSelector: {k: v}}]}", "deviceClasses[0]: `paths`"),
        (
            "lvms: {allUnusedDisks: true, deviceClasses: {a: {optionalPaths: [/dev/a]}}}",
            "lvms.allUnusedDisks: paths",
        ),
        ("lvms: {allUnusedDisks: true, deviceClasses: {a: {}, b: {}}}", "deviceClasses.a: `paths`"),
        ("lvms: {allUnusedDisks: true, deviceClasses: {a: {paths: []}}}", "a.paths: empty"),
        ("lvms: {deviceClasses: []}", "deviceClasses: empty"),
        ("lvms: {deviceClasses: {a: {paths: [sdb]}}}", "paths[0]: /dev"),
        ("lvms: {deviceClasses: {a: &a {paths: [/dev/a]}, b: *a}}", "deviceClasses.b: /dev/a"),
        (
            "lvms: {deviceClasses: {a: &a {paths: [/dev/a], default: y}, b: *a}}",
            "deviceClasses.b.default:",
        ),
        (
            "lvms: {deviceClasses: [&a {name: a, paths: [/dev/a]}, *a]}",
            "deviceClasses[1]: duplicate",
        ),
        (
            "{lvms: {allUnusedDisks: true}, cluster: {openshiftVersion: 4.10, singleNode: true}}",
            "lvms: 4.12",
        ),
        (
            "{lvms: {allUnusedDisks: true}, cluster: {openshiftVersion: 4.14}}",
            "lvms: cluster.singleNode 4.15",
        ),
        (
            "lvms: {allUnusedDisks: true}\nstorageClasses: {custom: {lvms-vg1: {provisioner: a}}}",
            "storageClasses.custom.lvms-vg1: lvms;",
        ),
    ],
)
def test_invalid_section_is_rejected(text, expected_terms):
    assert_mentions(get_render_error(text), *expected_terms.split())
