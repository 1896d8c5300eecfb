"""`kubectl proxy` on a private Unix socket, with Helm's cluster and credentials."""

import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property

from postrender.errors import Error
from postrender.system.go_compat import parse_go_bool
from postrender.system.processes import (
    extract_error_message,
    find_program,
    kill_on_parent_exit,
    run_process,
)

_FLAGS_BY_VARIABLE = {
    "HELM_KUBECONTEXT": "--context",
    "HELM_KUBEAPISERVER": "--server",
    "HELM_KUBEASUSER": "--as",
    "HELM_KUBECAFILE": "--certificate-authority",
    "HELM_KUBETLS_SERVER_NAME": "--tls-server-name",
}
_MAX_DIRECTORY_LENGTH = 70  # a Unix socket's path is limited to about 100 characters


class KubectlProxy(ExitStack):
    """A `kubectl proxy` process. It starts in the constructor, concurrently with the caller."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        """Start kubectl with the connection flags that Helm passes to plugins in `environment`."""
        super().__init__()
        self.token = environment.get("HELM_KUBETOKEN", "")
        self._kubectl = [find_program("kubectl"), *_iter_connection_flags(environment)]
        # A user's kubectl preferences could change what a command does.
        self._environment = {**environment, "KUBERC": "off"}
        parent = None if len(tempfile.gettempdir()) < _MAX_DIRECTORY_LENGTH else "/tmp"
        directory = self.enter_context(
            tempfile.TemporaryDirectory(prefix="storagegen-", dir=parent)
        )
        self._socket_path = f"{directory}/api"
        self._stderr = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            [*self._kubectl, "proxy", "--append-server-path", f"--unix-socket={self._socket_path}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=self._environment,
            start_new_session=True,  # it must survive Ctrl-C, for the undo
        )
        self._process = self.enter_context(process)
        self.callback(process.kill)
        self.enter_context(kill_on_parent_exit(process, directory))
        self.closed = threading.Event()
        self.callback(self.closed.set)

    @cached_property
    def socket_path(self) -> str:
        """The path of the socket. Blocks until kubectl prints that it is listening."""
        if not (self._process.stdout and self._process.stdout.readline()):
            self._stderr.seek(0)
            message = extract_error_message(self._stderr.read())
            raise Error(f"kubectl can't reach the cluster: {message}")
        return self._socket_path

    def get_default_namespace(self) -> str:
        """Return the namespace of the current kubeconfig context."""
        command = [*self._kubectl, "config", "view", "--minify", "--output=jsonpath={..namespace}"]
        result = run_process(*command, environment=self._environment)
        return result.stdout.decode() or "default"


def _iter_connection_flags(environment: Mapping[str, str]) -> Iterator[str]:
    for variable, flag in _FLAGS_BY_VARIABLE.items():
        if value := environment.get(variable):
            yield f"{flag}={value}"
    for group in filter(None, environment.get("HELM_KUBEASGROUPS", "").split(",")):
        yield f"--as-group={group}"
    if parse_go_bool(environment.get("HELM_KUBEINSECURE_SKIP_TLS_VERIFY", "")):
        yield "--insecure-skip-tls-verify"
    if environment.get("HELM_KUBETOKEN"):
        # A placeholder: each request carries the token, so it is in no file or command line.
        yield "--token=in-each-request"
