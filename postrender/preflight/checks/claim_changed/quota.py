"""Checks the total of all PVC expansions against the ResourceQuotas."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from postrender.kubernetes.objects import ObjectRef
from postrender.kubernetes.quantity import parse_quantity
from postrender.operations.modify_pvcs import PvcChange
from postrender.preflight.checks.claim_changed.pvc_changes import Blocker, make_blocked_finding
from postrender.preflight.context import PreflightContext
from postrender.preflight.findings import Finding

_QUOTAS: ObjectRef = ObjectRef("v1", "ResourceQuota")
_BYTES_PER_GIB = 2**30


def check_storage_quotas(context: PreflightContext, changes: list[PvcChange]) -> Iterator[Finding]:
    """Report each quota that `changes` exceed together. A dry run is charged only for itself."""
    expansions = [change for change in changes if change.size]
    for namespace, added_bytes in sorted(_compute_added_bytes(expansions).items()):
        for quota in context.reader.list_objects(_QUOTAS.with_namespace(namespace)):
            limits, usage = quota["spec"]["hard"], quota["status"]["used"]
            for resource in sorted(added_bytes.keys() & limits.as_dict().keys()):
                limit, used, added = limits[resource], usage[resource], added_bytes[resource]
                if parse_quantity(used) + added > parse_quantity(limit):
                    reason = (
                        f"{quota} allows {limit.as_str()} of {resource}, {used.as_str('0')} is "
                        f"used, and the PVCs need {added / _BYTES_PER_GIB:g}Gi more"
                    )
                    remedy = "raise the quota first, or keep the size"
                    yield make_blocked_finding(expansions, Blocker(reason, remedy))


def _compute_added_bytes(expansions: list[PvcChange]) -> dict[str, dict[str, Decimal]]:
    """Return the bytes that `expansions` add, by namespace and by quota resource name."""
    totals: dict[str, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for change in expansions:
        class_prefix = f"{change.pvc.spec.storage_class_name}.storageclass.storage.k8s.io/"
        for prefix in ("", class_prefix):
            totals[change.pvc.namespace][f"{prefix}requests.storage"] += change.added_bytes
    return totals
