"""Plans the operations that stop Helm from deleting an object of the release."""

from postrender.helm.apply_strategy import to_api_object
from postrender.helm.history import Revision
from postrender.helm.release import is_kept_on_uninstall
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.objects import ApiObject, ObjectIdentity
from postrender.operations.amend_revision import AmendRevision
from postrender.operations.base import Operation
from postrender.operations.keep_object import KeepObject
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import resolve_ref
from postrender.system.console import format_list


def plan_exemption(context: PreflightContext, objects: list[ApiObject]) -> list[Operation]:
    """Return the operations after which the action in `context` leaves `objects` in place.

    An upgrade or a rollback reads `helm.sh/resource-policy` from the live object. An uninstall
    reads only the stored manifest, and ignores that annotation on the items of a List.
    """
    base = context.revisions.base
    if not (context.action.is_uninstall and base):
        return [KeepObject.from_live(live) for live in objects]
    manifest = _omit_objects(context, base, {live.ref.identity for live in objects})
    purpose = f"so that Helm leaves {format_list(list(map(str, objects)))}"
    return [AmendRevision(purpose, base.number, base.manifest.decode(), manifest)]


def _omit_objects(
    context: PreflightContext, revision: Revision, omitted: set[ObjectIdentity]
) -> str:
    def is_omitted(resource: Resource) -> bool:
        ref = resolve_ref(resource, context.reader, context.release)
        return bool(ref and ref.identity in omitted) and not is_kept_on_uninstall(resource)

    stream = revision.copy_stream()
    resources = list(stream.iter_resources())
    dropped = {resource.document for resource in resources if is_omitted(resource)}
    other_list_items = [
        each for each in resources if each.document in dropped and not is_omitted(each)
    ]
    stream.drop(lambda resource: resource.document in dropped)
    stream.insert([to_api_object(each, each.namespace).data for each in other_list_items])
    return b"".join(stream.serialize()).decode()
