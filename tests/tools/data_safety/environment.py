"""The cluster, the fault-injecting gateway and the Helm binaries that all sequences share."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.cluster import Cluster, start_cluster
from tests.support.gateway import Gateway, start_gateway
from tests.support.helm import HELM_NAMES, Helm
from tests.support.objects import make_crd
from tests.support.simulated_node import DEFAULT_CLASS
from tests.support.tools import ROOT
from tests.tools.data_safety.charts import CUSTOM_KINDS, GROUP
from tests.tools.data_safety.controllers import SimulatedControllers, start_controllers

_CONTROLLERS = "garbagecollector,statefulset,deployment,replicaset,serviceaccount,namespace"


class Environment(NamedTuple):
    cluster: Cluster
    controllers: SimulatedControllers
    gateway: Gateway
    helms: list[Helm]
    directory: Path


@contextmanager
def start_environment(directory, checkout=ROOT):
    """Yield an `Environment` whose files are in `directory`, with storagegen from `checkout`."""
    with start_cluster(directory, _CONTROLLERS) as cluster:
        # The garbage collector discovers kinds at its start and then every 30 s, so these go first.
        for kind in CUSTOM_KINDS:
            cluster.call_api("POST", "customresourcedefinitions", body=make_crd(kind, GROUP))
        cluster.call_api("POST", "storageclasses", body=DEFAULT_CLASS)
        cluster.wait_for_crds()
        helms = [_install_helm(name, directory / name, checkout, cluster) for name in HELM_NAMES]
        with start_controllers(cluster) as controllers, start_gateway(cluster) as gateway:
            yield Environment(cluster, controllers, gateway, helms, directory)


def _install_helm(name, home, checkout, cluster):
    helm = Helm(name, home, checkout)
    prefixes = ("HELM_", "KUBE", "STORAGEGEN_")
    unset_variables = {variable: None for variable in os.environ if variable.startswith(prefixes)}
    helm.env = {
        **unset_variables,
        **helm.env,
        "HELM_CONFIG_HOME": home / "config",
        "KUBECACHEDIR": home / "kube",
        "KUBECONFIG": cluster.kubeconfig,
        "XDG_CACHE_HOME": home / "cache",
        "STORAGEGEN_PYTHON": sys.executable,
        "STORAGEGEN_LEASE_SECONDS": "3",
    }
    helm("plugin", "install", checkout)
    return helm
