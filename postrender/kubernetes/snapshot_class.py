"""The specification of a generated VolumeSnapshotClass."""

from postrender.kubernetes.generated import GeneratedObject
from postrender.yaml_io.data import QuotedString, drop_empty_values

GROUP = "snapshot.storage.k8s.io"
KIND = "VolumeSnapshotClass"
DEFAULT_ANNOTATION = "snapshot.storage.kubernetes.io/is-default-class"


class SnapshotClassSpec:
    def __init__(
        self,
        driver: str,
        parameters: dict[str, str],
        deletion_policy: str,
        *,
        requests_default: bool,
    ) -> None:
        # There is one class per driver, and no platform names its own class after the driver.
        self.name = self.driver = driver
        self.parameters: dict[str, str] = drop_empty_values(parameters)
        self.deletion_policy = deletion_policy
        self.requests_default = requests_default

    def build_object(self, *, default: bool) -> GeneratedObject:
        """Build the VolumeSnapshotClass. With `default`, annotate it as its driver's default."""
        body = {
            "driver": self.driver,
            "deletionPolicy": self.deletion_policy,
            "parameters": {
                key: QuotedString(value) for key, value in sorted(self.parameters.items())
            },
        }
        annotations = {DEFAULT_ANNOTATION: "true"} if default else {}
        return GeneratedObject(
            f"{GROUP}/v1", KIND, self.name, drop_empty_values(body), annotations=annotations
        )
