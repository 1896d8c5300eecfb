"""Workloads and helpers that the config hash tests share."""

from tests.support.objects import (
    get_hash,
    make_config_map,
    make_secret,
    make_workload,
    render_objects,
)


def render_hash(*inputs, config="", **options):
    return get_hash(
        next(
            resource
            for resource in render_objects(config, *inputs, **options)
            if "spec" in resource
        )
    )


def make_both_sources(**data):
    return make_config_map(data=data), make_secret(stringData=data)


CONSUMER_OF_BOTH = make_workload(
    container={"envFrom": [{"configMapRef": {"name": "conf"}}, {"secretRef": {"name": "conf"}}]}
)
NAME, KEY = {"name": "conf"}, {"name": "conf", "key": "a"}
ITEMS = {"items": [{"key": "a", "path": "dir/a"}]}


def make_mounting_workload(*sub_paths, **source):
    mounts = [{"name": "v", "mountPath": "/m", "subPath": path} for path in sub_paths]
    return make_workload(volumes=[{"name": "v", **source}], container={"volumeMounts": mounts})


KEY_A_CONSUMERS = [
    make_workload(container={"env": [{"name": "A", "valueFrom": {"configMapKeyRef": KEY}}]}),
    make_workload(initContainers=[{"env": [{"name": "A", "valueFrom": {"secretKeyRef": KEY}}]}]),
    make_mounting_workload(configMap={**NAME, **ITEMS}),
    make_mounting_workload(secret={"secretName": "conf", **ITEMS}),
    make_mounting_workload(projected={"sources": [{"secret": {**NAME, **ITEMS}}]}),
    make_mounting_workload("./a", configMap=NAME),
    make_mounting_workload(
        "dir/a", configMap={**NAME, "items": [*ITEMS["items"], {"key": "b", "path": "dir/b"}]}
    ),
    make_mounting_workload(
        "dir", configMap={**NAME, "items": [*ITEMS["items"], {"key": "b", "path": "b"}]}
    ),
]
