"""Insertion of generated objects into a stream, which may already contain earlier copies."""

from postrender.kubernetes.generated import GeneratedObject, is_managed
from postrender.kubernetes.manifest.document import GeneratedDocument
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.source_text import FILENAME_ANNOTATION
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.sources import StreamSource


def insert_objects(
    objects: list[GeneratedObject], stream: ManifestStream
) -> list[tuple[GeneratedObject, Resource]]:
    """Add each of `objects` to `stream`, or replace its copies. Pair each with its resource."""
    resources_by_name: dict[tuple[str, str], list[Resource]] = {}
    for resource in stream.iter_resources({generated.kind for generated in objects}):
        resources_by_name.setdefault((resource.kind, resource.name), []).append(resource)
    replaced, new_objects = [], []
    for generated in objects:
        group = generated.api_version.rpartition("/")[0]
        copies = [
            resource
            for resource in resources_by_name.get((generated.kind, generated.name), [])
            if resource.group == group and resource.matches_namespace(generated.namespace)
        ]
        for resource in copies:
            _replace_resource(resource, generated)
            replaced.append((generated, resource))
        if not copies:
            new_objects.append(generated)
    new_resources = stream.insert([generated.data for generated in new_objects])
    return [*replaced, *zip(new_objects, new_resources, strict=True)]


def _replace_resource(resource: Resource, generated: GeneratedObject) -> None:
    """Overwrite a managed `resource` with `generated`. Raise if it is the chart's own."""
    if is_managed(resource.labels):
        if not resource.is_exempt:
            annotation = resource["metadata"]["annotations"][FILENAME_ANNOTATION]
            file_name = annotation.value
            resource.data = generated.data
            annotation.set(file_name)  # Helm 4's `template --show-only` filters by it
    elif not _is_identical_secret(resource, generated):
        message = (
            f"the config generates this {resource.kind} too; turn it off in the chart's values or "
            "in the config"
        )
        if resource.kind == "StorageClass":
            message += ", or list it in storageClasses.exclude"
        raise resource["metadata"]["name"].make_error(message)


def _is_identical_secret(resource: Resource, generated: GeneratedObject) -> bool:
    """The output of `values` makes a chart render this Secret, but cannot set its label."""
    if resource.kind != "Secret":
        return False
    (generated_resource,) = GeneratedDocument(generated.data).resources
    return StreamSource(resource).content == StreamSource(generated_resource).content
