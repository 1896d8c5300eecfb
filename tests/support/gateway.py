"""An HTTP proxy for the test API server, with which a test delays, fails or counts requests."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple, override


class Request(NamedTuple):
    method: str
    url: str
    body: bytes

    @property
    def is_write(self):
        """Whether the request mutates the cluster."""
        is_dry_run = "dryRun" in self.url or b'"dryRun"' in self.body
        return self.method != "GET" and not is_dry_run and "accessreviews" not in self.url


def make_status_response(code, message="injected by the test"):
    """Return a response that is a Kubernetes Status with `code` and `message`."""
    body = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code}
    return code, "application/json", json.dumps(body | {"message": message}).encode()


class Gateway(ThreadingHTTPServer):
    """Responds to each request with `rule(request, forward)`.

    `forward()` sends the request to `cluster` and returns the response. `env` holds the variables
    that point a client at the proxy.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.cluster = cluster
        self.reset()
        kubeconfig = cluster.write_kubeconfig("gateway", {}, f"http://127.0.0.1:{self.server_port}")
        self.env = {"KUBECONFIG": kubeconfig}

    def reset(self):
        """Restore the default rule, which forwards every request."""
        self.rule = lambda request, forward: forward()

    @override
    def handle_error(self, request, client_address):
        pass  # Tests kill clients mid-request.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _handle_request(self):
        request = Request(self.command, self.path, self._read_body())
        headers = {
            key: self.headers[key] for key in ("Accept", "Content-Type") if self.headers[key]
        }

        def forward_request():
            method, url, body = request
            return self.server.cluster.send_request(method, url, body or None, headers)

        code, content_type, content = self.server.rule(request, forward_request)
        with suppress(OSError):
            self.send_response(code)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _handle_request

    @override
    def log_message(self, *_):
        pass


@contextmanager
def start_gateway(cluster):
    """Run a `Gateway` for `cluster` in a background thread, and yield it."""
    with Gateway(cluster) as gateway:
        threading.Thread(target=gateway.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield gateway
        finally:
            gateway.shutdown()
