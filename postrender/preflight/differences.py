"""Describes the fields that differ between two versions of an object."""

import json

from postrender.cluster.interface import StatusDetail
from postrender.kubernetes.kinds import SECRETS
from postrender.kubernetes.redaction import mask_secrets, redact_data
from postrender.preflight.dry_run import ObjectChange
from postrender.system.console import format_list
from postrender.system.redaction import redact_output, truncate_text
from postrender.yaml_io.data import Data
from postrender.yaml_io.structural_diff import iter_leaf_differences

_MAX_VALUE_LENGTH = 60


def describe_differences(before: Data, after: Data) -> list[str]:
    """Return `PATH from OLD to NEW` for each leaf that differs between `before` and `after`."""
    return [
        f"{leaf.path} from {_format_value(leaf.old)} to {_format_value(leaf.new)}"
        for leaf in iter_leaf_differences(mask_secrets(before), mask_secrets(after))
    ]


def describe_rejected_update(change: ObjectChange) -> str:
    """Describe the immutable fields that `change` modifies, or else quote the server's message."""
    if StatusDetail.IMMUTABLE_FIELD in change.result.details:
        prefixes = tuple(cause.field.partition("[")[0] for cause in change.result.causes)
        is_secret = change.desired.ref.has_kind(SECRETS)
        if is_secret:
            prefixes += ("stringData",)
        describe_leaves = _list_changed_paths if is_secret else describe_differences
        # Compare the manifests first, because they have none of the server's defaults.
        for before, after in ((change.deployed, change.desired), (change.live, change.predicted)):
            differences = describe_leaves(before.data, after.data) if before else []
            if immutable := [text for text in differences if text.startswith(prefixes)]:
                return f"immutable fields change: {format_list(immutable)}"
    return f"the API server rejects the update: {change.result.message}"


def _list_changed_paths(before: Data, after: Data) -> list[str]:
    return [leaf.path for leaf in iter_leaf_differences(before, after)]


def _format_value(value: Data) -> str:
    if value is None:
        return "unset"
    value = redact_data(value)  # before JSON adds its escapes
    is_word = isinstance(value, str) and value.isprintable() and value and " " not in value
    text = value if is_word else json.dumps(value)
    return truncate_text(text, _MAX_VALUE_LENGTH, redact=redact_output)
