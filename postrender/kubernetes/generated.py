"""An object that storagegen generates."""

from postrender.yaml_io.data import Data, drop_empty_values

MANAGED_LABEL = "storagegen/managed"
KEEP_ANNOTATION = "helm.sh/resource-policy"


class GeneratedObject:
    def __init__(
        self,
        api_version: str,
        kind: str,
        name: str,
        body: dict[str, Data],
        *,
        namespace: str = "",
        labels: dict[str, str] | None = None,
        annotations: dict[str, str] | None = None,
        file: str = "",
        installs_operator: bool = False,
        awaits_operator: bool = False,
    ) -> None:
        """`installs_operator`: it is one of the objects that make an operator be installed.

        `awaits_operator`: its CRD comes from an operator that the same output installs.
        """
        self.api_version = api_version
        self.kind = kind
        self.name = name
        self.namespace = namespace
        self.file = file or f"{kind.lower()}_{name}.yaml"
        self.installs_operator = installs_operator
        self.awaits_operator = awaits_operator
        metadata = {
            "name": name,
            "namespace": namespace,
            "labels": {**(labels or {}), MANAGED_LABEL: "true"},
            # Without it, one upgrade that forgets the renderer would delete the object.
            "annotations": {**(annotations or {}), KEEP_ANNOTATION: "keep"},
        }
        self.data: Data = {
            "apiVersion": api_version,
            "kind": kind,
            "metadata": drop_empty_values(metadata),
            **body,
        }


def is_managed(labels: dict[str, str]) -> bool:
    return labels.get(MANAGED_LABEL) == "true"
