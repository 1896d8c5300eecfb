"""Factories for minimal Kubernetes objects, and helpers that render them in-process."""

import textwrap

import pytest
import yaml

from postrender.config.load import load_config
from postrender.errors import Error
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import RenderContext
from postrender.render.pipeline import render_stream
from postrender.render.plan import RenderPlan

HASH_ANNOTATION = "storagegen/config-hash"
DEFAULT_CLASS_ANNOTATION = "storageclass.kubernetes.io/is-default-class"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
TOLERATIONS = [
    {"key": key, "operator": "Exists", "effect": "NoSchedule"}
    for key in (CONTROL_PLANE, "node-role.kubernetes.io/master")
]
ALL_DEPLOYMENTS = "controlPlane: [{match: {kind: Deployment}, optional: true}]"


def as_bytes(content):
    """Return `content` as bytes. Text is dedented first."""
    return textwrap.dedent(content).encode() if isinstance(content, str) else content


def build_plan(*configs, overrides=(), files=None):
    """Return the RenderPlan of the config layers `configs` and the --config-set `overrides`.

    `files` holds the content of other files that the config references, by path.
    """
    names = ["storagegen.yaml", "second.yaml", "third.yaml"][: len(configs)]
    contents = dict(zip(names, configs, strict=True)) | (files or {})

    def read_file(path):
        if path not in contents:
            raise FileNotFoundError(2, "No such file or directory", path)
        return as_bytes(contents[path])

    return RenderPlan(load_config(names, overrides, read_file))


def render_text(config, source="", *, files=None, context=None):
    """Render the manifest `source` with `config`, a RenderPlan or YAML text, and return the output.

    YAML text that mentions no salt gets `salt: false`. `files` is passed to `build_plan`, and
    `context` to the pipeline.
    """
    plan = config
    if not isinstance(config, RenderPlan):
        overrides = [] if b"salt" in as_bytes(config) else ["configHash.salt=false"]
        plan = build_plan(config, files=files, overrides=overrides)
    stream = ManifestStream(source.encode() if isinstance(source, str) else source)
    render_stream(plan, stream, context or RenderContext())
    return b"".join(stream.serialize()).decode()


def parse_yaml(text):
    """Return the non-empty documents in `text`, parsed by PyYAML as an independent reference."""
    return [document for document in yaml.safe_load_all(text) if document]


def render_objects(config, *inputs, **options):
    """Render `inputs` with `config` and `render_text`'s `options`, and return the objects."""
    return parse_yaml(render_text(config, dump_yaml(*inputs), **options))


def get_render_error(config, *inputs, **options):
    """Assert that rendering `inputs` with `config` fails, and return the error message."""
    with pytest.raises(Error) as caught:
        render_text(config, dump_yaml(*inputs), **options)
    return str(caught.value)


def get_diagnostics(config, *inputs):
    """Render `inputs` with `config`, and return the diagnostics."""
    context = RenderContext()
    render_text(config, dump_yaml(*inputs), context=context)
    return context.diagnostics


def dump_yaml(*inputs):
    """Return a YAML stream of `inputs`, each of which is an object or YAML text."""
    return "".join(
        "---\n" + (textwrap.dedent(item) if isinstance(item, str) else yaml.safe_dump(item))
        for item in inputs
    )


def make_resource(api_version, kind, name, metadata=None, **body):
    """Return an object with extra `metadata` and the top-level fields `body`."""
    metadata = {"name": name, **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def make_hook(item, events="pre-upgrade", deletion=None):
    """Return a copy of `item` that is a Helm hook for `events`, with the policy `deletion`."""
    annotations = {"helm.sh/hook": events}
    annotations |= {"helm.sh/hook-delete-policy": deletion} if deletion else {}
    return item | {"metadata": item["metadata"] | {"annotations": annotations}}


def make_config_map(name="conf", metadata=None, **body):
    """Return the ConfigMap `name`. `body` replaces its default data."""
    return make_resource("v1", "ConfigMap", name, metadata, **(body or {"data": {"a": "1"}}))


def make_secret(name="conf", metadata=None, **body):
    """Return the Secret `name`. `body` replaces its default data."""
    return make_resource("v1", "Secret", name, metadata, **(body or {"stringData": {"a": "1"}}))


def make_storage_class(name, metadata=None, **body):
    """Return the StorageClass `name` with the top-level fields `body`."""
    body = {"provisioner": "example.com/disk", **body}
    return make_resource("storage.k8s.io/v1", "StorageClass", name, metadata, **body)


def make_workload(
    name="web", kind="Deployment", api="apps/v1", metadata=None, container=None, **pod
):
    """Return a workload of `kind`. `container` and `pod` hold extra container and pod fields."""
    containers = [{"name": name, "image": "web", **(container or {})}]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers, **pod}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return make_resource(api, kind, name, metadata, spec=spec)


def make_consumer(source="conf", ref="configMapRef", **options):
    """Return a workload whose `envFrom` references `source` through the field `ref`."""
    return make_workload(container={"envFrom": [{ref: {"name": source}}]}, **options)


def make_claim_template(name="data", size="1Gi", metadata=None, **spec):
    """Return the claim template `name`, which requests `size` and has the extra fields `spec`."""
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}
    return {"metadata": {"name": name, **(metadata or {})}, "spec": spec}


def make_stateful_set(name="db", mounts=("data",), claims=()):
    """Return a StatefulSet that mounts the volumes `mounts` and has the templates `claims`."""
    container = {"volumeMounts": [{"name": mount, "mountPath": f"/{mount}"} for mount in mounts]}
    stateful_set = make_workload(name, "StatefulSet", container=container)
    if claims:
        stateful_set["spec"]["volumeClaimTemplates"] = list(claims)
    return stateful_set


def get_pod_spec(item):
    """Return the pod spec of the workload `item`."""
    return item["spec"]["template"]["spec"]


def get_hash(item):
    """Return the config hash of the workload `item`, or None."""
    return item["spec"]["template"]["metadata"].get("annotations", {}).get(HASH_ANNOTATION)


def index_by_name(items, kind):
    """Return the objects of `kind` in `items`, by name."""
    return {item["metadata"]["name"]: item for item in items if item["kind"] == kind}


def make_crd(kind, group, version="v1", scope="Namespaced"):
    """Return a schemaless CRD for `kind` in `group`, with one `version` and `scope`."""
    plural = kind.lower() + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    names = {"kind": kind, "plural": plural}
    spec = {"group": group, "names": names, "scope": scope, "versions": versions}
    name = f"{plural}.{group}"
    approval = {"annotations": {"api-approved.kubernetes.io": "unapproved, only for a test"}}
    metadata = approval if group.endswith(".k8s.io") else None
    return make_resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", name, metadata, spec=spec
    )


def make_pv(name, class_name, **spec):
    """Return a 1Gi hostPath PV of the StorageClass `class_name`, with the extra fields `spec`."""
    spec |= {"storageClassName": class_name, "hostPath": {"path": "/volume"}}
    spec |= {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
    return make_resource("v1", "PersistentVolume", name, spec=spec)


def make_pvc(name, class_name, **spec):
    """Return a PVC of the StorageClass `class_name`. `spec` is passed to `make_claim_template`."""
    body = make_claim_template(name, storageClassName=class_name, **spec)
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **body}
