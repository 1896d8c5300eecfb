"""An in-memory cluster with fault injection, and a fake Helm that deploys to it."""

import gzip
import itertools
import json
import threading
from base64 import b64encode
from copy import deepcopy

from postrender.cluster.interface import (
    ApiResource,
    ApiResult,
    ForbiddenError,
    StatusReason,
    UnavailableError,
    WriteRequest,
)
from postrender.cluster.status import classify_status
from postrender.helm.history import RUN_LABEL
from postrender.helm.process import HelmError
from postrender.kubernetes.kinds import SECRETS, parse_object

_CLUSTER_SCOPED_KINDS = (
    "CSIDriver",
    "CustomResourceDefinition",
    "Namespace",
    "Node",
    "PersistentVolume",
    "StorageClass",
    "VolumeAttributesClass",
    "VolumeSnapshotClass",
)
_NAMESPACED_KINDS = (
    "ConfigMap",
    "DaemonSet",
    "Deployment",
    "Job",
    "PersistentVolumeClaim",
    "Pod",
    "ResourceQuota",
    "Secret",
    "Service",
    "StatefulSet",
)
_IMMUTABLE_PATHS = {
    "Deployment": ("spec", "selector"),
    "Job": ("spec", "template"),
    "StatefulSet": ("spec", "volumeClaimTemplates"),
    "StorageClass": ("parameters",),
}


class Killed(BaseException):
    """Simulates SIGKILL: no further call of the process reaches the cluster."""


def _apply_merge_patch(data, patch):
    if not isinstance(patch, dict):
        return patch
    base = data if isinstance(data, dict) else {}
    merged = base | {key: _apply_merge_patch(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _make_invalid_result(request, path):
    cause = {"field": ".".join(path), "message": "field is immutable"}
    return classify_status(request, {"code": 422, "details": {"causes": [cause]}}, [])


class FakeCluster:
    """An in-memory `Cluster`. `objects` holds its state, and `calls` the name of each call."""

    def __init__(self):
        self.objects = {}
        self.forbidden_kinds = set()  # RBAC denies every request for these
        self._rejections = []
        self._resource_versions = itertools.count(1)
        self._lock = threading.RLock()
        self.reset()

    def reset(self, fault=lambda index, name, call: call()):
        """Clear `calls`, and route each later call through `fault(index, name, call)`."""
        self.fault, self.calls = fault, []

    def reject_writes(self, kind, status, when=lambda request: True):
        """Respond with the Status `status` to each write to `kind` that `when` accepts."""
        self._rejections.append((kind, status, when))

    def list_api_versions(self):
        return ["v1", "apps/v1"]

    def reset_discovery(self):
        pass

    def get_api_resources(self, api_version):
        return {
            kind: ApiResource(f"{kind.lower()}s", kind in _NAMESPACED_KINDS, True)
            for kind in (*_CLUSTER_SCOPED_KINDS, *_NAMESPACED_KINDS)
        }

    def get(self, ref):
        self._authorize_read(ref)
        return self._record_call("get", lambda: self.objects.get(ref))

    def list_objects(self, collection, *, labels="", metadata_only=False, limit=0):
        self._authorize_read(collection)
        selector = dict(pair.split("=") for pair in labels.split(",") if pair)

        def select_objects():
            return [
                live
                for ref, live in self.objects.items()
                if ref.with_name("") == collection and selector.items() <= live.labels.items()
            ]

        return self._record_call("find", select_objects)

    def write(self, request, *, dry_run=False, before_attempt=None):
        if before_attempt:
            before_attempt()
        name = "dry run" if dry_run else "write"
        return self._record_call(name, lambda: self._handle_write(request, dry_run))

    def _record_call(self, name, call):
        with self._lock:
            self.calls.append(name)
            return deepcopy(self.fault(len(self.calls) - 1, name, call))

    def _authorize_read(self, ref):
        if ref.kind in self.forbidden_kinds:
            raise ForbiddenError(f"this user cannot read {ref.kind}")

    def _handle_write(self, request, dry_run):
        if request.ref.kind in self.forbidden_kinds:
            return ApiResult(StatusReason.FORBIDDEN, f"this user cannot write {request.ref.kind}")
        for kind, status, when in self._rejections:
            if kind == request.ref.kind and when(request):
                return classify_status(request, status, [])
        live, body = self.objects.get(request.ref), deepcopy(request.body)
        if live and request.verb == "create":
            return ApiResult(StatusReason.ALREADY_EXISTS, f"{request.ref} already exists")
        if not live and request.verb not in ("create", "apply"):
            return ApiResult(StatusReason.NOT_FOUND, f"{request.ref} not found")
        preconditions = body.get("preconditions") or body.get("metadata", {})
        if live and preconditions.get("resourceVersion") not in (None, live.resource_version):
            return ApiResult(StatusReason.STALE, f"{request.ref} has been modified")
        if request.verb in ("delete", "evict"):
            if not dry_run:
                self._delete_object(live, orphan=body.get("propagationPolicy") == "Orphan")
            return ApiResult(StatusReason.OK)
        new = parse_object(_apply_merge_patch(live.data, body) if request.verb == "patch" else body)
        path = _IMMUTABLE_PATHS.get(request.ref.kind)
        if live and path and live.root.get_field(path).value != new.root.get_field(path).value:
            return _make_invalid_result(request, path)
        self._set_server_fields(request, live, new)
        if not dry_run:
            self.objects[request.ref] = new
        return ApiResult(StatusReason.OK, object=new)

    def _set_server_fields(self, request, live, new):
        version = str(next(self._resource_versions))
        new["metadata"].update({"uid": live.uid if live else version, "resourceVersion": version})
        if not live or (request.verb == "patch" and new.annotations != live.annotations):
            added_keys = new.annotations.keys() - (live.annotations if live else {})
            fields = {"f:metadata": {"f:annotations": {f"f:{key}": {} for key in added_keys}}}
            entry = {"manager": request.manager, "fieldsV1": fields}
            new["metadata"]["managedFields"].append(entry)

    def _delete_object(self, live, orphan):
        del self.objects[live.ref]
        for dependent in [other for other in self.objects.values() if other.is_owned_by(live.uid)]:
            if orphan:
                dependent["metadata"].discard("ownerReferences")
            else:
                del self.objects[dependent.ref]


def reject_call_at(failing_index):
    """Return a fault that fails only the call at `failing_index`, which has no effect."""

    def inject_fault(index, name, call):
        if index != failing_index:
            return call()
        if name in ("get", "find"):
            raise UnavailableError("the fake cluster is unavailable")
        return ApiResult(StatusReason.REJECTED, "the fake cluster rejects the request")

    return inject_fault


def fail_from_call(failing_index, error_type):
    """Return a fault that raises `error_type` from the call at `failing_index` onwards.

    That call takes effect, but its response is lost. Later calls have no effect.
    """

    def inject_fault(index, name, call):
        if index <= failing_index:
            result = call()
        if index >= failing_index:
            raise error_type("connection lost")
        return result

    return inject_fault


class FakeHelm:
    """Applies objects and stores revisions, as `helm upgrade` does."""

    def __init__(self, cluster, release):
        self._cluster, self._release = cluster, release

    def deploy(self, number, objects, run=""):
        """Apply `objects` as revision `number`, labelled with the run ID `run`."""
        self.record(number, objects, "pending-upgrade", run)
        for data in objects:
            self._release.add_ownership_metadata(desired := parse_object(data))
            verb = "patch" if self._cluster.get(desired.ref) else "create"
            if not self._cluster.write(WriteRequest(verb, desired.ref, desired.data, "helm")).ok:
                self.record(number, objects, "failed", run, "update")
                raise HelmError("helm upgrade failed")
        self.record(number, objects, "deployed", run, "update")

    def record(self, number, objects, status, run, verb="create"):
        """Store revision `number` of `objects` with `status`, by a write with `verb`."""
        name, namespace = self._release.name, self._release.namespace
        ref = SECRETS.with_namespace(namespace).with_name(f"sh.helm.release.v1.{name}.v{number}")
        manifest = "".join(f"---\n{json.dumps(data)}\n" for data in objects)
        content = json.dumps({"version": number, "info": {"status": status}, "manifest": manifest})
        labels = {"owner": "helm", "name": name, "version": str(number), "status": status}
        metadata = {"name": ref.name, "namespace": namespace, "labels": labels | {RUN_LABEL: run}}
        data = {"release": b64encode(b64encode(gzip.compress(content.encode()))).decode()}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
        if not self._cluster.write(WriteRequest(verb, ref, secret)).ok:
            raise HelmError("helm upgrade failed")
