"""What a release already runs, which decides the config hashes of its next rendering."""

from dataclasses import dataclass

from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import ForbiddenError
from postrender.deploy.request import DeployRequest
from postrender.errors import Error
from postrender.helm.history import History, Revision
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.objects import ObjectRef
from postrender.render.context import DeployedManifests, RenderContext
from postrender.render.hashing.baseline import list_objects_to_read
from postrender.system.concurrency import map_concurrently
from postrender.yaml_io.data import Data


@dataclass(frozen=True)
class ReleaseState:
    """Read once, before anything is applied, and shared by every rendering of the run."""

    request: DeployRequest
    deployed: DeployedManifests | None
    live_objects: dict[ObjectRef, Data]

    def create_render_context(
        self, deferred: frozenset[str] = frozenset(), load_balancer: tuple[str, str] = ("", "")
    ) -> RenderContext:
        """Return a context that omits `deferred`, with the API server at `load_balancer`."""
        return RenderContext(
            hash_key=self.request.hash_key,
            release=self.request.release.name,
            namespace=self.request.release.namespace,
            deferred=deferred,
            load_balancer=load_balancer,
            deployed=self.deployed,
            live=self.live_objects,
        )


def read_release_state(
    request: DeployRequest, reader: CachedClusterReader, history: History, base: Revision | None
) -> ReleaseState:
    """Read the manifests in `history`, and through `reader` the objects that their hashes need.

    `base` is a revision that the caller has already read for `request`.
    """
    rules = request.render_plan.hash_rules

    def read_manifest(number: int) -> ManifestStream:
        if base and base.number == number:
            return base.stream
        return (
            request.clients.storage.read_revision(number).stream if number else ManifestStream(b"")
        )

    def read_object(ref: ObjectRef) -> Data:
        located = ref.with_namespace(ref.namespace or request.release.namespace)
        try:
            live = reader.get(located)
        except ForbiddenError as error:
            if ref in rules.external.from_cluster:
                raise Error(
                    f"configHash.external names {ref}, which cannot be read: {error}"
                ) from None
            return None
        return live.data if live else None

    deployed = None
    if history.is_installed:
        failed = read_manifest(history.latest) if history.latest != history.deployed else None
        deployed = DeployedManifests(read_manifest(history.last_successful), failed)
    refs = list_objects_to_read(rules, deployed)
    objects = zip(refs, map_concurrently(read_object, refs), strict=True)
    return ReleaseState(request, deployed, {ref: data for ref, data in objects if data})
