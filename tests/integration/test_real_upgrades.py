"""A sample of the upgrade corpus. `python -m tests.tools.upgrades` runs all of it."""

import pytest

from tests.tools.upgrades import evaluate_upgrade


@pytest.mark.parametrize(
    ("name", "helm_fails", "other_failed_checks"),
    [
        ("influxdb-7", True, ["data-loss"]),
        ("mariadb-20", True, []),
        ("nats-7", False, []),  # A volume changes its source type.
        ("valkey-2", False, ["data-loss"]),
    ],
)
@pytest.mark.usefixtures("default_class")
def test_verdict_predicts_the_result_of_plain_helm(release, name, helm_fails, other_failed_checks):
    verdict = evaluate_upgrade(release, name)
    assert verdict.helm_fails == helm_fails
    assert verdict.dry_run_predicts_failure == helm_fails
    assert verdict.check_predicts_failure == helm_fails
    assert verdict.other_failed_checks == other_failed_checks
