"""The classification and redaction of the API server's response to a rejected request."""

import pytest

from postrender.cluster.interface import StatusReason, WriteRequest
from postrender.cluster.status import classify_status
from postrender.kubernetes.kinds import SECRETS, SERVICES


@pytest.mark.parametrize(
    "status",
    [
        {"code": 403, "message": 'admission webhook "a" denied the request: hunter2 is weak'},
        {"code": 403, "message": "aHVudGVyMg== is weak"},
        {"code": 500, "message": ".data.a: expected string, got &value{Value:hunter2}"},
        {
            "code": 422,
            "details": {"causes": [{"field": "data", "message": "Invalid value: hunter2"}]},
        },
    ],
)
def test_rejection_message_omits_secret_values(status):
    body = {"data": {"a": "aHVudGVyMg=="}}
    result = classify_status(WriteRequest("create", SECRETS, body), status, [body])
    assert result.message
    assert "hunter2" not in repr(result)
    assert "aHVudGVyMg" not in repr(result)


def test_rejection_by_a_webhook_named_dry_run_is_classified_as_rejected():
    message = 'admission webhook "dry-run.example.com" denied the request: no'
    result = classify_status(
        WriteRequest("create", SERVICES, {}), {"code": 400, "message": message}, []
    )
    assert result.reason is StatusReason.REJECTED
