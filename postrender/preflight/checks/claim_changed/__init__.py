"""claim-changed: a live PVC changes, or an immutable field of a live StatefulSet does."""

from collections.abc import Iterator
from functools import partial

from postrender.kubernetes.kinds import STATEFUL_SETS
from postrender.operations.modify_pvcs import ModifyPvcs
from postrender.preflight.checks.claim_changed.failed_changes import check_failed_changes
from postrender.preflight.checks.claim_changed.pods import check_pods_missing_pvcs
from postrender.preflight.checks.claim_changed.quota import check_storage_quotas
from postrender.preflight.checks.claim_changed.standalone_pvcs import (
    check_standalone_pvcs,
    list_accepted_changes,
)
from postrender.preflight.checks.claim_changed.stateful_sets import check_immutable_fields
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding, check_each


def check_claim_changed(context: PreflightContext) -> Iterator[Finding]:
    """Plan the changes to the PVCs and StatefulSets in `context`, and report impossible ones."""
    stateful_sets = context.get_changes(STATEFUL_SETS)
    findings = [
        *check_each(stateful_sets, partial(check_immutable_fields, context)),
        *check_each(stateful_sets, partial(check_pods_missing_pvcs, context)),
        *check_standalone_pvcs(context),
        *check_failed_changes(context),
    ]
    yield from findings
    planned_changes = [
        *operation.changes
        for finding in findings
        for operation in finding.operations
        if isinstance(operation, ModifyPvcs)
    ]
    yield from check_storage_quotas(context, planned_changes + list_accepted_changes(context))
