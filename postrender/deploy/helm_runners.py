"""Turns the `RunHelm` operations of a plan into Helm processes."""

import subprocess
from dataclasses import dataclass, field

from postrender.deploy.phases import Prerequisites, Readiness
from postrender.deploy.release_state import ReleaseState
from postrender.deploy.request import DeployRequest
from postrender.helm.client import HelmClient, OutputTarget
from postrender.helm.process import HelmProcess
from postrender.operations.helm_runner import HelmInvocation, Phase
from postrender.render.pipeline import render_source


@dataclass(frozen=True)
class StoredRevisionRunner:
    """Runs the commands that render no chart, and so take no post-renderer."""

    helm: HelmClient

    def run(self, invocation: HelmInvocation) -> None:
        """Run `invocation` to its end."""
        self.helm.run(invocation.command, None, _get_stdout(invocation))

    def validate(self, invocation: HelmInvocation) -> None:
        """Run `invocation` as a dry run."""
        self.helm.run_dry_run(invocation.command, None)


@dataclass
class ChartRunner:
    """Runs an install or an upgrade, with this process as its post-renderer."""

    request: DeployRequest
    state: ReleaseState
    prerequisites: Prerequisites
    planned_readiness: Readiness
    checked_output: list[bytes]
    suspended_helm: HelmProcess | None  # waits for `checked_output`
    _first_source: bytes = field(default=b"", init=False)

    def run(self, invocation: HelmInvocation) -> None:
        """Run `invocation` to its end."""
        if self.suspended_helm:
            with self.suspended_helm as process:
                process.send_manifest(self.checked_output)
                process.wait()
            return
        is_second = invocation.phase is Phase.SECOND
        render = self._render_second_phase if is_second else self._render_as_planned
        self.request.helm.run(invocation.command, render, _get_stdout(invocation))

    def validate(self, invocation: HelmInvocation) -> None:
        """Run `invocation` as a dry run."""
        self.request.helm.run_dry_run(invocation.command, self._render_as_planned)

    def _render_as_planned(self, source: bytes) -> list[bytes]:
        self._first_source = source
        return self._render(source, self.planned_readiness)

    def _render_second_phase(self, _source: bytes) -> list[bytes]:
        """Render the first phase's chart output again.

        A new one would have other random passwords, and lack what only an install renders.
        """
        readiness = self.prerequisites.read_readiness(self.request.clients.cluster)
        return self._render(self._first_source, Readiness({}, readiness.load_balancer))

    def _render(self, source: bytes, readiness: Readiness) -> list[bytes]:
        context = self.state.create_render_context(readiness.deferred, readiness.load_balancer)
        stream = render_source(self.request.render_plan, source, context)
        if self.request.command.is_enabled("--hide-secret") and self.request.helm.is_helm_3:
            # Helm 3 hides the chart's Secrets before we get them, and would print ours.
            stream.drop(lambda resource: resource.kind == "Secret")
        return stream.serialize()


def _get_stdout(invocation: HelmInvocation) -> OutputTarget:
    return subprocess.DEVNULL if invocation.is_quiet else None
