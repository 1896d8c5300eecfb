"""Runs Helm commands, with this process as the post-renderer."""

import json
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import IO, NamedTuple

from postrender.errors import Error
from postrender.helm import relay, stderr_relay
from postrender.helm.command import RENDERER_FLAGS, HelmCommand
from postrender.helm.environment import HelmEnvironment
from postrender.helm.plugin_directory import RELAY_PLUGIN_NAME, add_relay_plugin
from postrender.helm.process import HelmError, HelmProcess, Supervisor, create_relay_sockets
from postrender.helm.reference_render import ReferenceRender
from postrender.helm.version import HelmVersion, query_helm_version
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.system.concurrency import SingleFlightCache
from postrender.system.processes import capture_output, kill_on_parent_exit
from postrender.system.redaction import redact_message, register_names
lazy from postrender.helm.history import Revision
lazy from postrender.helm.user_renderer import UserRenderer

type Renderer = Callable[[bytes], list[bytes]]
type OutputTarget = stderr_relay.OutputTarget


class ChartOutput(NamedTuple):
    """The manifests that a chart renders."""

    source: bytes  # the post-renderer's input
    hooks: bytes  # the hooks that Helm 3 does not pass to a post-renderer


class HelmClient(ExitStack):
    """Starts Helm processes, calling `before_each_run` first. Closing it kills any that remain."""

    def __init__(
        self, helm_environment: HelmEnvironment, before_each_run: Callable[[], None]
    ) -> None:
        super().__init__()
        self.environment = helm_environment.environment
        self.reference_render = ReferenceRender(self._render_without_post_renderer)
        self.supervise_writer: Supervisor = kill_on_parent_exit  # for a Helm that can write
        self._helm = helm_environment
        self._before_each_run = before_each_run
        self._preprocessed_sources: SingleFlightCache[bytes, bytes] = SingleFlightCache()

    @property
    def is_helm_3(self) -> bool:
        return self._helm.is_helm_3

    @cached_property
    def version(self) -> HelmVersion:
        """The full version, which costs a process."""
        return query_helm_version(self._helm.executable)

    def query(self, *arguments: str) -> bytes:
        """Run Helm with `arguments`, and return its stdout."""
        return capture_output(self._helm.executable, *arguments, environment=self.environment)

    def run(
        self,
        command: HelmCommand,
        renderer: Renderer | None,
        stdout: OutputTarget = None,
        stderr: OutputTarget = None,
    ) -> None:
        """Run `command` to completion, post-rendering with `renderer` if there is one.

        `stdout` and `stderr` are as in `subprocess.Popen`. Raise HelmError if Helm fails.
        """
        with self.start(command, stdout, stderr, post_renders=renderer is not None) as process:
            if renderer:
                process.send_manifest(renderer(process.source))
            process.wait()

    def capture(self, command: HelmCommand) -> ChartOutput:
        """Return the chart's output from a dry run of `command`."""
        dry_run = _as_dry_run(command).with_flag("--output", "json")
        with (
            _capture_dry_run_stderr() as stderr,
            tempfile.TemporaryFile() as stdout,
            self.start(dry_run, stdout, stderr) as process,
        ):
            source = process.source
            if not self.is_helm_3:
                return ChartOutput(source, b"")
            process.send_manifest([])  # with no objects to validate, Helm finishes quickly
            process.wait()
            return ChartOutput(source, _read_revision(stdout).hooks)

    def run_dry_run(self, command: HelmCommand, renderer: Renderer | None) -> None:
        """Run `command` as a server-side dry run with `renderer`, and raise Error if it fails."""
        with _capture_dry_run_stderr() as stderr:
            self.run(_as_dry_run(command), renderer, subprocess.DEVNULL, stderr)

    def start(
        self,
        command: HelmCommand,
        stdout: OutputTarget = None,
        stderr: OutputTarget = None,
        *,
        post_renders: bool = True,
    ) -> HelmProcess:
        """Start `command`, with `stdout` and `stderr` as in `subprocess.Popen`.

        With `post_renders`, Helm blocks after rendering until `HelmProcess.send_manifest`.
        """
        preprocess = self._create_preprocessor(command)
        register_names(lambda: [command.release_name, self.environment.get("HELM_NAMESPACE", "")])
        self._before_each_run()
        local_socket, relay_socket = create_relay_sockets()
        environment, relay_flags = (
            self._configure_relay(relay_socket) if post_renders else (self.environment, [])
        )
        arguments = command.remove_flags(*RENDERER_FLAGS).to_argv()
        with relay_socket:
            argv = [self._helm.executable, command.verb, *relay_flags, *arguments]
            process = stderr_relay.start_process(argv, environment, stdout, stderr)
        self.callback(process.kill)
        can_write = command.verb != "template" and not command.is_enabled("--dry-run")
        supervise = self.supervise_writer if can_write else kill_on_parent_exit
        return HelmProcess(command.verb, process, local_socket, preprocess, supervise)

    def _create_preprocessor(self, command: HelmCommand) -> Callable[[bytes], bytes]:
        """Return a cached function that restores block scalars and runs the user's renderer."""
        user_renderer = self._find_user_renderer(command)

        def transform_source(source: bytes) -> bytes:
            if not self.is_helm_3:
                source = self.reference_render.restore_scalars(source, command)
            _register_source(source)
            return _register_source(user_renderer(source)) if user_renderer else source

        return lambda source: self._preprocessed_sources.get_or_compute(
            source, lambda: transform_source(source)
        )

    def _find_user_renderer(self, command: HelmCommand) -> UserRenderer | None:
        if not (name := command.get_value("--post-renderer")):
            return None
        plugin_path = "" if self.is_helm_3 else self._helm["HELM_PLUGINS"]
        arguments = command.get_values("--post-renderer-args")
        return UserRenderer(name, arguments, self.environment, plugin_path)

    def _render_without_post_renderer(self, command: HelmCommand) -> ManifestStream:
        """Return the chart's objects and hooks, or an empty stream if Helm fails.

        Helm fails on a chart that is valid only after post-rendering.
        """
        if command.verb != "template":
            command = (
                _as_dry_run(command)
                .remove_flags("--dependency-update")
                .with_flag("--output", "json")
                .with_flag("--disable-openapi-validation")
                .with_flag("--take-ownership")
            )
        with tempfile.TemporaryFile() as stdout, suppress(HelmError):
            self.run(command.remove_flags(*RENDERER_FLAGS), None, stdout, subprocess.DEVNULL)
            if command.verb == "template":
                stdout.seek(0)
                return ManifestStream(stdout.read())
            revision = _read_revision(stdout)
            return ManifestStream(revision.manifest + revision.hooks)
        return ManifestStream(b"")

    @cached_property
    def _plugin_path(self) -> str:
        return self.enter_context(add_relay_plugin(self._helm["HELM_PLUGINS"]))

    def _configure_relay(self, relay_socket: socket.socket) -> tuple[Mapping[str, str], list[str]]:
        """Return the environment and flags with which Helm runs the relay on `relay_socket`."""
        if self.is_helm_3:
            environment, post_renderer = self.environment, "env"
        else:
            environment = {**self.environment, "HELM_PLUGINS": self._plugin_path}
            post_renderer = RELAY_PLUGIN_NAME
        relay_socket.set_inheritable(True)
        relay_argv = (sys.executable, "-I", "-S", relay.__file__, str(relay_socket.fileno()))
        flags = (f"--post-renderer-args={argument}" for argument in relay_argv)
        return environment, [f"--post-renderer={post_renderer}", *flags]


def _register_source(source: bytes) -> bytes:
    """Register the manifest `source` for redaction, and return it."""
    register_manifest(lambda: ManifestStream(source))
    return source


def _read_revision(stdout: IO[bytes]) -> Revision:
    """Parse the `stdout` of a Helm that ran with `--output json`."""
    stdout.seek(0)
    last_line = stdout.readlines()[-1]  # --dependency-update prints its progress first
    return Revision.from_record(json.loads(last_line))


def _as_dry_run(command: HelmCommand) -> HelmCommand:
    return command.remove_flags("--hide-secret").with_flag("--dry-run", "server")


@contextmanager
def _capture_dry_run_stderr() -> Iterator[IO[bytes]]:
    """Yield a file for Helm's stderr, and convert a HelmError to an Error that contains its text.

    A concurrent dry run whose result is never requested thus prints nothing.
    """
    with tempfile.TemporaryFile() as stderr:
        try:
            yield stderr
        except HelmError:
            stderr.seek(0)
            message = redact_message(stderr.read().decode(errors="replace")).rstrip()
            raise Error(f"Helm's dry run failed:\n{message}") from None
