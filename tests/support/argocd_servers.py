"""Runs a cluster and all of Argo CD, inside a network namespace that has only loopback.

The application controller serves its metrics on every address, and no flag changes that.
Tests stay outside the namespace, and reach the API server through a Unix socket.
"""

import base64
import fcntl
import hashlib
import json
import socket
import ssl
import struct
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import override

from tests.support.argocd import start_component, start_repo_server
from tests.support.cluster import TOKENS, start_cluster
from tests.support.objects import make_resource
from tests.support.process import run_in_background, wait_until
from tests.support.tools import require_tool

# The network namespace is private, so fixed ports cannot collide.
CHART_SERVER = "127.0.0.1:8443"
ARGOCD_SERVER = "127.0.0.1:8444"
DESTINATION = "test"
SECRET_TYPE = "argocd.argoproj.io/secret-type"
OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def enable_loopback():
    """Bring up `lo`, which is down in a new network namespace."""
    siocsifflags, iff_up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, siocsifflags, struct.pack("16sH22x", b"lo", iff_up))


class ChartRequestHandler(SimpleHTTPRequestHandler):
    """Serves static files as a chart repository and as a pull-only OCI registry."""

    @override
    def guess_type(self, path):
        return OCI_MANIFEST if "/manifests/" in path else super().guess_type(path)

    @override
    def end_headers(self):
        if "/manifests/" in self.path:
            content = Path(self.translate_path(self.path)).read_bytes()
            self.send_header("Docker-Content-Digest", compute_oci_digest(content))
        super().end_headers()


def compute_oci_digest(content):
    """Return the digest by which a registry addresses `content`."""
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def serve_charts(directory, certificate):
    """Serve `directory` at CHART_SERVER in a thread, over TLS with `certificate`."""
    host, port = CHART_SERVER.split(":")
    server = ThreadingHTTPServer(
        (host, int(port)), partial(ChartRequestHandler, directory=directory)
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def build_settings(cluster):
    """Return the objects that configure Argo CD to deploy to `cluster`."""

    def make_labelled(kind, name, labels=None, **body):
        labels = {"app.kubernetes.io/part-of": "argocd", **(labels or {})}
        return make_resource("v1", kind, name, {"labels": labels}, **body)

    authority = base64.b64encode(cluster.authority.read_bytes()).decode()
    credentials = {"bearerToken": TOKENS["admin"], "tlsClientConfig": {"caData": authority}}
    destination = {"name": DESTINATION, "server": cluster.server, "config": json.dumps(credentials)}
    unrestricted_project = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    registry = {"type": "helm", "name": "oci", "url": f"{CHART_SERVER}/charts", "enableOCI": "true"}
    return [
        make_labelled("ConfigMap", "argocd-cm", data={"cluster.inClusterEnabled": "false"}),
        make_labelled("ConfigMap", "argocd-rbac-cm"),
        make_labelled("Secret", "argocd-secret", stringData={"server.secretkey": "test"}),
        make_labelled("Secret", "cluster", {SECRET_TYPE: "cluster"}, stringData=destination),
        make_labelled("Secret", "registry", {SECRET_TYPE: "repository"}, stringData=registry),
        make_resource("argoproj.io/v1alpha1", "AppProject", "default", spec=unrestricted_project),
    ]


def main(directory, api_socket):
    """Install `directory`/crds.yaml, serve `directory`/charts, then listen on `api_socket`."""
    enable_loopback()
    with ExitStack() as stack:
        start = stack.enter_context
        cluster = start(start_cluster(directory))
        cluster.run_kubectl("create", "-f", directory / "crds.yaml")
        cluster.run_kubectl("create", "namespace", "argocd")
        kinds = "applications,applicationsets,appprojects"
        wait_until(lambda: cluster.run_kubectl("get", kinds, code=None).returncode == 0)
        cluster.create(*build_settings(cluster), namespace="argocd")
        serve_charts(directory / "charts", cluster.authority)
        repo_server = start(start_repo_server(directory, SSL_CERT_FILE=cluster.authority))

        def start_cluster_component(name, *arguments):
            common = (f"--kubeconfig={cluster.kubeconfig}", "-n=argocd", "--repo-server-plaintext")
            env = {"ARGOCD_SYNC_WAVE_DELAY": 0, "ARGOCD_GPG_ENABLED": "false", "TMPDIR": directory}
            env["KUBECONFIG"] = cluster.kubeconfig
            start(
                start_component(f"argocd-{name}", *common, *arguments, directory=directory, **env)
            )

        backends = (f"--repo-server={repo_server.address}", f"--redis={repo_server.redis}")
        host, port = ARGOCD_SERVER.split(":")
        start_cluster_component("application-controller", *backends, "--commit-server=127.0.0.1:1")
        start_cluster_component(
            "applicationset-controller", f"--argocd-repo-server={repo_server.address}"
        )
        start_cluster_component(
            *("server", *backends, "--insecure", "--disable-auth", "--dex-server=127.0.0.1:1"),
            *(f"--address={host}", f"--port={port}", f"--metrics-address={host}"),
        )
        wait_until(lambda: is_listening(host, port))
        proxy = (require_tool("kubectl"), "--kubeconfig", cluster.kubeconfig, "proxy")
        start(
            run_in_background(*proxy, "--unix-socket", api_socket, log=directory / "proxy.log")
        ).wait()


def is_listening(host, port):
    """Return whether `host` accepts TCP connections on `port`."""
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
