"""Data outside bound PVCs: what a Namespace or a CRD holds, and an unclaimed PersistentVolume."""

from collections.abc import Iterator

from postrender.cluster.interface import ForbiddenError, ServiceUnavailableError
from postrender.helm.release import is_kept
from postrender.kubernetes.kinds import CRDS, NAMESPACES, PVCS
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.kubernetes.views.pv import PersistentVolume
from postrender.preflight.checks.data_loss.messages import (
    describe_deletion,
    format_allow_hint,
    suggest_for_deletion,
)
from postrender.preflight.context import PreflightContext
from postrender.preflight.dry_run import resolve_ref
from postrender.preflight.findings import Finding, Severity, make_not_checked_finding
from postrender.preflight.volumes.assessment import Assessment
from postrender.preflight.volumes.changes import Deletion, PlannedChanges
from postrender.preflight.volumes.forecast import VolumeForecast
from postrender.system.concurrency import map_concurrently
from postrender.system.console import format_list

# Kubernetes and OpenShift create these in every namespace.
_AUTOMATIC_NAMES = {
    "ConfigMap": ("kube-root-ca.crt", "openshift-service-ca.crt"),
    "ServiceAccount": ("default",),
}
_DERIVED_KINDS = ("Event", "Endpoints", "PodMetrics", "PackageManifest")


def check_contents(
    context: PreflightContext, deletion: Deletion, assessment: Assessment
) -> Iterator[Finding]:
    """Report what `deletion` in `context` loses, other than the PVCs in `assessment`."""
    live = deletion.live
    if context.baseline and live.ref.identity in context.baseline.created:
        return
    if isinstance(live, PersistentVolume):
        is_reported = live.claim_ref in assessment.forecast.causes
        loss = "" if is_reported else "it is a volume, which may hold data"
    elif live.ref.has_kind(NAMESPACES, CRDS):
        loss = _describe_members(context, live, assessment.forecast)
    else:
        return
    if loss:
        yield _make_finding(context, deletion, loss)


def check_unknown_dependents(
    context: PreflightContext, changes: PlannedChanges, forecast: VolumeForecast
) -> Iterator[Finding]:
    """Report the deletions in `changes` whose PVCs `forecast` could not list for `context`."""
    for deletion in changes.deletions:
        if not (deletion.cascades and (denial := forecast.denials.get(deletion.live.namespace))):
            continue
        if deletion.live.ref.is_custom_resource:
            yield _make_finding(
                context, deletion, f"it may own PVCs that cannot be listed ({denial})"
            )
        else:
            yield make_not_checked_finding(denial)


def _make_finding(context: PreflightContext, deletion: Deletion, loss: str) -> Finding:
    ref = deletion.live.ref
    remedy = (
        f"{suggest_for_deletion(context, deletion)}; or, to accept that, {format_allow_hint(ref)}"
    )
    problem = f"{describe_deletion(deletion)}, and {loss}"
    return Finding(Severity.ERROR, str(ref), problem, remedy, refs=(ref,))


def _describe_members(context: PreflightContext, live: ApiObject, forecast: VolumeForecast) -> str:
    is_namespace = live.ref.has_kind(NAMESPACES)
    collections = _list_collections(context, live.name) if is_namespace else _list_served(live)
    hooks = (resolve_ref(hook, context.reader, context.release) for hook in context.get_all_hooks())
    refs = [*context.comparison.removed, *filter(None, hooks)]
    leaving = {ref.identity for ref in refs}
    denials: list[ForbiddenError] = []

    def list_members(collection: ObjectRef) -> list[ApiObject]:
        try:
            return context.reader.list_objects(collection, metadata_only=True)
        except ForbiddenError as error:
            denials.append(error)
            return []

    members = [
        str(member)
        for objects in map_concurrently(list_members, collections)
        for member in objects
        if (is_kept(member) or member.ref.identity not in leaving)
        and member.ref not in forecast.causes
        and not (is_namespace and _is_derived(context, member))
    ]
    if members:
        return f"it holds {format_list(members)}"
    return f"what it holds cannot be listed ({min(map(str, denials))})" if denials else ""


def _is_derived(context: PreflightContext, member: ApiObject) -> bool:
    release = context.release
    is_record = member.namespace == release.namespace and member.name.startswith(
        (f"sh.helm.release.v1.{release.name}.v", f"storagegen.lock.{release.name}")
    )
    is_automatic = member.name in _AUTOMATIC_NAMES.get(member.ref.kind, ())
    is_dependent = bool(member.owner_references) and not member.ref.has_kind(PVCS)
    return is_record or is_automatic or is_dependent


def _list_served(crd: ApiObject) -> list[ObjectRef]:
    spec = crd["spec"]
    served = [
        each["name"].as_str() for each in spec["versions"].get_items() if each["served"].as_bool()
    ]
    kind = spec["names"]["kind"].as_str()
    return [ObjectRef(f"{spec['group'].as_str()}/{version}", kind) for version in served[:1]]


def _list_collections(context: PreflightContext, namespace: str) -> list[ObjectRef]:
    def list_kinds(api_version: str) -> list[ObjectRef]:
        try:
            resources = context.reader.get_api_resources(api_version)
        except ServiceUnavailableError:
            return []  # an aggregated API that is down also blocks the Namespace's deletion
        return [
            ObjectRef(api_version, kind, namespace)
            for kind, resource in resources.items()
            if resource.is_namespaced and resource.can_be_listed and kind not in _DERIVED_KINDS
        ]

    return [*refs for refs in map_concurrently(list_kinds, context.reader.list_api_versions())]
