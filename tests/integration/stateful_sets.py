"""Helpers for the tests that expand PVCs and replace StatefulSets."""

from tests.support.objects import make_claim_template, make_stateful_set

PVCS = "persistentvolumeclaims"
RETENTION_POLICY = "persistentVolumeClaimRetentionPolicy"


def make_database(size="1Gi", replicas=2, claim_templates=None, **spec):
    """Return the StatefulSet `db`, with `claim_templates` or else one template of `size`.

    Its retention policy deletes its PVCs with it, so an unsafe replacement loses them.
    """
    claim_templates = claim_templates or [make_claim_template(size=size)]
    mounts = [template["metadata"]["name"] for template in claim_templates]
    database = make_stateful_set(mounts=mounts, claims=claim_templates)
    database["spec"] |= {"replicas": replicas, RETENTION_POLICY: {"whenDeleted": "Delete"}, **spec}
    return database


def get_database(release):
    """Return the live StatefulSet `db` of `release`."""
    return release.list_objects("statefulsets")["db"]


def get_requested_size(claim):
    """Return the storage request of `claim`, a PVC or a claim template."""
    return claim["spec"]["resources"]["requests"]["storage"]


def get_pvc_sizes(release):
    """Return the distinct storage requests of the PVCs of `release`."""
    return {get_requested_size(pvc) for pvc in release.list_objects(PVCS).values()}


def get_template_size(release):
    """Return the storage request of the first claim template of the live StatefulSet `db`."""
    return get_requested_size(get_database(release)["spec"]["volumeClaimTemplates"][0])


def are_pods_adopted(release):
    """Return whether a live StatefulSet owns each pod of `release`."""
    owner_uids = release.get_uids("statefulsets").values()
    return all(
        pod["metadata"].get("ownerReferences", [{}])[0].get("uid") in owner_uids
        for pod in release.list_objects("pods").values()
    )
