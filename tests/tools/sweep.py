"""Inject a fault at each write of an upgrade, Helm's included, and verify that a rerun recovers.

`python -m tests.tools.sweep` covers every write, on both Helm versions.
"""

import itertools
import random
from enum import StrEnum, auto

from tests.support.gateway import make_status_response, start_gateway
from tests.support.objects import (
    DEFAULT_CLASS_ANNOTATION,
    make_claim_template,
    make_config_map,
    make_resource,
    make_stateful_set,
    make_workload,
)
from tests.support.release import Release
from tests.support.simulated_node import DEFAULT_CLASS, start_pods
from tests.support.standalone import iter_helms

PVCS = "persistentvolumeclaims"
RETENTION_POLICY = "persistentVolumeClaimRetentionPolicy"
RECREATE_FLAGS = ("--recreate=Deployment/web", "--recreate=Service/web")


class Fault(StrEnum):
    FAIL = auto()  # The API server rejects the write.
    KILL = auto()  # The write succeeds, and then the host fails: no later write arrives.


class Sweep:
    """Upgrades `release` repeatedly through `gateway`. Each upgrade needs every operation type."""

    def __init__(self, release, gateway):
        self._release, self._gateway, self._cluster = release, gateway, release.cluster
        self._versions = itertools.count(1)
        self._cluster.call_api("POST", "storageclasses", body=DEFAULT_CLASS)
        self._prepare_next_version()
        release.run("install")
        start_pods(self._cluster, release.namespace)
        recreated = ("storageclass/fast", "statefulset/db", "deployment/web", "service/web")
        release.run_kubectl("annotate", *recreated, "unmanaged=kept")
        self._uids = release.get_uids("pods", PVCS)

    def run(self, fault, sample_size=None, seed=10):
        """Inject `fault` at each write, or at `sample_size` writes that `seed` selects.

        Return the number of faults that were injected.
        """
        indexes = range(self._run_upgrade(fault, fault_index=None))
        if sample_size:
            indexes = random.Random(seed).sample(indexes, sample_size)
        return sum(self._run_upgrade(fault, index) > index for index in indexes)

    def _prepare_next_version(self):
        self._version = version = next(self._versions)
        claim_template = make_claim_template(size=f"{version}Gi", storageClassName="standard")
        database = make_stateful_set(claims=[claim_template])
        database["spec"] |= {"replicas": 2, RETENTION_POLICY: {"whenDeleted": "Delete"}}
        web = make_workload()
        web["spec"]["selector"]["matchLabels"]["v"] = f"v{version}"
        web["spec"]["template"]["metadata"]["labels"]["v"] = f"v{version}"
        subnet = int(self._release.namespace.removeprefix("test-")) % 250
        service_spec = {"clusterIP": f"10.0.{subnet}.{version + 1}", "ports": [{"port": 1}]}
        service = make_resource("v1", "Service", "web", spec=service_spec)
        config_map = make_config_map(data={"v": f"v{version}"})
        self._release.set_objects(config_map, database, web, service)
        fast_class = f"{{name: fast, provisioner: a.io/b, parameters: {{v: v{version}}}}}"
        self._release.configure(f"storageClasses: {{default: fast, custom: [{fast_class}]}}")
        make_default = {"metadata": {"annotations": {DEFAULT_CLASS_ANNOTATION: "true"}}}
        self._release.patch_object("storageclasses", "standard", make_default)

    def _run_upgrade(self, fault, fault_index):
        """Upgrade with `fault` at the write `fault_index`, and return the number of writes."""
        self._prepare_next_version()
        writes = []

        def inject_fault(request, forward):
            if not request.is_write:
                return forward()
            index = len(writes)
            writes.append(f"{request.method} {request.url}")
            if fault_index is None or index < fault_index:
                return forward()
            if fault == Fault.FAIL:
                return make_status_response(403) if index == fault_index else forward()
            if index == fault_index:
                forward()
                process.kill()
            return make_status_response(403)

        self._gateway.rule = inject_fault
        env = self._gateway.env | {"STORAGEGEN_LEASE_SECONDS": "3"}
        with self._release.start("upgrade", *RECREATE_FLAGS, env=env) as process:
            exit_code = process.wait(timeout=120)
        output = self._release.log
        assert "Traceback" not in output
        assert fault_index is not None or exit_code == 0, output
        if exit_code:
            output += self._release.run("upgrade", *RECREATE_FLAGS).stderr
        faulted_write = dict(enumerate(writes)).get(fault_index)
        self._verify_state(f"{fault} at write {fault_index} ({faulted_write})\n{output}")
        return len(writes)

    def _verify_state(self, failure_context):
        release, version = self._release, self._version
        start_pods(self._cluster, release.namespace)
        classes = release.list_objects("storageclasses")
        database = release.list_objects("statefulsets")["db"]
        web = release.list_objects("deployments")["web"]
        recreated = (classes["fast"], database, web, release.list_objects("services")["web"])
        claims = [*release.list_objects(PVCS).values(), *database["spec"]["volumeClaimTemplates"]]
        actual = {
            "uids": release.get_uids("pods", PVCS),
            "sizes": {claim["spec"]["resources"]["requests"]["storage"] for claim in claims},
            "whenDeleted": database["spec"][RETENTION_POLICY]["whenDeleted"],
            "versions": {
                classes["fast"]["parameters"]["v"],
                web["spec"]["selector"]["matchLabels"]["v"],
                release.list_objects("configmaps")["conf"]["data"]["v"],
            },
            "default classes": [
                name
                for name, storage_class in classes.items()
                if storage_class["metadata"]["annotations"][DEFAULT_CLASS_ANNOTATION] == "true"
            ],
            "unmanaged": [item["metadata"]["annotations"].get("unmanaged") for item in recreated],
        }
        expected = {
            "uids": self._uids,
            "sizes": {f"{version}Gi"},
            "whenDeleted": "Delete",
            "versions": {f"v{version}"},
            "default classes": ["fast"],
            "unmanaged": ["kept"] * len(recreated),
        }
        assert actual == expected, f"expected {expected}\nactual {actual}\n{failure_context}"


def main():
    """Run the full sweep for each Helm version and each fault."""
    for helm, cluster, directory in iter_helms():
        for fault in Fault:
            with start_gateway(cluster) as gateway:
                release = Release(helm, cluster, cluster.create_namespace(), directory)
                fault_count = Sweep(release, gateway).run(fault)
                print(f"{helm.name}: {fault} at {fault_count} writes", flush=True)
            cluster.delete_cluster_scoped_objects()


if __name__ == "__main__":
    main()
