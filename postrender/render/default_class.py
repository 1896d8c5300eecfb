"""Selection of the one default StorageClass among the generated ones and the chart's."""

from postrender.config.sections.base import Located
from postrender.errors import Error, suggest_name
from postrender.kubernetes.manifest.resource import SKIP_ANNOTATION, Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.storage_class import DEFAULT_ANNOTATIONS, GROUP, is_default
from postrender.render.context import RenderContext
from postrender.render.plan import RenderPlan


def resolve_default_class(plan: RenderPlan, stream: ManifestStream, context: RenderContext) -> str:
    """Return the name of the default StorageClass of `plan` and `stream`, or "" if there is none.

    If `storageClasses.default` names one, annotate the chart's classes in `stream` to match.
    """
    options = plan.class_options
    if not plan.classes and not options.is_set:
        return ""
    stream_classes = stream.find(GROUP, "StorageClass")
    exempt_names = {resource.name for resource in stream_classes if resource.is_exempt}
    specs = [spec for spec in plan.classes if spec.name not in exempt_names]
    generated_names = {spec.name for spec in specs}
    chart_classes = [
        resource for resource in stream_classes if resource.name not in generated_names
    ]

    if name := options.named_default:
        known_names = sorted(
            generated_names
            | {resource.name for resource in chart_classes}
            | {operator_class.name for operator_class in plan.operator_classes}
        )
        if name not in known_names:
            raise options.default_key.make_error(
                f"no StorageClass in the output is named {name}; {suggest_name(name, known_names)}"
            )
        for resource in chart_classes:
            _set_default(resource, resource.name == name, options.default_key, context)
        return name

    origins = {resource.name: "the chart" for resource in chart_classes if _is_default(resource)}
    if not options.is_default_disabled:
        origins |= {spec.name: spec.entry.location for spec in specs if spec.requests_default}
    if len(origins) > 1:
        conflict = " and ".join(f"{name} (from {origin})" for name, origin in origins.items())
        raise Error(
            f"{conflict} would each be the default StorageClass; name one in storageClasses.default"
        )
    return next(iter(origins), "")


def apply_named_default(plan: RenderPlan, stream: ManifestStream, context: RenderContext) -> None:
    """Annotate the classes in `stream` for a release that is not the `owner` of `plan`.

    The class that `storageClasses.default` names need not be here: it may be in any release.
    """
    options = plan.class_options
    if name := options.named_default:
        for resource in stream.find(GROUP, "StorageClass"):
            _set_default(resource, resource.name == name, options.default_key, context)


def _is_default(resource: Resource) -> bool:
    return is_default(resource["metadata"]["annotations"].as_dict())


def _set_default(
    resource: Resource, should_be_default: bool, default_key: Located, context: RenderContext
) -> None:
    if _is_default(resource) == should_be_default:
        return
    if resource.is_exempt:
        raise default_key.make_error(
            f"would have to change {resource}, which has {SKIP_ANNOTATION}"
        )
    annotations = resource["metadata"]["annotations"]
    if should_be_default:
        annotations[DEFAULT_ANNOTATIONS[0]].set("true")
    else:
        annotations.update(
            {key: "false" for key in DEFAULT_ANNOTATIONS if annotations[key].as_bool()}
        )
    change = "now" if should_be_default else "no longer"
    context.add_diagnostic(resource, f"{change} the default, by {default_key.location}")
