"""A running Helm, and the socket over which this process acts as its post-renderer."""

import fcntl
import select
import signal
import socket
import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property

from postrender.errors import Error
from postrender.helm import relay
from postrender.system import limits

type Supervisor = Callable[[subprocess.Popen[bytes]], AbstractContextManager[None]]

_MIN_RELAY_DESCRIPTOR = 200  # macOS's default limit is 256
_POLL_INTERVAL_SECONDS = 0.1
_EMPTY_MANIFEST = [b"# nothing\n"]  # Helm 4 rejects empty output from a post-renderer


class HelmError(Error):
    """Helm exited with an error, and has written the reason to its own stderr."""


class HelmProcess(ExitStack):
    """A running Helm, which applies none of the chart's objects before `send_manifest`.

    `channel` is connected to the relay, and `preprocess` transforms the stream that arrives on it.
    `supervise` watches `process` for as long as this object is open. Closing it kills `process`.
    """

    def __init__(
        self,
        verb: str,
        process: subprocess.Popen[bytes],
        channel: socket.socket,
        preprocess: Callable[[bytes], bytes],
        supervise: Supervisor,
    ) -> None:
        super().__init__()
        self._preprocess = preprocess
        self._verb = verb
        self._process = self.enter_context(process)
        self._channel = self.enter_context(channel)
        self.callback(process.kill)
        self.enter_context(supervise(process))

    @cached_property
    def source(self) -> bytes:
        """The chart's preprocessed output. The first access blocks until Helm has rendered it."""
        with self._channel.makefile("rb") as reader:
            if not (self._wait_until_readable() and reader.read(1) == relay.START_MARKER):
                self.wait()
                raise Error("Helm exited without calling its post-renderer")
            source = reader.read(limits.MAX_STREAM_BYTES + 1)
        limits.check_size(limits.MAX_STREAM_BYTES, source, "the chart's output")
        return self._preprocess(source)

    def send_manifest(self, chunks: list[bytes]) -> None:
        """Send `chunks` to Helm as the post-renderer's output, which resumes Helm."""
        with self._channel.makefile("wb") as writer:
            writer.writelines([*(chunks or _EMPTY_MANIFEST), relay.END_MARKER])
        self._channel.shutdown(socket.SHUT_WR)

    def wait(self) -> None:
        """Wait until Helm exits, and raise HelmError if it failed."""
        try:
            self._process.wait()
        except KeyboardInterrupt:
            # After SIGTERM, Helm records the revision as failed. SIGKILL would leave it pending.
            self._process.terminate()
            if self._process.wait():
                raise
        exit_code = self._process.returncode
        is_stdout_closed = exit_code == -signal.SIGPIPE and self._verb == "template"
        if exit_code and not is_stdout_closed:
            raise HelmError(f"helm {self._verb} failed")

    def _wait_until_readable(self) -> bool:
        """Wait for data or EOF on the channel. Return False if Helm exits first."""
        # A credential helper that outlives Helm keeps the socket open, so EOF may never arrive.
        while not select.select([self._channel], [], [], _POLL_INTERVAL_SECONDS)[0]:
            if self._process.poll() is not None:
                return False
        return True


def create_relay_sockets() -> tuple[socket.socket, socket.socket]:
    """Return a connected pair of sockets: this process's, and the relay's.

    When Go starts a program, it may overwrite the descriptor just above those that it passes on.
    The relay's descriptor is therefore far above any that Helm uses.
    """
    local_socket, relay_socket = socket.socketpair()
    with relay_socket:
        descriptor = fcntl.fcntl(relay_socket, fcntl.F_DUPFD_CLOEXEC, _MIN_RELAY_DESCRIPTOR)
    return local_socket, socket.socket(fileno=descriptor)
