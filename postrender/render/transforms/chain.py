"""The transforms that a config enables, in order."""

from postrender.config.model import Config
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import RenderContext
from postrender.render.transforms.base import Transform
from postrender.render.transforms.config_hash import ConfigHashTransform
lazy from postrender.render.transforms.api_server import ApiServerTransform
lazy from postrender.render.transforms.placement import PlacementTransform
lazy from postrender.render.transforms.volume_claims import VolumeClaimsTransform


class TransformChain:
    """Builds and applies the transforms. A module is imported only if the config enables it."""

    def __init__(self, config: Config) -> None:
        self._transforms: list[Transform] = []
        self.placement = None
        if config.placement_rules:
            self.placement = PlacementTransform(config.placement_rules, config.workloads)
            self._transforms.append(self.placement)
        if config.volume_claim_rules or config.etcd:
            self._transforms.append(VolumeClaimsTransform(config))
        if config.api_server:
            self._transforms.append(ApiServerTransform(config.api_server))
        # Last, because it compares the finished pod templates with the deployed ones.
        self.config_hash = ConfigHashTransform(config.config_hash, config.workloads)
        self._transforms.append(self.config_hash)

    def apply(self, stream: ManifestStream, context: RenderContext) -> None:
        """Prepare every transform for `stream`, then apply each in order."""
        edits = [transform.prepare(stream, context) for transform in self._transforms]
        for edit in edits:
            edit()
