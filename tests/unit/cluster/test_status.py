"""The classification and the redaction of the API server's Status responses."""

from base64 import b64encode

import pytest

from postrender.cluster.interface import StatusCause, StatusDetail, StatusReason, WriteRequest
from postrender.cluster.status import classify_status, extract_denial_reason, is_transient_failure
from postrender.kubernetes.kinds import SECRETS, SERVICES


def classify_response(code, message="", reason=None, causes=(), secret=None):
    details = {"causes": [{"field": field, "message": text} for field, text in causes]}
    status = {"code": code, "reason": reason, "message": message, "details": details}
    request = WriteRequest("create", SECRETS if secret else SERVICES, secret or {})
    return classify_status(request, status, [secret] if secret else [])


@pytest.mark.parametrize(
    ("code", "reason", "message", "expected"),
    [
        (409, "AlreadyExists", "already exists", StatusReason.ALREADY_EXISTS),
        (409, "Conflict", "the object has been modified", StatusReason.STALE),
        (404, "NotFound", 'services "a" not found', StatusReason.NOT_FOUND),
        (400, "BadRequest", "cannot unmarshal", StatusReason.INVALID),
        (403, "Forbidden", "violates PodSecurity", StatusReason.REJECTED),
        (422, "Invalid", "ValidatingAdmissionPolicy 'a' denied request", StatusReason.REJECTED),
        (400, None, 'admission webhook "dry-run" denied the request: no', StatusReason.REJECTED),
        (
            400,
            None,
            'admission webhook "a" does not support dry run',
            StatusReason.DRY_RUN_UNSUPPORTED,
        ),
        (500, "InternalError", 'failed calling webhook "a"', StatusReason.WEBHOOK_UNAVAILABLE),
    ],
)
def test_reason(code, reason, message, expected):
    assert classify_response(code, message, reason).reason is expected


@pytest.mark.parametrize(
    ("code", "reason", "message", "expected"),
    [
        (403, None, "exceeded quota: storage", {StatusDetail.OVER_QUOTA}),
        (422, None, "provided port is already allocated", {StatusDetail.PORT_ALLOCATED}),
        (
            403,
            None,
            "only dynamically provisioned pvc can be resized",
            {StatusDetail.RESIZE_REFUSED},
        ),
        (404, "NotFound", 'namespaces "apps" not found', {StatusDetail.NAMESPACE_MISSING}),
        (403, None, "not allowed in system namespaces", set()),
        (422, None, "field is immutable", {StatusDetail.IMMUTABLE_FIELD}),
        (403, None, 'serviceaccount "web" not found', {StatusDetail.REFERENCE_MISSING}),
        (403, None, "no params found for policy binding", {StatusDetail.POLICY_PARAMS_MISSING}),
        (
            400,
            None,
            'admission webhook "a" denied the request: issuer b does not exist',
            {StatusDetail.WEBHOOK, StatusDetail.REFERENCE_MISSING},
        ),
    ],
)
def test_details(code, reason, message, expected):
    result = classify_response(code, message, reason)
    assert result.details == expected
    assert result.is_over_quota == (StatusDetail.OVER_QUOTA in expected)


def test_field_conflict_has_its_manager():
    message = 'conflict with "kubectl-edit" using apps/v1'
    result = classify_response(409, reason="Conflict", causes=[(".spec.replicas", message)])
    assert result.reason is StatusReason.FIELD_CONFLICT
    assert result.causes == (StatusCause(".spec.replicas", message, "kubectl-edit"),)


def test_invalid_value_dump_is_removed():
    cause = ("spec", f"Invalid value: {{{'x' * 500}}}: field is immutable")
    assert classify_response(422, causes=[cause]).message == "spec: field is immutable"


def test_long_message_keeps_both_ends():
    message = classify_response(403, f"start {'word ' * 200} end").message
    assert set(message.split()) == {"start", "word", "…", "end"}
    assert 390 < len(message) <= 403


@pytest.mark.parametrize("field", ["data", "stringData"])
@pytest.mark.parametrize("value", ["7", "abc", "true", "admin", "hunter2", "two words & more"])
def test_secret_value_is_redacted_in_both_encodings(field, value):
    encoded = b64encode(value.encode()).decode()
    secret = {field: {"key": encoded if field == "data" else value}}
    result = classify_response(403, f"weak: {encoded}, {value}.", secret=secret)
    assert result.message == "weak: (hidden), (hidden)."


def test_url_encoded_secret_value_is_redacted():
    result = classify_response(403, "weak: p%40ssword", secret={"stringData": {"key": "p@ssword"}})
    assert result.message == "weak: (hidden)"


def test_validation_error_of_a_secret_keeps_only_its_type():
    causes = [("data[key]", "Invalid value: []byte{0x68}")]
    result = classify_response(422, causes=causes, secret={"stringData": {"key": "h"}})
    assert result.message == "data[key]: Invalid value"


def test_denial_reason_omits_the_object():
    result = classify_response(403, 'secrets "a" is forbidden: exceeded quota: few')
    assert extract_denial_reason(result) == "exceeded quota: few"


@pytest.mark.parametrize(
    ("code", "message", "expected"),
    [(429, "", True), (503, "", True), (500, "etcdserver: leader changed", True), (500, "", False)],
)
def test_transient_failure(code, message, expected):
    assert is_transient_failure(code, message) is expected
