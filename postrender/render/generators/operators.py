"""The objects that make the Operator Lifecycle Manager (OLM) install an operator."""

from collections.abc import Iterator

from postrender.kubernetes.generated import GeneratedObject
from postrender.yaml_io.data import Data, drop_empty_values

_OLM_GROUP = "operators.coreos.com"


class Operator:
    """An operator in `namespace`. Its files are named as the OpenShift installer names them."""

    def __init__(self, file_stem: str, namespace: str) -> None:
        self._file_stem = file_stem
        self.namespace = namespace
        self.custom_resources_file = f"99_{file_stem}_custom_resources.yaml"

    def format_file_name(self, suffix: str) -> str:
        """Return the name of the installation file that ends in `suffix`."""
        return f"50_{self._file_stem}_{suffix}.yaml"

    def generate_installation(
        self,
        *,
        group_name: str,
        subscription_name: str,
        catalog: str,
        package: str,
        channel: str,
        watches_all_namespaces: bool = False,
        namespace_labels: dict[str, str] | None = None,
    ) -> Iterator[GeneratedObject]:
        """Yield the Namespace, OperatorGroup and Subscription that install `package`.

        `catalog` is the CatalogSource of `package`. An empty `channel` selects its default channel.
        """
        yield GeneratedObject(
            "v1",
            "Namespace",
            self.namespace,
            {},
            labels=namespace_labels,
            file=self.format_file_name("ns"),
            installs_operator=True,
        )
        yield GeneratedObject(
            f"{_OLM_GROUP}/v1",
            "OperatorGroup",
            group_name,
            {"spec": {} if watches_all_namespaces else {"targetNamespaces": [self.namespace]}},
            namespace=self.namespace,
            file=self.format_file_name("operator_group"),
            installs_operator=True,
        )
        subscription_spec = {
            "source": catalog,
            "sourceNamespace": "openshift-marketplace",
            "name": package,
            "channel": channel,
            "installPlanApproval": "Automatic",
        }
        yield GeneratedObject(
            f"{_OLM_GROUP}/v1alpha1",
            "Subscription",
            subscription_name,
            {"spec": drop_empty_values(subscription_spec)},
            namespace=self.namespace,
            file=self.format_file_name("subscription"),
            installs_operator=True,
        )

    def build_custom_resource(
        self, api_version: str, kind: str, name: str, spec: Data
    ) -> GeneratedObject:
        """Build the object `name` with `spec`, of a `kind` whose CRD this operator installs."""
        return GeneratedObject(
            api_version,
            kind,
            name,
            {"spec": spec},
            namespace=self.namespace,
            file=self.custom_resources_file,
            awaits_operator=True,
        )
