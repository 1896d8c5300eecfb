"""Builders of workloads whose pods run on the test node.

A pod of a StatefulSet or a Deployment appends "POD_UID EVENT" to /data/log and to its stdout. The
events are `started`, `running` each second, `stopping` each second after SIGTERM, and `stopped`.
"""

from copy import deepcopy

from tests.support.node.images import IMAGE
from tests.support.objects import make_claim_template, make_workload

LOG_PATH = "/data/log"
READY_PATH = "/tmp/ready"

# PID 1 ignores SIGTERM unless it has a trap, and a trap interrupts `wait` but not `sleep`.
_WRITER_SCRIPT = f"""\
record() {{ echo "$POD_UID $1" >>{LOG_PATH}; echo "$POD_UID $1"; }}
stop() {{
  for _ in $(seq "$SHUTDOWN_SECONDS"); do record stopping; sleep 1; done
  record stopped
  exit 0
}}
trap stop TERM
mkdir -p /data
record started
while true; do sleep 1 & wait $!; record running; done
"""
# An HTTP probe, as an exec probe would start runc every second.
_READINESS_PROBE = {
    "httpGet": {"path": READY_PATH, "port": 8080},
    "periodSeconds": 1,
    "timeoutSeconds": 5,
    "failureThreshold": 1,
}


def make_running_stateful_set(
    name="db", *, size="512Mi", storage_class="xfs", spec=None, **options
):
    """Return a StatefulSet whose pods write to the claim template `data`.

    `spec` adds or replaces fields of its spec. `options` are those of `_make_writer`.
    """
    template = make_claim_template("data", size, storageClassName=storage_class)
    spec = {"volumeClaimTemplates": [template], **(spec or {})}
    return _make_writer(name, "StatefulSet", spec, {}, **options)


def make_running_deployment(name="web", *, claim_name="data", spec=None, **options):
    """Return a Deployment whose pods write to the PVC `claim_name`, or to an emptyDir for None.

    `spec` adds or replaces fields of its spec. `options` are those of `_make_writer`.
    """
    return _make_writer(name, "Deployment", spec or {}, _make_volumes(claim_name), **options)


def make_running_job(name="migrate", script="true", *, claim_name=None):
    """Return a Job that runs the shell `script` once, with the PVC `claim_name` at /data."""
    pod_spec = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1}
    job = _make_workload(name, "Job", "batch/v1", script, {}, pod_spec | _make_volumes(claim_name))
    job["spec"] = {"template": job["spec"]["template"], "backoffLimit": 0}
    return job


def _make_writer(
    name,
    kind,
    spec,
    pod_spec,
    *,
    replicas=1,
    version="1",
    ready=None,
    shutdown_seconds=0,
    min_ready_seconds=0,
    container=None,
):
    """Return a workload whose pods run `_WRITER_SCRIPT`.

    version: an environment variable; another value causes a rollout.
    ready: None for no readiness probe. Otherwise a pod is ready while `READY_PATH` exists, and
        this is whether it exists at the start. `Node.set_pod_ready` creates and deletes it.
    shutdown_seconds: how long a pod continues to write after SIGTERM.
    container: adds or replaces fields of the container.
    """
    script = _WRITER_SCRIPT
    fields = {
        "env": [
            {"name": "POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}},
            {"name": "SHUTDOWN_SECONDS", "value": str(shutdown_seconds)},
            {"name": "VERSION", "value": str(version)},
        ]
    }
    if ready is not None:
        fields["readinessProbe"] = deepcopy(_READINESS_PROBE)
        script = f"httpd -p 8080 -h /\n{f'touch {READY_PATH}\n' if ready else ''}{script}"
    pod_spec = {"terminationGracePeriodSeconds": shutdown_seconds + 2, **pod_spec}
    workload = _make_workload(name, kind, "apps/v1", script, fields | (container or {}), pod_spec)
    workload["spec"] |= {"replicas": replicas, "minReadySeconds": min_ready_seconds, **spec}
    return workload


def _make_workload(name, kind, api_version, script, container, pod_spec):
    container = {
        "image": IMAGE,
        "imagePullPolicy": "Never",
        "command": ["sh", "-c", script],
        # A BestEffort pod is starved of CPU on a loaded host.
        "resources": {"requests": {"cpu": "50m"}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        **container,
    }
    # The node has no cluster DNS.
    pod_spec = {"dnsPolicy": "Default", "automountServiceAccountToken": False, **pod_spec}
    return make_workload(name, kind, api_version, container=container, **pod_spec)


def _make_volumes(claim_name):
    source = (
        {"persistentVolumeClaim": {"claimName": claim_name}} if claim_name else {"emptyDir": {}}
    )
    return {"volumes": [{"name": "data", **source}]}
