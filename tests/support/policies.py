"""Admission policies, webhooks and RBAC roles for the test API server.

Admission configuration propagates asynchronously, so each installer waits until the server
rejects a dry-run creation of the object `probe`.
"""

from tests.support.objects import dump_yaml, make_resource
from tests.support.process import allocate_ports, wait_until

DENIAL_MESSAGE = "test policy violation"
_ADMISSION = "admissionregistration.k8s.io/v1"


def _make_rule(plural, group="*"):
    return {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "operations": ["CREATE", "UPDATE"],
        "resources": [plural],
    }


def _wait_until_enforced(cluster, probe, message):
    dry_run = ("create", "--dry-run=server", "-f", "-")

    def is_enforced():
        return message in cluster.run_kubectl(*dry_run, stdin=dump_yaml(probe), code=None).stderr

    wait_until(is_enforced)
    cluster.admission_probes.append(is_enforced)


def _install_policy(cluster, plural, validation, policy=None, binding=None):
    spec = {
        "matchConstraints": {"resourceRules": [_make_rule(plural)]},
        "validations": [validation],
    }
    binding_spec = {"policyName": plural, "validationActions": ["Deny"], **(binding or {})}
    cluster.create(
        make_resource(_ADMISSION, "ValidatingAdmissionPolicy", plural, spec=spec | (policy or {})),
        make_resource(_ADMISSION, "ValidatingAdmissionPolicyBinding", plural, spec=binding_spec),
    )


def install_deny_policy(cluster, plural, condition, probe, message=f"{DENIAL_MESSAGE!r}"):
    """Deny writes to the resource `plural` that match the CEL expression `condition`.

    `message` is a CEL expression whose value must contain `DENIAL_MESSAGE`.
    """
    validation = {"expression": f"!({condition})", "messageExpression": message}
    _install_policy(cluster, plural, validation | {"reason": "Forbidden"})
    _wait_until_enforced(cluster, probe, DENIAL_MESSAGE)


def install_parameterized_policy(cluster, plural, config_map, probe):
    """Deny writes to the resource `plural` until the ConfigMap named `config_map` exists."""
    policy = {"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}}
    binding = {"paramRef": {"name": config_map, "parameterNotFoundAction": "Deny"}}
    _install_policy(cluster, plural, {"expression": "true"}, policy, binding)
    _wait_until_enforced(cluster, probe, "no params found")


def install_unreachable_webhook(cluster, group, plural, probe=None):
    """Register a webhook for the resource `plural` in `group`, on a closed loopback port."""
    webhook = {
        "name": "down.example.com",
        "clientConfig": {"url": f"https://127.0.0.1:{allocate_ports(1)[0]}"},
        "rules": [_make_rule(plural, group)],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    cluster.create(
        make_resource(_ADMISSION, "ValidatingWebhookConfiguration", plural, webhooks=[webhook])
    )
    if probe:
        _wait_until_enforced(cluster, probe, "failed calling webhook")


def bind_role(cluster, namespace, verbs, plurals):
    """Grant the user `limited` the comma-separated `verbs` on `plurals` in `namespace`."""
    name = plurals.partition(",")[0]
    cluster.run_kubectl(
        "create", "role", name, f"--verb={verbs}", f"--resource={plurals}", "-n", namespace
    )
    cluster.run_kubectl(
        "create", "rolebinding", name, f"--role={name}", "--user=limited", "-n", namespace
    )
