"""Builds the generated objects of a plan for one stream, and injects them."""

from postrender.kubernetes.generated import GeneratedObject, is_managed
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import RenderContext
from postrender.render.default_class import apply_named_default, resolve_default_class
from postrender.render.insertion import insert_objects
from postrender.render.plan import RenderPlan
from postrender.system.diagnostics import Diagnostic
lazy from postrender.kubernetes import snapshot_class

type InjectedObjects = list[tuple[GeneratedObject, Resource]]


def inject_generated(
    plan: RenderPlan, stream: ManifestStream, context: RenderContext
) -> InjectedObjects:
    """Add the objects of `plan` to `stream`, if the release in `context` is to own them.

    Return each generated object with its resource in `stream`.
    """
    context.external += plan.sources
    if not plan.is_generating_for(context.release):
        message = f"the generated objects go to release {plan.owner}, their owner"
        context.add_diagnostic(None, message)
        apply_named_default(plan, stream, context)
        return []
    context.diagnostics += plan.diagnostics
    objects = build_storage_classes(plan, stream, context)
    objects += build_snapshot_classes(plan, stream, context)
    for generated in plan.objects:
        if generated.kind in context.deferred:
            message = f"{generated.kind} is deferred until its operator is installed"
            context.add_diagnostic(None, message)
        else:
            objects.append(generated)
    return insert_objects(objects, stream)


def validate_without_chart(plan: RenderPlan) -> list[Diagnostic]:
    """Return the diagnostics of `plan` that hold for every chart, and raise such errors."""
    default_name = plan.class_options.named_default
    generated_names = {spec.name for spec in plan.classes}
    generated_names |= {operator_class.name for operator_class in plan.operator_classes}
    if default_name and default_name not in generated_names:
        location = plan.class_options.default_key.location
        message = f"{location}: {default_name} isn't generated, so the chart must have it"
        return [*plan.diagnostics, Diagnostic(message, is_warning=True)]
    context = RenderContext(release=plan.owner)
    inject_generated(plan, ManifestStream(b""), context)
    return context.diagnostics


def build_storage_classes(
    plan: RenderPlan, stream: ManifestStream, context: RenderContext
) -> list[GeneratedObject]:
    """Return the StorageClasses of `plan`, with at most one default among them and `stream`."""
    default_name = resolve_default_class(plan, stream, context)
    return [spec.build_object(default=spec.name == default_name) for spec in plan.classes]


def build_snapshot_classes(
    plan: RenderPlan, stream: ManifestStream, context: RenderContext
) -> list[GeneratedObject]:
    """Return the VolumeSnapshotClasses of `plan`. A default in `stream` takes precedence."""
    if not plan.snapshot_classes:
        return []
    # If a driver has two defaults, a VolumeSnapshot that names no class fails.
    drivers_with_default = set()
    for resource in stream.find(snapshot_class.GROUP, snapshot_class.KIND):
        annotation = resource["metadata"]["annotations"][snapshot_class.DEFAULT_ANNOTATION]
        if annotation.as_str() == "true" and not is_managed(resource.labels):
            drivers_with_default.add(resource["driver"].as_str())
            context.add_diagnostic(resource, "stays its driver's default, as the chart sets it")
    return [
        spec.build_object(default=spec.requests_default and spec.driver not in drivers_with_default)
        for spec in plan.snapshot_classes
    ]
