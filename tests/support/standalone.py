"""The cluster and Helm setup for long-running tools that run outside pytest."""

import os
import sys
import tempfile
from pathlib import Path

from tests.support.cluster import start_cluster
from tests.support.helm import HELM_NAMES, Helm
from tests.support.tools import ROOT


def iter_helms(helm_names=HELM_NAMES, checkout=ROOT):
    """Yield `(helm, cluster, work_directory)` for each of `helm_names`.

    Each Helm has the plugin from the directory `checkout`. All share one cluster.
    """
    with tempfile.TemporaryDirectory() as directory, start_cluster(Path(directory)) as cluster:
        for variable in [name for name in os.environ if name.startswith(("HELM_", "KUBE"))]:
            del os.environ[variable]
        os.environ |= {"KUBECONFIG": str(cluster.kubeconfig), "STORAGEGEN_PYTHON": sys.executable}
        for helm_name in helm_names:
            helm = Helm(helm_name, Path(directory, helm_name), checkout)
            helm("plugin", "install", checkout)
            yield helm, cluster, Path(directory, "work")
            cluster.delete_cluster_scoped_objects()
