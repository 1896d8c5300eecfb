"""Helm's own part of a plan."""

from dataclasses import dataclass
from typing import override

from postrender.operations.base import Operation, ReleaseClients, Stage
from postrender.operations.helm_runner import HelmInvocation


@dataclass(frozen=True)
class RunHelm(Operation):
    invocation: HelmInvocation
    detail: str = ""  # appended to the description
    needs_dry_run: bool = False

    stage = Stage.HELM

    @override
    def __str__(self) -> str:
        return ", ".join(filter(None, [f"run `helm {self.invocation.command.verb}`", self.detail]))

    @override
    def validate(self, clients: ReleaseClients) -> None:
        if self.needs_dry_run:
            clients.helm.validate(self.invocation)

    @override
    def execute(self, clients: ReleaseClients) -> None:
        clients.helm.run(self.invocation)
