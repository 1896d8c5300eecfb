"""Applications under the real controller, driven from outside its network namespace."""

import json
import os
import shlex
import shutil
import socket
import sys
import tempfile
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.support.argocd_servers import (
    ARGOCD_SERVER,
    DESTINATION,
    OCI_MANIFEST,
    compute_oci_digest,
)
from tests.support.cluster import Cluster
from tests.support.objects import make_resource
from tests.support.process import (
    commit_all,
    run_command,
    run_in_background,
    wait_until,
    write_files,
)
from tests.support.tools import PROGRAMS, ROOT, read_real_stream, require_tool

# When the first process of the PID namespace exits, the kernel kills all the others.
_UNSHARE_COMMAND = (
    "unshare",
    "--user",
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
)
_TOOL_PREFIXES = ("etcd", "kube-", "openssl", "kubectl", "argocd", "redis", "helm3")
_REFRESH_ANNOTATION = "argocd.argoproj.io/refresh"


class IsolatedCluster(Cluster):
    """The cluster that argocd_servers.py runs, with Argo CD installed."""

    def __init__(self, directory, pid, api_socket):
        self.directory = directory
        self._pid, self._api_socket = pid, api_socket

    def send_request(self, method, url, body=None, headers=None):
        connection = HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(str(self._api_socket))
            connection.request(method, url, body, headers or {})
            with connection.getresponse() as response:
                return response.status, response.getheader("Content-Type", ""), response.read()

    def run_kubectl(self, *arguments, **options):
        return self.run_shell(shlex.join(["kubectl", *arguments]), **options)

    def call_argo_api(self, method, path, body=None):
        """Send `method` with `body` to `path` in Argo CD's API group, and return the response."""
        content_type = f"application/{'merge-patch+json' if method == 'PATCH' else 'json'}"
        url = f"/apis/argoproj.io/v1alpha1/namespaces/argocd/{path}"
        code, _, text = self.send_request(
            method, url, body and json.dumps(body), {"Content-Type": content_type}
        )
        assert code < 300, text
        return json.loads(text)

    def get_storage_class(self, name):
        """Return the StorageClass `name`, or None."""
        return self.call_api("GET", "storageclasses", name)

    def run_shell(self, script, **options):
        """Run `script` in the namespace, with `kubectl` and `argocd` configured for its servers."""
        programs = [require_tool(name).parent for name in ("kubectl", "argocd", "openssl")]
        env = {
            "PATH": os.pathsep.join(map(str, [*programs, os.environ["PATH"]])),
            "HOME": self.directory,
            "KUBECONFIG": self.directory / "kubeconfig",
            "ARGOCD_OPTS": f"--server {ARGOCD_SERVER} --plaintext",
        }
        enter = ("nsenter", f"--target={self._pid}", "--user", "--net", "--preserve-credentials")
        return run_command(*enter, "sh", "-ec", script, env=env, **options)

    def publish(self, chart):
        """Add `chart` to the chart repository, and to the OCI registry under charts/."""
        served_directory, helm = self.directory / "charts", require_tool("helm3")
        archive = Path(
            run_command(helm, "package", chart, "-d", served_directory)
            .stdout.split(": ")[1]
            .strip()
        )
        run_command(helm, "repo", "index", served_directory)
        name, version = archive.stem.rsplit("-", 1)

        def store_content(subdirectory, media_type, content):
            digest = compute_oci_digest(content)
            write_files(
                served_directory / "v2/charts" / name, {f"{subdirectory}/{digest}": content}
            )
            return {"mediaType": media_type, "digest": digest, "size": len(content)}

        chart_metadata = json.dumps({"name": name, "version": version}).encode()
        media_prefix = "application/vnd.cncf.helm"
        config = store_content("blobs", f"{media_prefix}.config.v1+json", chart_metadata)
        layer = store_content(
            "blobs", f"{media_prefix}.chart.content.v1.tar+gzip", archive.read_bytes()
        )
        manifest = {"schemaVersion": 2, "mediaType": OCI_MANIFEST}
        content = json.dumps(manifest | {"config": config, "layers": [layer]}).encode()
        store_content("manifests", OCI_MANIFEST, content)
        write_files(served_directory / "v2/charts" / name, {f"manifests/{version}": content})


class App:
    """An Application that deploys to the namespace `name`, and has its own git repository."""

    def __init__(self, argocd, name):
        self.argocd, self.name = argocd, name
        self.repository = argocd.directory / "repositories" / name

    def create(self, source=None, metadata=None, **spec):
        """Create it with `metadata` and `spec`. A `source` without `repoURL` uses the git one."""
        git = {"repoURL": f"file://{self.repository}", "path": ".", "targetRevision": "main"}
        source = source or {}
        spec |= {
            "project": "default",
            "source": source if "repoURL" in source else git | source,
            "destination": {"name": DESTINATION, "namespace": self.name},
        }
        self.argocd.call_api("POST", "namespaces", body={"metadata": {"name": self.name}})
        application = make_resource(
            "argoproj.io/v1alpha1", "Application", self.name, metadata, spec=spec
        )
        self.argocd.call_argo_api("POST", "applications", application)
        return self

    def commit(self, files):
        """Commit `files`, a mapping of paths to contents, to the git repository."""
        commit_all(write_files(self.repository, files))
        return self

    def read(self):
        """Return the live Application."""
        return self.argocd.call_argo_api("GET", f"applications/{self.name}")

    def patch(self, changes):
        """Apply the merge patch `changes` to the Application."""
        self.argocd.call_argo_api("PATCH", f"applications/{self.name}", changes)

    def get(self, plural, name):
        """Return the object `plural`/`name` in the destination namespace, or None."""
        return self.argocd.call_api("GET", plural, name, self.name)

    def refresh(self, kind="normal"):
        """Run a refresh of `kind`, and return the sync status: Synced, OutOfSync or Unknown."""
        self.patch({"metadata": {"annotations": {_REFRESH_ANNOTATION: kind}}})
        wait_until(
            lambda: _REFRESH_ANNOTATION not in self.read()["metadata"].get("annotations", {})
        )
        return self.read()["status"]["sync"]["status"]

    def wait_for_status(self, status):
        """Refresh until the sync status is `status`. The controller's cache lags the cluster."""
        return wait_until(lambda: self.refresh() == status, seconds=20)

    def get_error_message(self):
        """Assert that the sync status is Unknown, and return the conditions' messages."""
        assert self.refresh() == "Unknown"
        return " ".join(condition["message"] for condition in self.read()["status"]["conditions"])

    def sync(self, expected="Succeeded"):
        """Run a sync that must end in the phase `expected`, and return its message."""
        self.start_sync()
        return self.finish_sync(expected)

    def start_sync(self, retry=None):
        """Request a pruning sync of the newest commit, with the retry strategy `retry`."""
        self.refresh()
        application = self.read()
        sync = {
            "revision": application["status"]["sync"].get("revision"),
            "syncOptions": application["spec"].get("syncPolicy", {}).get("syncOptions"),
            "prune": True,
        }
        self.patch({"operation": {"sync": sync, "retry": retry}})

    def finish_sync(self, expected="Succeeded"):
        """Wait for the sync, which must end in the phase `expected`, and return its message."""
        wait_until(lambda: "operation" not in self.read())
        state = self.read()["status"]["operationState"]
        assert state["phase"] == expected, state["message"]
        return state["message"]


@contextmanager
def start_argocd(directory):
    """Start a cluster with Argo CD, whose files are in `directory`. Yield an IsolatedCluster."""
    if not shutil.which("unshare") or run_command(*_UNSHARE_COMMAND, "true", code=None).returncode:
        assert not os.environ.get("CI"), "CI must be able to create a network namespace"
        pytest.skip("a network namespace cannot be created here")
    for name in PROGRAMS:  # there is no network inside
        if name.startswith(_TOOL_PREFIXES):
            require_tool(name)
    documents = read_real_stream("argo-cd").split(b"\n---\n")
    crds = [text for text in documents if b"\nkind: CustomResourceDefinition\n" in text]
    write_files(directory, {"crds.yaml": b"\n---\n".join(crds), "charts/v2/index.html": ""})
    log = directory / "servers.log"
    # Not under pytest's directory: a socket's path is limited to about 100 characters.
    with tempfile.TemporaryDirectory() as sockets:
        api_socket = Path(sockets, "api.sock")
        program = (sys.executable, "-m", "tests.support.argocd_servers", directory, api_socket)
        env = {name: None for name in os.environ if name.lower().endswith("_proxy")}
        env["TMPDIR"] = sockets
        with run_in_background(*_UNSHARE_COMMAND, *program, log=log, cwd=ROOT, env=env) as servers:
            wait_until(lambda: api_socket.exists() or servers.poll() is not None, seconds=180)
            assert servers.poll() is None, log.read_text()
            yield IsolatedCluster(directory, servers.pid, api_socket)
