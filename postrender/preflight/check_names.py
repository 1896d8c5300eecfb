"""The public names of the checks. This module loads no check, so that Helm can start first."""

from enum import StrEnum


class CheckName(StrEnum):
    """The public name of a check, as in reports and in `--allow`."""

    MISSING_CRD = "missing-crd"
    REJECTED = "rejected"
    DATA_LOSS = "data-loss"
    CLASS_CHANGED = "class-changed"
    CLASS_WEAKENED = "class-weakened"
    CLASS_OWNER = "class-owner"
    SECOND_DEFAULT = "second-default"
    CLASS_DROPPED = "class-dropped"
    CLAIM_CHANGED = "claim-changed"
    CLAIM_DRIFT = "claim-drift"
    JOB_CHANGED = "job-changed"
    MISSING_CLASS = "missing-class"
    MISSING_DRIVER = "missing-driver"
    NO_NODE = "no-node"
