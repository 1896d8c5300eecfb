"""Config that a sidecar reloads is not hashed."""

import pytest

from tests.support.objects import (
    make_config_map,
    make_workload,
)
from tests.unit.render.hash_helpers import KEY, NAME, render_hash

RELOADER = "quay.io/prometheus-operator/prometheus-config-reloader:v0.93.1"
MOUNT = {"name": "v", "mountPath": "/m"}


def make_sidecar_workload(
    image=RELOADER, mount=MOUNT, group="containers", sidecar=None, app=None, **pod
):
    pod = {"volumes": [{"name": "v", "configMap": NAME}], **pod}
    workload = make_workload(container={"volumeMounts": [MOUNT], **(app or {})}, **pod)
    container = {"name": "side", "image": image, "volumeMounts": [mount], **(sidecar or {})}
    workload["spec"]["template"]["spec"].setdefault(group, []).append(container)
    return workload


def list_hashed_keys(consumer, config=""):
    def compute_hash(**changed):
        return render_hash(
            consumer, make_config_map(data={"a": "1", "b": "1"} | changed), config=config
        )

    return "".join(key for key in "ab" if compute_hash(**{key: "2"}) != compute_hash())


@pytest.mark.parametrize(
    ("consumer", "config", "keys"),
    [
        (make_sidecar_workload(), "", ""),
        (
            make_sidecar_workload("localhost:5000/mirrored-jimmidyson-configmap-reload@sha256:0a"),
            "",
            "",
        ),
        (
            make_sidecar_workload(group="initContainers", sidecar={"restartPolicy": "Always"}),
            "",
            "",
        ),
        (
            make_sidecar_workload(initContainers=[{"image": RELOADER, "volumeMounts": [MOUNT]}]),
            "",
            "",
        ),
        (make_sidecar_workload("a.io/team/watcher:1"), "reloaders: [team/watcher]", ""),
        (make_sidecar_workload("a.io/team/watcher:1"), "reloaders: ['watch.*']", ""),
        (make_sidecar_workload("a.io/team/watcher:1"), "reloaders: [watch]", "ab"),
        (make_sidecar_workload("config-reloader/app:config-reloader"), "", "ab"),
        (make_sidecar_workload(mount={"name": "other"}), "", "ab"),
        (make_sidecar_workload(mount={**MOUNT, "subPath": "a"}), "", "ab"),
        (make_sidecar_workload(group="initContainers"), "", "ab"),
        (
            make_sidecar_workload(initContainers=[{"image": "envsubst", "volumeMounts": [MOUNT]}]),
            "",
            "ab",
        ),
        (make_sidecar_workload(app={"envFrom": [{"configMapRef": NAME}]}), "", "ab"),
        (make_sidecar_workload(app={"env": [{"valueFrom": {"configMapKeyRef": KEY}}]}), "", "a"),
        (make_sidecar_workload(app={"volumeMounts": [{**MOUNT, "subPath": "b"}]}), "", "b"),
        (make_sidecar_workload(app={"volumeMounts": [{**MOUNT, "subPathExpr": "$(K)"}]}), "", "ab"),
        (
            make_sidecar_workload(volumes=[{"name": name, "configMap": NAME} for name in "vw"]),
            "",
            "ab",
        ),
        (make_sidecar_workload(), "always: [{kind: ConfigMap}]", "ab"),
        (make_sidecar_workload(), "always: [{name: web}]", "ab"),
    ],
)
def test_reloaded_config_is_not_hashed(consumer, config, keys):
    assert list_hashed_keys(consumer, f"configHash: {{{config}}}") == keys
