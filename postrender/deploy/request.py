"""A deploy as the user requested it, with the clients that will carry it out."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.helm.client import HelmClient
from postrender.helm.command import HelmCommand
from postrender.helm.release import Release
from postrender.operations.base import ReleaseClients
from postrender.preflight.action import Mode
from postrender.preflight.context import PreflightRequest
from postrender.preflight.volumes.baseline import Baseline
from postrender.render.plan import RenderPlan


@dataclass(frozen=True)
class DeployRequest:
    command: HelmCommand  # Helm's part of the command line
    mode: Mode
    render_plan: RenderPlan
    hash_key: bytes
    allowed: Collection[str]  # the values of --allow
    recreates: frozenset[str]  # the values of --recreate
    helm: HelmClient
    clients: ReleaseClients
    run_id: str
    exit_stack: ExitStack  # closed when the command ends
    keeps_data: bool = False  # --keep-data
    baseline: Baseline | None = None  # in the request that follows a failure

    @property
    def release(self) -> Release:
        return self.clients.release

    @property
    def is_dry_run(self) -> bool:
        return self.command.is_enabled("--dry-run")

    @property
    def rolls_back_on_failure(self) -> bool:
        """Whether we take --atomic over from Helm, which needs the release's name."""
        return self.command.is_atomic and bool(self.release.name)

    def create_preflight_request(self) -> PreflightRequest:
        """Return the input of the checks, with a new cache of the cluster."""
        return PreflightRequest(
            self.command,
            self.mode,
            self.release,
            self.render_plan,
            CachedClusterReader(self.clients.cluster),
            self.helm.is_helm_3,
            self.recreates,
            keeps_data=self.keeps_data or self.baseline is not None,
            baseline=self.baseline,
            load_helm_version=lambda: None if self.helm.is_helm_3 else self.helm.version,
        )
