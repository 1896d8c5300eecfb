"""The command lines and configuration files of the node's servers.

Root may lack CAP_SYS_RESOURCE, so no server is allowed to lower its OOM score or to raise an
rlimit. Ports are fixed, as the network namespace is private.
"""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.cluster import TOKENS
from tests.support.node.images import PAUSE_IMAGE, write_image_archive
from tests.support.node.isolation import BRIDGE_NAME, NODE_ADDRESS, POD_SUBNET
from tests.support.node.packages import DEBIAN_ROOT
from tests.support.process import run_command, wait_until, write_files

_ETCD_URL = "http://127.0.0.1:2379"
_CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")
# The default is under /usr, which is the host's.
_VOLUME_PLUGIN_DIRECTORY = "/var/lib/kubelet/volume-plugins"


class Servers:
    """Starts the servers of `node`. They end with the PID namespace."""

    def __init__(self, node):
        self._node, self._state = node, node.state
        # One key pair serves the API server's TLS, its client authentication to the kubelet, and
        # the signing of ServiceAccount tokens.
        self._certificate, self._key = node.authority, node.authority.with_suffix(".key")
        self._processes = {}

    def check_running(self):
        """Raise RuntimeError if a server has exited."""
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise RuntimeError(f"{name} exited with status {process.returncode}")

    def wait_until(self, condition):
        """Wait until `condition` returns a true value. Fail at once if a server exits."""
        wait_until(lambda: self.check_running() or condition())

    def start_all_but_kubelet(self):
        """Start the control plane and containerd, and wait until they accept requests."""
        self._start_etcd()
        self._start_api_server()
        self._start_containerd()
        self.wait_until(self._is_api_server_ready)
        flags = (f"--kubeconfig={self._node.kubeconfig}", "--secure-port=0", "--leader-elect=false")
        self._start("kube-scheduler", *flags)
        self._start(
            "kube-controller-manager",
            *flags,
            f"--root-ca-file={self._certificate}",
            f"--flex-volume-plugin-dir={_VOLUME_PLUGIN_DIRECTORY}",
            "--kube-api-qps=500",
            "--kube-api-burst=500",
        )

    def restart_kubelet(self, sync_frequency):
        """Start the kubelet with `sync_frequency`, in place of a running one. Pods keep running."""
        if process := self._processes.get("kubelet"):
            process.kill()
            process.wait()
        config_path = self._state.path / "kubelet.json"
        config_path.write_text(json.dumps(self._build_kubelet_config(sync_frequency)))
        self._start(
            "kubelet",
            f"--config={config_path}",
            f"--kubeconfig={self._node.kubeconfig}",
            f"--node-ip={NODE_ADDRESS}",
            "--v=2",
        )

    def _start(self, name, *arguments):
        with (self._state.logs / f"{name}.log").open("a") as log_file:
            process = subprocess.Popen([name, *arguments], stdout=log_file, stderr=log_file)
        self._processes[name] = process

    def _start_etcd(self):
        self._start(
            "etcd",
            f"--data-dir={self._state.path}/etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={_ETCD_URL}",
            f"--advertise-client-urls={_ETCD_URL}",
            "--listen-peer-urls=http://127.0.0.1:2380",
        )

    def _start_api_server(self):
        self._certificate.parent.mkdir(exist_ok=True)
        run_command(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "30"),
            *("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"),
            *("-keyout", self._key, "-out", self._certificate),
        )
        token_path = self._state.path / "tokens.csv"
        token_path.write_text(
            f"{self._node.admin_token},admin,admin,system:masters\n"
            f"{TOKENS['limited']},limited,limited\n"
        )
        self._start(
            "kube-apiserver",
            f"--etcd-servers={_ETCD_URL}",
            "--bind-address=127.0.0.1",
            f"--secure-port={self._node.port}",
            f"--advertise-address={NODE_ADDRESS}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={self._certificate}",
            f"--tls-private-key-file={self._key}",
            f"--service-account-key-file={self._key}",
            f"--service-account-signing-key-file={self._key}",
            f"--service-account-issuer={self._node.server}",
            f"--token-auth-file={token_path}",
            "--authorization-mode=RBAC",
            # For `kubectl exec` and `kubectl logs`.
            f"--kubelet-client-certificate={self._certificate}",
            f"--kubelet-client-key={self._key}",
            "--kubelet-preferred-address-types=InternalIP",
        )

    def _is_api_server_ready(self):
        with suppress(OSError):
            return self._node.send_request("GET", "/readyz")[0] == 200
        return False

    def _start_containerd(self):
        directory = self._state.path / "containerd"
        bridge_plugin = {
            "type": "bridge",
            "bridge": BRIDGE_NAME,
            "isGateway": True,
            "ipMasq": False,
            "ipam": {"type": "host-local", "subnet": POD_SUBNET},
        }
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge_plugin]}
        config = f"""
            version = 2
            # The first would create /opt/containerd on the host.
            disabled_plugins = [
                "io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"
            ]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{PAUSE_IMAGE}"
            restrict_oom_score_adj = true
            disable_apparmor = true
            [plugins."io.containerd.grpc.v1.cri".cni]
            bin_dir = "{DEBIAN_ROOT}/usr/lib/cni"
            conf_dir = "{directory}/cni"
        """
        write_files(directory, {"config.toml": config, "cni/pods.conflist": json.dumps(network)})
        self._start("containerd", f"--config={directory}/config.toml")
        write_image_archive(directory / "images.tar")
        self.wait_until(_CONTAINERD_SOCKET.exists)
        run_command("ctr", "--namespace=k8s.io", "images", "import", directory / "images.tar")

    def _build_kubelet_config(self, sync_frequency):
        eviction_signals = ("memory.available", "nodefs.available", "imagefs.available")
        return {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "address": NODE_ADDRESS,
            "readOnlyPort": 0,
            "healthzPort": 0,
            "authentication": {
                "anonymous": {"enabled": False},
                "webhook": {"enabled": False},
                "x509": {"clientCAFile": str(self._certificate)},
            },
            "authorization": {"mode": "AlwaysAllow"},
            "containerRuntimeEndpoint": f"unix://{_CONTAINERD_SOCKET}",
            "cgroupDriver": "cgroupfs",
            "failCgroupV1": False,
            "failSwapOn": False,
            "enforceNodeAllocatable": ["none"],
            "oomScoreAdj": 0,
            "maxOpenFiles": os.sysconf("SC_OPEN_MAX"),
            "protectKernelDefaults": True,
            "evictionHard": dict.fromkeys(eviction_signals, "0%"),
            "imageGCHighThresholdPercent": 100,
            "makeIPTablesUtilChains": False,
            "hairpinMode": "none",
            "resolvConf": "",
            "volumePluginDir": _VOLUME_PLUGIN_DIRECTORY,
            "syncFrequency": sync_frequency,
        }
