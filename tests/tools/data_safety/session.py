"""One release in its own namespaces: runs commands on it, records them, and applies the oracle."""

import json
import shlex
import textwrap
from collections import Counter

from tests.support.process import write_chart, write_files
from tests.tools.data_safety import oracle
from tests.tools.data_safety.charts import get_chart_namespace, make_pvc_spec, render_manifest
from tests.tools.data_safety.commands import parse_allowed_pvcs, run_with_fault
from tests.tools.data_safety.state import build_url, send_json, wait_until_settled

RELEASE = "app"


class Violation(Exception):
    """The invariant `name` does not hold. `detail` names the objects."""

    def __init__(self, name, detail):
        super().__init__(f"{name}: {detail}")
        self.name = name


class Session:
    """A release that `helm` deploys into the new `namespace` of `environment`.

    `state` is the settled state after the last command, `trace` holds a line for each command and
    result, and `counts` the statistics. With `verbose`, the trace has each manifest and output.
    """

    def __init__(self, environment, helm, namespace, verbose=False):
        self.helm = helm
        self.namespace = namespace
        self.trace = []
        self.counts = Counter()
        self.last_output = ""
        self._environment = environment
        self._verbose = verbose
        self._namespaces = (namespace, get_chart_namespace(namespace))
        self._directory = write_files(environment.directory / namespace, {"storagegen.yaml": ""})
        # A command completes the plan of a killed one, so it inherits the PVCs that one named.
        self._inherited_pvcs = set()
        environment.cluster.call_api("POST", "namespaces", body={"metadata": {"name": namespace}})
        self.refresh_state()

    def close(self):
        """Delete the namespaces and their PVs."""
        cluster = self._environment.cluster
        for namespace in self._namespaces:
            cluster.call_api("DELETE", "namespaces", namespace)
        cluster.call_api("DELETE", "persistentvolumes")

    def refresh_state(self):
        """Wait for the controllers, and make the result the baseline of the next command."""
        cluster, controllers = self._environment.cluster, self._environment.controllers
        self.state = wait_until_settled(cluster, controllers, self._namespaces)

    def list_keys(self, *kinds):
        """Return the sorted keys of the objects of `kinds`."""
        return sorted(key for key in self.state if key[0] in kinds)

    def write_chart(self, chart):
        """Write the model `chart` to ./chart."""
        manifest = render_manifest(chart, self.namespace)
        write_chart(self._directory / "chart", manifest)
        self.trace.append(f"# ./chart is {chart}")
        self._append_verbose_text(manifest)

    def create_pvc(self, namespace, name):
        """Create the PVC `name` in `namespace`, as a user who restores a backup would."""
        pvc = {"metadata": {"name": name}, "spec": make_pvc_spec()}
        url = build_url("PersistentVolumeClaim", namespace)
        if send_json(self._environment.cluster, "POST", url, pvc):
            self.trace.append(f"# PVC {namespace}/{name} is created outside the release")
            self.counts["external: create PVC"] += 1
            self.refresh_state()

    def run_kubectl(self, *arguments):
        """Run kubectl with `arguments`, each a string or JSON data, and take a new baseline."""
        arguments = [item if isinstance(item, str) else json.dumps(item) for item in arguments]
        return self._run_command("kubectl", "kubectl", arguments)

    def run_helm(self, *arguments):
        """Run plain Helm with `arguments`, and take a new baseline."""
        return self._run_command("helm", self.helm.binary, [*arguments, "-n", self.namespace])

    def run_remedy(self, arguments):
        """Run the printed kubectl `arguments`. Raise `Violation` if that loses an unnamed PVC."""
        before = self.state
        self.run_kubectl(*arguments)
        self.counts["remedy: kubectl"] += 1
        named = {argument.rpartition("/")[2] for argument in arguments}
        self._check_losses(before, named if "delete" in arguments else set())

    def run_storagegen(self, *arguments, fault=None):
        """Run storagegen with `arguments` and `fault`. Return its result, or raise `Violation`."""
        before = self.state
        arguments = [*arguments, "-n", self.namespace]
        result = self._run_command("storagegen", self.helm.launcher, arguments, fault)
        self._count_command(arguments, result)
        if "Traceback (most recent call last)" in result.output:
            raise Violation("crash", result.output.splitlines()[-1])
        allowed_pvcs = parse_allowed_pvcs(arguments) | self._inherited_pvcs
        self._inherited_pvcs = allowed_pvcs if result.outcome == "killed" else set()
        self._check_losses(before, allowed_pvcs)
        # Recovery from a killed run precedes the checks, and it writes.
        is_recovery = ("Secret", self.namespace, f"storagegen.lock.{RELEASE}") in before
        changed_keys = oracle.find_changed_objects(before, self.state)
        if result.outcome == "refused" and changed_keys and not is_recovery:
            raise Violation("refusal changed objects", changed_keys)
        return result

    def _check_losses(self, before, allowed_pvcs):
        for loss in oracle.find_losses(before, self.state):
            if loss.pvc_name not in allowed_pvcs:
                raise Violation(f"PVC {loss.kind}", loss.detail)
            self.counts[f"allowed loss: {loss.kind}"] += 1

    def _run_command(self, name, program, arguments, fault=None):
        self.trace.append(f"$ {name} {shlex.join(arguments)}")
        command, gateway = [program, *arguments], self._environment.gateway
        result = run_with_fault(command, self.helm.env, self._directory, gateway, fault)
        subjects = (f"[{error.check}] {error.subject}" for error in result.errors)
        summary = [result.outcome, *dict.fromkeys(subjects)]
        if result.faulted_request:
            summary.append(f"fault: {fault} ({result.faulted_request})")
        self.trace.append(f"  -> {'; '.join(summary)}")
        self._append_verbose_text(result.output)
        self.last_output = result.output
        self.refresh_state()
        return result

    def _append_verbose_text(self, text):
        if self._verbose:
            self.trace.append(textwrap.indent(text.rstrip(), "     | "))

    def _count_command(self, arguments, result):
        flags = {item.partition("=")[0] for item in arguments if item.startswith("--")}
        self.counts.update(f"flag: {flag}" for flag in flags)
        self.counts.update([f"command: {arguments[0]}", f"outcome: {result.outcome}"])
        if result.outcome == "refused":
            self.counts.update({f"refusal: {error.check}" for error in result.errors})
        elif result.faulted_request and result.outcome != "killed":
            self.counts["failure: refused write"] += 1
