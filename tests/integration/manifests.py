"""Objects that the tests of rejected upgrades share."""

from tests.support.objects import make_config_map, make_resource

RBAC_GROUP = "rbac.authorization.k8s.io"

# It changes with every revision, so a snapshot reveals an upgrade that Helm applied partially.
REVISION_MARKER = make_config_map("revision", data={"a": "{{ .Release.Revision }}"})


def make_service(name="web", port=80, **spec):
    """Return the Service `name` with one `port` and the extra fields `spec`."""
    return make_resource("v1", "Service", name, spec={"ports": [{"port": port}], **spec})


def make_role_binding(role, role_kind="ClusterRole"):
    """Return the RoleBinding `web`, which references `role` of the kind `role_kind`."""
    reference = {"apiGroup": RBAC_GROUP, "kind": role_kind, "name": role}
    return make_resource(f"{RBAC_GROUP}/v1", "RoleBinding", "web", roleRef=reference)
