"""The inputs of a render besides the stream and the config, and the diagnostics that it returns."""

from postrender.kubernetes.generated import GeneratedObject
from postrender.kubernetes.manifest.resource import SKIP_ANNOTATION, Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.sources import ConfigSource, SourceKey
from postrender.system.diagnostics import Diagnostic
from postrender.yaml_io.data import Data
lazy from postrender.kubernetes.objects import ObjectRef

# The member of `RenderContext.deferred` that stands for the `apiServer` transform.
API_SERVER_ADDRESS = "the API server's address"
HELM_3_HOOK_REASON = "it is a hook, and Helm 3 does not pass hooks to a post-renderer"


class DeployedManifests:
    """The manifests of an installed release."""

    def __init__(self, manifest: ManifestStream, failed: ManifestStream | None = None) -> None:
        self.manifest = manifest  # of the last successful revision; empty if there is none
        self.failed = failed  # of the latest revision, if it did not succeed


class RenderContext:
    """The state of one render."""

    def __init__(
        self,
        *,
        hash_key: bytes = b"",
        release: str = "",
        namespace: str = "",
        deferred: frozenset[str] = frozenset(),
        load_balancer: tuple[str, str] = ("", ""),
        nondeterministic_keys: frozenset[SourceKey] = frozenset(),
        deployed: DeployedManifests | None = None,
        live: dict[ObjectRef, Data] | None = None,
        edits_hooks: bool = True,
    ) -> None:
        """Store what the caller knows.

        hash_key: $STORAGEGEN_HASH_KEY, which overrides `configHash.salt`.
        release, namespace: the release's name and namespace, or empty if unknown.
        deferred: the kinds, and `API_SERVER_ADDRESS`, that the first of two phases omits.
        load_balancer: the API server's IP address and host name, read from the cluster.
        nondeterministic_keys: keys that the chart regenerates on each render. They are not hashed.
        deployed: the release's manifests, if it is installed.
        live: the existing objects among `list_objects_to_read`, or None without a cluster.
        edits_hooks: false if Helm 3 will deploy the chart.
        """
        self.hash_key = hash_key
        self.release = release
        self.namespace = namespace
        self.deferred = deferred
        self.load_balancer = load_balancer
        self.nondeterministic_keys = nondeterministic_keys
        self.deployed = deployed
        self.live = live
        self.edits_hooks = edits_hooks
        self.external: list[ConfigSource] = []  # hashable content from the generators
        self.generated: list[tuple[GeneratedObject, Resource]] = []  # added by the transforms
        self.diagnostics: list[Diagnostic] = []

    def add_diagnostic(
        self, subject: Resource | None, message: str, *, is_warning: bool = False
    ) -> None:
        """Record `message` about the object `subject`, or about the whole render if None."""
        self.diagnostics.append(Diagnostic(message, subject=subject, is_warning=is_warning))

    def can_edit(self, resource: Resource) -> bool:
        """Return whether a transform may edit `resource`. If not, record the reason."""
        if resource.is_exempt:
            self.add_diagnostic(resource, f"not edited: it has the annotation {SKIP_ANNOTATION}")
            return False
        if resource.is_hook and not self.edits_hooks:
            self.add_diagnostic(resource, f"not edited: {HELM_3_HOOK_REASON}", is_warning=True)
            return False
        return True
