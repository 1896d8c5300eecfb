"""HTTP over the proxy's Unix socket, with retries while the API server is unavailable."""

import json
import socket
from collections.abc import Callable, Collection
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from queue import Empty, SimpleQueue
from typing import NamedTuple, override

from postrender.cluster.interface import ServiceUnavailableError, UnavailableError
from postrender.cluster.proxy import KubectlProxy
from postrender.cluster.status import is_transient_failure
from postrender.errors import Error
from postrender.system.redaction import truncate_text
from postrender.yaml_io.data import Data

_RESPONSE_TIMEOUT_SECONDS = 70  # the API server's own request timeout is 60
_RETRY_DELAYS_SECONDS = (0.1, 0.2, 0.5, 1, 1, 2, 2, 4, 4, 5, 5, 5)  # about 30 in total
MAX_RETRIES = len(_RETRY_DELAYS_SECONDS)
_MAX_PLAIN_TEXT_LENGTH = 300


class Response(NamedTuple):
    """An HTTP status code and a JSON body. A plain-text body becomes `{"message": text}`."""

    code: int
    data: Data

    @property
    def ok(self) -> bool:
        return self.code < HTTPStatus.MULTIPLE_CHOICES

    @property
    def message(self) -> str:
        return str(self.data.get("message", ""))


class _UnixConnection(HTTPConnection):
    def __init__(self, socket_path: str) -> None:
        super().__init__("localhost")
        self._socket_path = socket_path

    @override
    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(_RESPONSE_TIMEOUT_SECONDS)
        self.sock.connect(self._socket_path)


class Transport:
    """A thread-safe pool of connections to a `KubectlProxy`."""

    def __init__(self, proxy: KubectlProxy) -> None:
        self._socket_path = proxy.socket_path
        self._headers = {"Authorization": f"Bearer {proxy.token}"} if proxy.token else {}
        self._proxy_closed = proxy.closed
        self._idle_connections: SimpleQueue[_UnixConnection] = SimpleQueue()
        self._has_reached_server = False

    def request(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        body: Data = None,
        *,
        max_service_retries: int = MAX_RETRIES,
        final_codes: Collection[int] = (),
        before_attempt: Callable[[], None] | None = None,
    ) -> Response:
        """Send `method` to `url` with `headers`, and with `body` as JSON.

        Retry a transient failure for about 30 seconds, but a 503 at most `max_service_retries`
        times, and never a status in `final_codes`. Call `before_attempt` before each attempt.
        """
        # The server parses an apply patch as YAML, which has no escapes for surrogate pairs.
        text = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
        content = None if body is None else text.encode()
        delays, service_failure_count = iter(_RETRY_DELAYS_SECONDS), 0
        while True:
            if before_attempt:
                before_attempt()
            try:
                response = self._send_once(method, url, headers, content)
                if response.code not in final_codes:
                    _raise_if_transient(response)
                return response
            except UnavailableError as error:
                service_failure_count += isinstance(error, ServiceUnavailableError)
                delay = next(delays, None)
                if delay is None or service_failure_count > max_service_retries:
                    raise
                # A wrong server address must fail at once, and a background request must not
                # delay the exit.
                if not self._has_reached_server or self._proxy_closed.wait(delay):
                    raise

    def _send_once(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None
    ) -> Response:
        try:
            connection = self._idle_connections.get_nowait()
        except Empty:
            connection = _UnixConnection(self._socket_path)
        try:
            connection.request(method, url, body, self._headers | headers)
            http_response = connection.getresponse()
            content = http_response.read()
        except (OSError, HTTPException) as error:
            connection.close()
            raise UnavailableError(f"the cluster is unreachable: {error}") from None
        self._idle_connections.put(connection)

        if http_response.getheader("Content-Type", "").startswith("application/json"):
            response = Response(http_response.status, json.loads(content))
        else:
            text = truncate_text(content.decode(errors="replace"), _MAX_PLAIN_TEXT_LENGTH)
            response = Response(http_response.status, {"message": text})
            if response.code == HTTPStatus.INTERNAL_SERVER_ERROR:  # from the proxy itself
                raise UnavailableError(f"the cluster is unreachable: {text}")
        self._has_reached_server = True
        if response.code == HTTPStatus.UNAUTHORIZED:
            raise Error("the API server rejects these credentials; log in again")
        return response


def _raise_if_transient(response: Response) -> None:
    if is_transient_failure(response.code, response.message):
        is_service_down = response.code == HTTPStatus.SERVICE_UNAVAILABLE
        error_type = ServiceUnavailableError if is_service_down else UnavailableError
        raise error_type(f"the cluster is unavailable: {response.message or response.code}")
