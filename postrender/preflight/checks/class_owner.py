"""class-owner: a desired StorageClass exists, and the release does not own it."""

from collections.abc import Iterator

from postrender.helm.ownership import find_foreign_release, is_owned_by_release
from postrender.helm.release import Release
from postrender.kubernetes.generated import is_managed
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import (
    Finding,
    Severity,
    make_finding,
    make_unknown_release_finding,
)
from postrender.preflight.storage_classes import list_class_updates

_DEFAULT_REMEDY = (
    "rename the generated StorageClass, or list it in storageClasses.exclude; if nothing else "
    "manages it any more, adopt it with Helm's --take-ownership"
)


def check_class_owner(context: PreflightContext) -> Iterator[Finding]:
    """Report each StorageClass in `context` that Helm would have to adopt."""
    for change, live in list_class_updates(context):
        # A rollback accepts no config and no --take-ownership, so `rejected` gives its remedy.
        if context.action.is_rollback or is_owned_by_release(live, context.release):
            continue
        owner = find_foreign_release(live, context.release)
        if change.deployed and not owner:  # it was recreated manually, and Helm will update it
            continue
        problem = f"exists, and belongs to {owner or 'no Helm release'}"
        if owner and not context.knows_release:
            yield make_unknown_release_finding(str(live), problem)
        elif context.action.takes_ownership:
            yield make_finding(Severity.WARNING, live, f"{problem}; --take-ownership adopts it")
        else:
            remedy = _format_remedy(context, live, owner)
            yield make_finding(Severity.ERROR, live, f"{problem}, not to {context.release}", remedy)


def _format_remedy(context: PreflightContext, live: StorageClass, owner: Release | None) -> str:
    if owner and owner.name == context.release.name:
        return f"if that is this release, pass -n {owner.namespace}; otherwise {_DEFAULT_REMEDY}"
    if not (owner and is_managed(live.labels)):
        return _DEFAULT_REMEDY
    if context.render_plan.owner:
        return f"to move it here, upgrade {owner} with this config, and then pass --take-ownership"
    return f"to share one config, set `owner: {owner.name}` in it; otherwise {_DEFAULT_REMEDY}"
