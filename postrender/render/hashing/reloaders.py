"""Detection of sidecars that watch mounted config and reload it without a restart."""

from collections.abc import Iterable, Iterator

from postrender.config.pattern import Pattern
from postrender.yaml_io.data import FieldPath
from postrender.yaml_io.fields import Field

# Suffixes, because mirrors and distributions add prefixes to image names.
_RELOADER_IMAGE_SUFFIXES = (
    "config-reloader",  # Prometheus, VictoriaMetrics, NATS and the logging operator
    "config-reloader-sidecar",
    "configmap-reload",
    "configmap-reloader",
)


class ReloaderDetector:
    """Recognizes a reloader by a built-in image name or a `configHash.reloaders` pattern."""

    def __init__(self, image_patterns: list[Pattern]) -> None:
        self._image_patterns = image_patterns

    def is_reloader(self, container: Field) -> bool:
        """Return whether the image of `container` is that of a reloader."""
        *path_segments, name_and_tag = container["image"].as_str().partition("@")[0].split("/")
        name = name_and_tag.partition(":")[0]
        if name.endswith(_RELOADER_IMAGE_SUFFIXES):
            return True
        # A pattern may match any number of trailing segments of the image's path.
        paths = (
            "/".join([*path_segments[index:], name]) for index in range(len(path_segments) + 1)
        )
        return any(pattern.fullmatch(path) for path in paths for pattern in self._image_patterns)

    def find_reloaded_mounts(self, pod_spec: Field) -> set[FieldPath]:
        """Return the paths of the mounts in `pod_spec` that see a change without a restart.

        The kubelet never updates a `subPath` mount, and an init container reads its files once.
        """
        init_containers = pod_spec["initContainers"].get_items()
        running_containers = pod_spec["containers"].get_items() + [
            sidecar for sidecar in init_containers if sidecar["restartPolicy"].as_str() == "Always"
        ]
        reloaders = filter(self.is_reloader, running_containers)
        watched_volumes = {mount["name"].as_str() for mount in _iter_whole_volume_mounts(reloaders)}
        if not watched_volumes:
            return set()
        readers = [*running_containers, *filter(self.is_reloader, init_containers)]
        return {
            mount.path
            for mount in _iter_whole_volume_mounts(readers)
            if mount["name"].as_str() in watched_volumes
        }


def _iter_whole_volume_mounts(containers: Iterable[Field]) -> Iterator[Field]:
    for container in containers:
        for mount in container["volumeMounts"].get_items():
            if not (mount["subPath"].as_str() or mount["subPathExpr"].as_str()):
                yield mount
