"""The prerequisites of a first install: an operator's CRDs, and a load balancer's address."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, override

from postrender.cluster.interface import Cluster, StatusReason, UnavailableError, WriteRequest
from postrender.errors import Error
from postrender.helm.release import Release
from postrender.kubernetes.generated import GeneratedObject
from postrender.kubernetes.kinds import SERVICES, parse_object
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.objects import ObjectRef
from postrender.operations.base import Operation, ReleaseClients, Stage
from postrender.operations.waiting import wait_until_done
from postrender.render.context import API_SERVER_ADDRESS
from postrender.render.plan import RenderPlan
from postrender.yaml_io.fields import Field
lazy from postrender.render.transforms import api_server

# A revision's description. It tells a repeated `install` that the second phase remains.
FIRST_PHASE_DESCRIPTION = "storagegen: phase 1 of 2"


class Readiness(NamedTuple):
    """The prerequisites that are missing at one moment."""

    awaited: dict[str, str]  # a description for each entry of `RenderContext.deferred`
    load_balancer: tuple[str, str] = ("", "")

    @property
    def deferred(self) -> frozenset[str]:
        return frozenset(self.awaited)

    def __str__(self) -> str:
        return " and ".join(sorted(self.awaited.values()))


@dataclass(frozen=True)
class Prerequisites:
    namespace: str  # the release's
    chart: ManifestStream  # before rendering
    deployed: ManifestStream
    custom_resources: list[GeneratedObject]  # their CRDs come from an operator
    api_server: Resource | None  # the Deployment that needs a load balancer's address

    def read_readiness(self, cluster: Cluster) -> Readiness:
        """Return the prerequisites that `cluster` still lacks."""
        awaited = {
            resource.kind: description
            for resource in self.custom_resources
            if (description := self._describe_missing(cluster, resource))
        }
        if not self.api_server:
            return Readiness(awaited)
        name = api_server.API_SERVER_NAME
        namespace = self.api_server.namespace or self.namespace
        live = cluster.get(SERVICES.with_namespace(namespace).with_name(name))
        service = live.root if live else None
        address = api_server.get_load_balancer_address(service) if service else ("", "")
        if chart_service := api_server.find_service(self.chart, self.api_server):
            service = Field(chart_service)
        if service and service["spec"]["type"].as_str() == "LoadBalancer" and not any(address):
            awaited[API_SERVER_ADDRESS] = f"the load balancer of Service {name}"
        return Readiness(awaited, address)

    def reject_regression(self, cluster: Cluster, readiness: Readiness) -> None:
        """Raise an `Error` if a first phase at `readiness` would remove what `cluster` runs."""
        if resource := next(self.deployed.iter_resources(readiness.deferred), None):
            raise Error(
                f"the release has {resource}, but the cluster no longer has its CRD; repair the "
                "operator first; nothing was changed"
            )
        if API_SERVER_ADDRESS not in readiness.deferred or not self.api_server:
            return
        # The live object, because a failed revision may have set the address too.
        namespace = self.api_server.namespace or self.namespace
        ref: ObjectRef = ObjectRef("apps/v1", "Deployment", namespace, self.api_server.name)
        chart_arguments = api_server.get_address_arguments(Field(self.api_server))
        live = cluster.get(ref)
        if live and api_server.get_address_arguments(live.root) != chart_arguments:
            raise Error(
                f"Service {api_server.API_SERVER_NAME} has no load balancer address, so {ref} "
                "would lose the one that it has; wait for the address, or set apiServer.address; "
                "nothing was changed"
            )

    def _describe_missing(self, cluster: Cluster, resource: GeneratedObject) -> str:
        if resource.kind not in cluster.get_api_resources(resource.api_version):
            return f"the CRD of {resource.kind}"
        if any(self.deployed.iter_resources({resource.kind})):
            return ""  # after the first install, the checks report an unavailable webhook
        desired = parse_object(resource.data)
        result = cluster.write(WriteRequest("create", desired.ref, desired.data), dry_run=True)
        is_unavailable = result.reason is StatusReason.WEBHOOK_UNAVAILABLE
        return f"the webhook of {resource.kind}" if is_unavailable else ""


@dataclass(frozen=True)
class WaitForPrerequisites(Operation):
    prerequisites: Prerequisites
    planned_readiness: Readiness

    stage = Stage.HELM  # it runs between two runs of Helm

    @override
    def __str__(self) -> str:
        return f"wait for {self.planned_readiness}"

    @override
    def execute(self, clients: ReleaseClients) -> None:
        readiness = self.planned_readiness

        def get_pending() -> str:
            nonlocal readiness
            clients.cluster.reset_discovery()
            with suppress(UnavailableError):  # installing an operator may restart the API server
                readiness = self.prerequisites.read_readiness(clients.cluster)
            return str(readiness)

        wait_until_done(get_pending, clients.timeout, "repeat the command to finish", clients.emit)


def can_have_phases(plan: RenderPlan, release: Release) -> bool:
    """Return whether `plan` gives `release` anything that has a prerequisite."""
    return bool(_list_custom_resources(plan, release)) or plan.configures_api_server


def find_prerequisites(
    plan: RenderPlan, release: Release, chart: ManifestStream, deployed: ManifestStream
) -> Prerequisites:
    """Return what `plan` needs in order to render `chart` for `release`, which runs `deployed`."""
    deployment = (
        _find_api_server_without_address(chart) if plan.needs_load_balancer_address else None
    )
    custom_resources = _list_custom_resources(plan, release)
    return Prerequisites(release.namespace, chart, deployed, custom_resources, deployment)


def _list_custom_resources(plan: RenderPlan, release: Release) -> list[GeneratedObject]:
    resources = [resource for resource in plan.objects if resource.awaits_operator]
    return resources if resources and plan.is_generating_for(release.name) else []


def _find_api_server_without_address(chart: ManifestStream) -> Resource | None:
    for deployment in api_server.find_deployments(chart):
        service = api_server.find_service(chart, deployment)
        has_address = service and any(api_server.get_load_balancer_address(Field(service)))
        if not (deployment.is_exempt or has_address):
            return deployment
    return None
