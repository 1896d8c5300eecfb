"""Classifies the API server's `Status` responses. No other module matches their message text."""

import re
from http import HTTPStatus

from postrender.cluster.interface import (
    ApiResult,
    StatusCause,
    StatusDetail,
    StatusReason,
    WriteRequest,
)
from postrender.kubernetes.kinds import SECRETS
from postrender.kubernetes.redaction import register_object
from postrender.system.redaction import redact_message, truncate_text
from postrender.yaml_io.data import Data

_REASONS_BY_NAME = {
    "AlreadyExists": StatusReason.ALREADY_EXISTS,
    "Conflict": StatusReason.STALE,
    "NotFound": StatusReason.NOT_FOUND,
}
# These messages only name an object. A deploy without findings gets them, and redacts nothing.
_REASONS_WITHOUT_VALUES = frozenset(_REASONS_BY_NAME.values())
_DETAIL_PATTERNS = {
    StatusDetail.OVER_QUOTA: "exceeded quota",
    StatusDetail.PORT_ALLOCATED: "already allocated",
    StatusDetail.RESIZE_REFUSED: "resized",
    StatusDetail.NAMESPACE_MISSING: "namespaces",
    StatusDetail.IMMUTABLE_FIELD: "immutable|Forbidden|not change",
    StatusDetail.REFERENCE_MISSING: "not found|does not exist|doesn't exist",
    StatusDetail.POLICY_PARAMS_MISSING: "no params found",
    StatusDetail.WEBHOOK: "webhook",
}
# These patterns also occur, with another meaning, in the messages of other reasons.
_REQUIRED_REASONS = {
    StatusDetail.NAMESPACE_MISSING: StatusReason.NOT_FOUND,
    StatusDetail.REFERENCE_MISSING: StatusReason.REJECTED,
    StatusDetail.POLICY_PARAMS_MISSING: StatusReason.REJECTED,
}
_ADMISSION = re.compile(r"admission webhook|ValidatingAdmissionPolicy")
_DRY_RUN = re.compile(r"dry[- ]?run", re.IGNORECASE)
_QUOTED = re.compile(r'"([^"]*)"')
# The server repeats an invalid value in full, which may be pages long.
_INVALID_VALUE_DUMP = re.compile(r'(?s)^Invalid value: .{80,}[}\]"]: ')
_TRANSIENT_CODES = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)
_STORAGE_ERROR_PREFIXES = ("etcdserver:", "rpc error:")
_MAX_CAUSES_IN_MESSAGE = 3
_MAX_MESSAGE_LENGTH = 400
_MESSAGE_TAIL_LENGTH = 150


def classify_status(request: WriteRequest, status: Data, secrets: list[Data]) -> ApiResult:
    """Convert `status`, the response to the failed `request`, to an ApiResult.

    The Secrets in `secrets` are registered for redaction, as the response may quote them.
    """
    for secret in secrets:
        register_object({"kind": SECRETS.kind} | secret)
    message = str(status.get("message", ""))
    if request.verb == "evict" and status.get("code") == HTTPStatus.TOO_MANY_REQUESTS:
        # Only the causes name the PodDisruptionBudget, and give its counts.
        explanations = [entry.get("message", "") for entry in _list_cause_entries(status)]
        message = _truncate_message(" ".join(explanations) or message)
        return ApiResult(StatusReason.DISRUPTION_BUDGET, message)
    causes = _parse_causes(status)
    reason = _classify_reason(status, message, has_causes=bool(causes))
    is_invalid = reason is StatusReason.INVALID
    # The details come from the original text, because a Secret may hold one of their keywords.
    texts = [_INVALID_VALUE_DUMP.sub("", cause.message) for cause in causes]
    details = _classify_details(reason, " ".join(texts if texts and is_invalid else [message]))
    if is_invalid:
        message, causes = _summarize_validation_errors(request, message, causes)
    elif reason not in _REASONS_WITHOUT_VALUES:
        message = _truncate_message(message, is_about_secret=request.ref.has_kind(SECRETS))
    if reason is StatusReason.FIELD_CONFLICT:
        causes = tuple(cause._replace(manager=_parse_manager(cause)) for cause in causes)
    return ApiResult(reason, message, causes, details=details)


def is_transient_failure(code: int, message: str) -> bool:
    """Return whether a response with the HTTP status `code` and `message` is worth a retry."""
    return code in _TRANSIENT_CODES or message.startswith(_STORAGE_ERROR_PREFIXES)


def is_named_in_status(name: str, result: ApiResult) -> bool:
    """Return whether the message of `result` contains the object name `name`."""
    return name in result.message


def extract_denial_reason(result: ApiResult) -> str:
    """Return the message of `result` without the prefix that names the forbidden object."""
    return result.message.rpartition("is forbidden: ")[2]


def _list_cause_entries(status: Data) -> list[Data]:
    return (status.get("details") or {}).get("causes") or []


def _parse_causes(status: Data) -> tuple[StatusCause, ...]:
    return tuple(
        StatusCause(entry["field"], entry.get("message", ""))
        for entry in _list_cause_entries(status)
        if entry.get("field")
    )


def _parse_manager(conflict: StatusCause) -> str:
    match = _QUOTED.search(conflict.message)
    return match[1] if match else ""


def _classify_reason(status: Data, message: str, *, has_causes: bool) -> StatusReason:
    reason_name = status.get("reason")
    if _ADMISSION.search(message):  # a webhook or a policy chooses its own code and reason
        explanation = message.partition(" denied ")[2] or message.rpartition('"')[2]
        is_about_dry_run = _DRY_RUN.search(explanation)
        return StatusReason.DRY_RUN_UNSUPPORTED if is_about_dry_run else StatusReason.REJECTED
    if reason_name == "Conflict" and has_causes:
        return StatusReason.FIELD_CONFLICT
    if reason_name == "InternalError" and "webhook" in message:
        return StatusReason.WEBHOOK_UNAVAILABLE
    if reason_name in _REASONS_BY_NAME:
        return _REASONS_BY_NAME[reason_name]
    is_denied = status.get("code") == HTTPStatus.FORBIDDEN
    return StatusReason.REJECTED if is_denied else StatusReason.INVALID


def _classify_details(reason: StatusReason, message: str) -> frozenset[StatusDetail]:
    return frozenset(
        detail
        for detail, pattern in _DETAIL_PATTERNS.items()
        if _REQUIRED_REASONS.get(detail, reason) is reason and re.search(pattern, message)
    )


def _summarize_validation_errors(
    request: WriteRequest, message: str, causes: tuple[StatusCause, ...]
) -> tuple[str, tuple[StatusCause, ...]]:
    if request.ref.has_kind(SECRETS):
        # Validation quotes its input in forms that redaction would miss, so keep only error types.
        causes = tuple(cause._replace(message=cause.message.partition(":")[0]) for cause in causes)
        message = "a field is unknown, or has the wrong type"
    causes = tuple(
        cause._replace(message=_truncate_message(_INVALID_VALUE_DUMP.sub("", cause.message)))
        for cause in causes
    )
    summaries = [f"{cause.field}: {cause.message}" for cause in causes[:_MAX_CAUSES_IN_MESSAGE]]
    return "; ".join(summaries) or _truncate_message(message), causes


def _truncate_message(message: str, *, is_about_secret: bool = False) -> str:
    def redact_line(text: str) -> str:
        return " ".join(redact_message(text, is_about_secret=is_about_secret).split())

    return truncate_text(
        message, _MAX_MESSAGE_LENGTH, tail_length=_MESSAGE_TAIL_LENGTH, redact=redact_line
    )
