"""Buffers values files for several Helm runs.

Some can be read only once (`-f -`, `-f <(...)`), and a getter (`-f secrets://...`) may be slow or
prompt for a passphrase.
"""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from typing import IO

from postrender.helm.command import Argument, HelmCommand
from postrender.helm.environment import HelmEnvironment
from postrender.helm.getter_values import fetch_file, is_plugin_url

_STDIN_DESCRIPTOR = 0


class Spool(ExitStack):
    """Owns the buffer files. They are unlinked, so that no secret outlives the process.

    `helm` runs the getter plugins.
    """

    def __init__(self, helm: HelmEnvironment) -> None:
        super().__init__()
        self._helm = helm
        self._files: list[IO[bytes]] = []

    def buffer_inputs(self, command: HelmCommand) -> HelmCommand:
        """Copy the non-seekable inputs of `command`, and return a command that reads the copies."""
        return replace(command, arguments=tuple(map(self._buffer_argument, command.arguments)))

    def rewind_buffers(self) -> None:
        """Seek every buffer to its start. On macOS, opening /dev/fd/N shares the file offset."""
        for file in self._files:
            os.lseek(file.fileno(), 0, os.SEEK_SET)

    def _buffer_argument(self, argument: Argument) -> Argument:
        flag, value = argument
        if flag == "--values" and value:
            return flag, ",".join(self._buffer_file(path, flag) for path in value.split(","))
        if flag == "--set-file" and value:
            assignments = (assignment.partition("=") for assignment in value.split(","))
            return flag, ",".join(
                key + separator + self._buffer_file(path, flag)
                for key, separator, path in assignments
            )
        return argument

    def _buffer_file(self, path: str, flag: str) -> str:
        """Return the path of a copy of `path`, or `path` itself if Helm can read it repeatedly."""
        is_stdin = path.strip() == "-"
        is_special = path.startswith("/dev/") or not (os.path.isfile(path) or os.path.isdir(path))
        if is_stdin or (is_special and os.path.exists(path)):
            with open(_STDIN_DESCRIPTOR if is_stdin else path, "rb", closefd=not is_stdin) as file:
                return self._create_buffer(file.read())
        if is_plugin_url(path):
            content = fetch_file(path, self._helm, is_values_file=flag == "--values")
            return self._create_buffer(content)
        return path

    def _create_buffer(self, content: bytes) -> str:
        file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        file.write(content)
        file.flush()
        os.set_inheritable(file.fileno(), True)
        self._files.append(file)
        return f"/dev/fd/{file.fileno()}"
