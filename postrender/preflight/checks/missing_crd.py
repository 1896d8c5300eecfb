"""missing-crd: the manifest has objects of a kind that the cluster does not serve."""

from collections.abc import Iterator

from postrender.kubernetes.kinds import CRDS
from postrender.kubernetes.manifest.resource import Resource
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, make_group_error
from postrender.system.concurrency import map_concurrently

type _VersionedKind = tuple[str, str]  # apiVersion and kind


def check_missing_crd(context: PreflightContext) -> Iterator[Finding]:
    """Report each kind in `context` that will not be served when Helm needs it."""
    if not (unserved := _group_unserved_resources(context)):
        return
    crds = _index_chart_crds(context, {resources[0].group for resources in unserved.values()})
    for (api_version, kind), resources in unserved.items():
        if crd := crds.get((api_version, kind)):
            # Helm installs crds/ first and builds hooks late, but builds all other objects at once.
            is_template = "/templates/" in crd.document.source
            if not is_template or all(resource.is_hook for resource in resources):
                continue
            remedy = "its CRD is in the same release, which Helm rejects; install the CRD first"
        elif kind in context.render_plan.deferred_kinds:
            remedy = "`helm storagegen install` waits for its operator; or use --phase bootstrap"
        else:
            remedy = "first install its CRD, or the operator that provides it"
        problem = f"the cluster has no {kind} in {api_version}"
        yield make_group_error(resources, problem, remedy)


def _group_unserved_resources(context: PreflightContext) -> dict[_VersionedKind, list[Resource]]:
    desired, reader = context.desired, context.reader
    resources = [*desired.stream.iter_resources(), *desired.load_hidden_hooks().iter_resources()]
    map_concurrently(reader.get_api_resources, {resource.api_version for resource in resources})
    unserved: dict[_VersionedKind, list[Resource]] = {}
    for resource in resources:
        if (
            not reader.is_served(resource.api_version, resource.kind)
            and resource.kind not in desired.deferred_kinds
            and context.is_applied(resource)
        ):
            unserved.setdefault((resource.api_version, resource.kind), []).append(resource)
    return unserved


def _index_chart_crds(
    context: PreflightContext, groups: set[str]
) -> dict[_VersionedKind, Resource]:
    """Return the chart's CRDs of the API `groups`. CRDs are large, so the others stay unparsed."""
    desired = context.desired
    return {
        (f"{group}/{version['name'].as_str()}", crd["spec"]["names"]["kind"].as_str()): crd
        for stream in (desired.load_hidden_hooks(), desired.stream, desired.load_chart_crds())
        for crd in stream.iter_resources({CRDS.kind})
        if (group := crd.name.partition(".")[2]) in groups
        for version in crd["spec"]["versions"].get_items()
    }
