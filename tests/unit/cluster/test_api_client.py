"""The retries of `ApiClient`, against a scripted server on a Unix socket."""

import json
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer
from types import SimpleNamespace

import pytest

from postrender.cluster.api_client import ApiClient
from postrender.cluster.interface import (
    ServiceUnavailableError,
    StatusReason,
    UnavailableError,
    WriteRequest,
)
from postrender.errors import Error
from postrender.kubernetes.kinds import PODS

POD = PODS.with_namespace("apps").with_name("db-0")
DISCOVERY = {"resources": [{"kind": "Pod", "name": "pods", "namespaced": True, "verbs": []}]}


class ScriptedHandler(BaseHTTPRequestHandler):
    def send_next_response(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.paths.append(self.path)
        code, body = self.server.responses.pop(0)
        self.send_response_only(code)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_DELETE = send_next_response


@pytest.fixture
def server():
    """A server that sends its `responses` in order. Its `client` retries without a delay."""
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as directory,
        ThreadingUnixStreamServer(f"{directory}/api", ScriptedHandler) as server,
    ):
        closed = SimpleNamespace(wait=lambda delay: False)
        proxy = SimpleNamespace(socket_path=server.server_address, token="", closed=closed)
        server.client, server.paths = ApiClient(proxy), []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("code", "error_type", "attempt_count"),
    [(429, UnavailableError, 13), (503, ServiceUnavailableError, 5)],
)
def test_discovery_limits_only_the_retries_of_a_503(server, code, error_type, attempt_count):
    server.responses = [(code, {})] * 20
    with pytest.raises(UnavailableError) as raised:
        server.client.get_api_resources("v1")
    assert (raised.type, len(server.paths)) == (error_type, attempt_count)


def test_before_attempt_can_prevent_a_retry(server):
    def fail_third_attempt():
        if len(server.paths) == 3:
            raise Error("lock lost")

    server.responses = [(200, DISCOVERY), (429, {}), (503, {}), (200, {})]
    with pytest.raises(Error, match="lock lost"):
        server.client.write(WriteRequest("delete", POD, {}), before_attempt=fail_third_attempt)
    assert server.responses == [(200, {})]


def test_refused_eviction_is_not_retried(server):
    cause = {"reason": "DisruptionBudget", "message": "The disruption budget db needs 2"}
    server.responses = [(200, DISCOVERY), (503, {}), (429, {"details": {"causes": [cause]}})]
    result = server.client.write(WriteRequest("evict", POD, {}))
    assert (result.reason, result.message) == (StatusReason.DISRUPTION_BUDGET, cause["message"])
    assert server.paths[-1].startswith("/api/v1/namespaces/apps/pods/db-0/eviction")
