"""A control plane on loopback: etcd, kube-apiserver and kube-controller-manager."""

import itertools
import json
import ssl
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from http.client import HTTPSConnection

from tests.support.process import allocate_ports, run_command, run_in_background, wait_until
from tests.support.tools import require_tool

TOKENS = {"admin": "admin-token-4f1c", "limited": "limited-token-9b2e"}
CONTROLLERS = "garbagecollector,statefulset,serviceaccount,namespace,resourcequota"
_PLURALS_BY_PATH = {
    "/api/v1": """configmaps secrets services persistentvolumeclaims pods serviceaccounts
        resourcequotas namespaces nodes persistentvolumes""",
    "/apis/apps/v1": "deployments statefulsets",
    "/apis/batch/v1": "jobs",
    "/apis/policy/v1": "poddisruptionbudgets",
    "/apis/storage.k8s.io/v1": "storageclasses volumeattributesclasses csidrivers",
    "/apis/admissionregistration.k8s.io/v1": """validatingadmissionpolicies
        validatingadmissionpolicybindings validatingwebhookconfigurations""",
    "/apis/apiextensions.k8s.io/v1": "customresourcedefinitions",
}
PATHS = {plural: path for path, plurals in _PLURALS_BY_PATH.items() for plural in plurals.split()}
_CLUSTER_SCOPED_PLURALS = [
    *(plural for plural, path in PATHS.items() if "k8s.io" in path),
    "nodes",
    "persistentvolumes",
]
_SNAPSHOT_PLURALS = """configmaps secrets services persistentvolumeclaims deployments statefulsets
    jobs storageclasses persistentvolumes volumeattributesclasses customresourcedefinitions"""
_SNAPSHOT_METADATA_KEYS = ("name", "labels", "annotations", "deletionTimestamp")


class Cluster:
    """An administrator's client for the API server on `port`, whose files are in `directory`."""

    def __init__(self, directory, port):
        self.directory = directory
        self.port = port
        self.server = f"https://127.0.0.1:{port}"
        self.authority = directory / "certs" / "apiserver.crt"
        self.kubeconfig = self.write_kubeconfig("kubeconfig", {"token": TOKENS["admin"]})
        # Each probe returns whether an admission policy of the current test is still enforced.
        self.admission_probes = []
        self._kubectl = require_tool("kubectl")
        self._namespace_numbers = itertools.count()

    def write_kubeconfig(self, name, user, server=None):
        """Write the kubeconfig file `name` for `user` and `server`, and return its path."""
        cluster = {"server": server or self.server, "certificate-authority": str(self.authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        path = self.directory / name
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        return path

    @cached_property
    def _tls_context(self):
        return ssl.create_default_context(cafile=self.authority)

    def send_request(self, method, url, body=None, headers=None):
        """Send `method` to `url`, and return the response's status, content type and body.

        A direct request is about 50 times faster than kubectl.
        """
        connection = HTTPSConnection("127.0.0.1", self.port, context=self._tls_context, timeout=60)
        try:
            credentials = {"Authorization": f"Bearer {TOKENS['admin']}"}
            connection.request(method, url, body, credentials | (headers or {}))
            response = connection.getresponse()
            return response.status, response.getheader("Content-Type", ""), response.read()
        finally:
            connection.close()

    def call_api(self, method, plural, name="", namespace="", body=None):
        """Send `method` to the resource `plural`, and return the parsed response, or None on 404.

        The `body` of a PATCH is a JSON merge patch.
        """
        is_namespaced = namespace and plural not in _CLUSTER_SCOPED_PLURALS
        scope = f"/namespaces/{namespace}" if is_namespaced else ""
        url = f"{PATHS[plural]}{scope}/{plural}/{name}".rstrip("/")
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        status, _, content = self.send_request(
            method, url, body and json.dumps(body), {"Content-Type": content_type}
        )
        assert status < 300 or status == 404, content
        return json.loads(content) if status < 300 else None

    def list_objects(self, plural, namespace=""):
        """Return the objects of the resource `plural` in `namespace`, by name."""
        items = self.call_api("GET", plural, namespace=namespace)["items"]
        return {item["metadata"]["name"]: item for item in items}

    def run_kubectl(self, *arguments, **options):
        """Run kubectl with `arguments`. `options` are those of `run_command`."""
        return run_command(self._kubectl, "--kubeconfig", self.kubeconfig, *arguments, **options)

    def get(self, *arguments):
        """Return the parsed output of `kubectl get` with `arguments`, or None if not found."""
        output = self.run_kubectl("get", *arguments, "--ignore-not-found", "-o", "json").stdout
        return json.loads(output) if output else None

    def create(self, *items, namespace=None):
        """Create the objects `items` in `namespace`."""
        manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        namespace_flags = ["-n", namespace] if namespace else []
        self.run_kubectl("create", "-f", "-", *namespace_flags, stdin=manifest)

    def set_status(self, *arguments, status):
        """Merge `status` into the status of the object that kubectl's `arguments` select."""
        patch = json.dumps({"status": status})
        self.run_kubectl("patch", *arguments, "--subresource=status", "--type=merge", "-p", patch)

    def wait_for_crds(self):
        """Wait until every CRD is established."""
        self.run_kubectl("wait", "--for=condition=Established", "crd", "--all")

    def create_namespace(self):
        """Create a namespace with a unique name, and return the name."""
        name = f"test-{next(self._namespace_numbers)}"
        self.call_api("POST", "namespaces", body={"metadata": {"name": name}})
        return name

    def delete_cluster_scoped_objects(self):
        """Delete the cluster-scoped objects, and wait until no admission policy is enforced."""
        # Deleting CRDs as a collection would leave their custom resources behind.
        for name in self.list_objects("customresourcedefinitions"):
            self.call_api("DELETE", "customresourcedefinitions", name)
        wait_until(lambda: not self.list_objects("customresourcedefinitions"))
        for plural in _CLUSTER_SCOPED_PLURALS:
            self.call_api("DELETE", plural)
        wait_until(lambda: not any(is_enforced() for is_enforced in self.admission_probes))
        self.admission_probes.clear()

    def take_snapshot(self, namespace):
        """Return the objects that a release in `namespace` could modify, by UID.

        Two snapshots differ after any write, except a controller's.
        """
        return {
            item["metadata"]["uid"]: _strip_controller_fields(item)
            for plural in _SNAPSHOT_PLURALS.split()
            for item in self.list_objects(plural, namespace).values()
            if _get_field_managers(item) != {"kube-controller-manager"}
        }


def _strip_controller_fields(item):
    metadata = [item["metadata"].get(key) for key in _SNAPSHOT_METADATA_KEYS]
    return item | {"status": None, "metadata": metadata}


def _get_field_managers(item):
    return {entry["manager"] for entry in item["metadata"].get("managedFields", [])}


@contextmanager
def start_cluster(directory, controllers=CONTROLLERS):
    """Run a control plane with `controllers` in `directory`, and yield its `Cluster`."""
    client_port, peer_port, api_port = allocate_ports(3)
    client_url, peer_url = f"http://127.0.0.1:{client_port}", f"http://127.0.0.1:{peer_port}"
    run_command(require_tool("openssl"), "genrsa", "-out", directory / "sa.key", "2048")
    (directory / "tokens.csv").write_text(
        f"{TOKENS['admin']},admin,admin,system:masters\n{TOKENS['limited']},limited,limited\n"
    )
    cluster = Cluster(directory, api_port)
    etcd = [
        require_tool("etcd"),
        f"--data-dir={directory}/etcd",
        f"--initial-cluster=default={peer_url}",
        f"--listen-client-urls={client_url}",
        f"--advertise-client-urls={client_url}",
        f"--listen-peer-urls={peer_url}",
        f"--initial-advertise-peer-urls={peer_url}",
    ]
    api_server = [
        require_tool("kube-apiserver"),
        f"--etcd-servers={client_url}",
        f"--secure-port={api_port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/16",
        f"--cert-dir={directory}/certs",
        f"--token-auth-file={directory}/tokens.csv",
        f"--service-account-key-file={directory}/sa.key",
        f"--service-account-signing-key-file={directory}/sa.key",
        f"--service-account-issuer={cluster.server}",
        "--authorization-mode=RBAC",
        "--allow-privileged",
        # Its finalizers need controllers that do not run here. Without it, a PVC deletes at once.
        "--disable-admission-plugins=StorageObjectInUseProtection",
    ]
    controller_manager = [
        require_tool("kube-controller-manager"),
        f"--kubeconfig={cluster.kubeconfig}",
        "--secure-port=0",
        "--leader-elect=false",
        f"--controllers={controllers}",
        "--kube-api-qps=500",
        "--kube-api-burst=500",
    ]

    def is_ready():
        with suppress(OSError):
            return cluster.authority.exists() and cluster.send_request("GET", "/readyz")[0] == 200

    with ExitStack() as stack:
        stack.enter_context(run_in_background(*etcd, log=directory / "etcd.log"))
        stack.enter_context(run_in_background(*api_server, log=directory / "apiserver.log"))
        wait_until(is_ready)
        if controllers:
            log = directory / "controllers.log"
            stack.enter_context(run_in_background(*controller_manager, log=log))
        yield cluster
