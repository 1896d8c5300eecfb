"""Identifies the controller that reconciles a live object, from its metadata."""

from postrender.kubernetes.objects import ApiObject

ADD_ON_MODE = "addonmanager.kubernetes.io/mode"
ADD_ON_MANAGER = "the cluster's add-on manager"
# The labels and annotations of controllers that would revert a manual change.
RECONCILERS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "objectset.rio.cattle.io/owner-name": "k3s or Rancher",
    "kubernetes.azure.com/managedby": "AKS",
    "kubernetes.io/cluster-service": ADD_ON_MANAGER,
    "longhorn.io/last-applied-configmap": "Longhorn's ConfigMap longhorn-storageclass",
    "owned-by.topolvm.io/name": "LVM Storage",
}


def find_reconciler(live: ApiObject) -> str:
    """Return the name of the reconciler of `live`, or "". Helm releases are not considered."""
    if live.labels.get(ADD_ON_MODE) == "Reconcile":
        return ADD_ON_MANAGER
    for owner in live["metadata"]["ownerReferences"].get_items():
        return f"{owner['kind'].as_str()} {owner['name'].as_str()}"
    metadata_entries = live.labels | live.annotations
    return next((name for key, name in RECONCILERS.items() if key in metadata_entries), "")
