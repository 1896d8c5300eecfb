"""The render plan: the objects and transforms of a config, computed before any stream is read."""

from collections.abc import Iterable

from postrender.config.model import Config
from postrender.drivers.class_spec import OperatorClass, StorageClassSpec
from postrender.kubernetes.generated import GeneratedObject
from postrender.kubernetes.sources import ConfigSource
from postrender.render.context import API_SERVER_ADDRESS
from postrender.render.generators import generate_products
from postrender.render.transforms.chain import TransformChain
from postrender.system.diagnostics import Diagnostic
lazy from postrender.config.sections.placement import Placement
lazy from postrender.drivers.validation import validate_class
lazy from postrender.kubernetes.snapshot_class import SnapshotClassSpec
lazy from postrender.render.generators.snapshots import generate_snapshot_classes


class RenderPlan:
    """Built once from a config, and reused for any number of streams."""

    def __init__(self, config: Config) -> None:
        """Run the generators and build the transforms. Raise if `config` is inconsistent."""
        products = list(generate_products(config.providers))
        self.config = config
        self.owner = config.owner.value
        self.class_options = config.providers.storage_classes
        self.recreates_classes = self.class_options.recreate is not False

        self.objects = _filter_by_type(products, GeneratedObject)
        self.sources = _filter_by_type(products, ConfigSource)
        self.diagnostics = _filter_by_type(products, Diagnostic)
        self.operator_classes = _filter_by_type(products, OperatorClass)
        self.classes = self._select_classes(_filter_by_type(products, StorageClassSpec))
        for spec in self.classes:
            self.diagnostics += validate_class(spec)
        self.snapshot_classes = self._generate_snapshot_classes()

        self.transforms = TransformChain(config)
        self.hash_rules = self.transforms.config_hash.rules
        self.workloads = config.workloads

    @property
    def daemon_set_placements(self) -> list[Placement]:
        """The placements of the rules that select DaemonSets by kind."""
        rules = self.config.placement_rules
        return [rule.placement for rule in rules if rule.selector.kind == "DaemonSet"]

    @property
    def configures_api_server(self) -> bool:
        return self.config.api_server is not None

    @property
    def needs_load_balancer_address(self) -> bool:
        """Whether the `apiServer` section takes its address from a Service."""
        return self.config.api_server is not None and not self.config.api_server.address

    @property
    def deferred_kinds(self) -> frozenset[str]:
        """The kinds, and `API_SERVER_ADDRESS`, that cannot exist before a first phase has run."""
        kinds = (generated.kind for generated in self.objects if generated.awaits_operator)
        return frozenset([*kinds, API_SERVER_ADDRESS])

    def is_generating_for(self, release: str) -> bool:
        """Return whether `release` gets the generated objects. An empty `release` is unknown."""
        if self.owner and not release:
            # A wrong guess would make Helm delete the objects, or give them two owning releases.
            raise self.config.owner.make_error(
                f"only release {self.owner} gets the generated objects, and Helm does not pass the "
                "release name to a post-renderer; set --release, or use `helm storagegen upgrade`"
            )
        return self.owner in ("", release)

    def _select_classes(self, candidates: list[StorageClassSpec]) -> list[StorageClassSpec]:
        """Return the `candidates` that are not excluded, by name. Raise for a duplicate name."""
        exclusions = self.class_options.exclusions
        first_by_name: dict[str, StorageClassSpec | OperatorClass] = {
            operator_class.name: operator_class for operator_class in self.operator_classes
        }
        selected = []
        for spec in candidates:
            if any(exclusion.pattern.fullmatch(spec.name) for exclusion in exclusions):
                location = self.class_options.exclude_key.location
                self.diagnostics.append(
                    Diagnostic(f"StorageClass {spec.name} is excluded by {location}")
                )
            elif (first := first_by_name.setdefault(spec.name, spec)) is spec:
                selected.append(spec)
            else:
                raise spec.entry.make_error(
                    f"StorageClass {spec.name} also comes from {first.entry.location}; rename one"
                )
        for exclusion in exclusions:
            if not any(exclusion.pattern.fullmatch(spec.name) for spec in candidates):
                self.diagnostics.append(
                    Diagnostic(f"{exclusion.location}: matches no generated StorageClass")
                )
        return sorted(selected, key=lambda spec: spec.name)

    def _generate_snapshot_classes(self) -> list[SnapshotClassSpec]:
        if not self.class_options.snapshots:
            return []
        products = list(generate_snapshot_classes(self.class_options.snapshots, self.classes))
        self.diagnostics += _filter_by_type(products, Diagnostic)
        return _filter_by_type(products, SnapshotClassSpec)


def _filter_by_type[T](products: Iterable[object], product_type: type[T]) -> list[T]:
    return [product for product in products if isinstance(product, product_type)]
