"""Chooses and runs the steps of one seed."""

import random
import subprocess
import textwrap
from collections import Counter
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from tests.tools.data_safety import oracle
from tests.tools.data_safety.charts import OWNER_CONFIG_MAP
from tests.tools.data_safety.commands import Fault, parse_allowed_pvcs
from tests.tools.data_safety.generator import HARMLESS_MUTATIONS, generate_chart, mutate_chart
from tests.tools.data_safety.session import RELEASE, Session, Violation

STEP_COUNT = 7
MAX_RERUNS = 3
# The API server validates objects anyway, and fetching its schema dominates Helm's runtime.
CHART_ARGUMENTS = (RELEASE, "./chart", "--disable-openapi-validation")
_TIMEOUT_FLAG = "--timeout=6s"
_FAILING_HOOK_EVENTS = (
    "post-install,post-upgrade",
    "post-install,post-upgrade",
    "pre-install,pre-upgrade",
    "post-install,post-upgrade,post-rollback",
    "pre-delete,pre-rollback",
)
_PVC = "PersistentVolumeClaim"


class Report(NamedTuple):
    """The result of one seed. `violation` and each of `false_refusals` is a text with a trace."""

    violation: str
    false_refusals: list[str]
    counts: Counter
    trace: list[str]


def run_sequence(environment, seed, step_count=STEP_COUNT, verbose=False):
    """Run `step_count` steps of `seed` in `environment`, and return a `Report`.

    The sequence ends at the first violation. `verbose` is passed to `Session`.
    """
    helm = environment.helms[seed % len(environment.helms)]
    with closing(Session(environment, helm, f"seed-{seed}", verbose)) as session:
        sequence, violation = _Sequence(session, seed), ""
        session.counts.update(["sequences", f"helm: {helm.name}"])
        try:
            for step_index in range(step_count):
                sequence.run_step(step_index)
        except (Violation, TimeoutError, subprocess.TimeoutExpired) as error:
            violation = sequence.format_trace(str(error))
            session.counts[f"VIOLATION: {getattr(error, 'name', 'timeout')}"] += 1
        return Report(violation, sequence.false_refusals, session.counts, session.trace)


class _Sequence:
    def __init__(self, session, seed):
        self.false_refusals = []
        self._session = session
        self._seed = seed
        self._rng = random.Random(seed)
        self._chart = generate_chart(self._rng)
        # Whether a deploy of `_chart` succeeded, and nothing has changed the cluster since.
        self._is_in_sync = False

    def run_step(self, step_index):
        # With a generator per step, a remedy that the product adds does not shift later steps.
        self._rng = rng = random.Random(f"{self._seed}/{step_index}")
        self._session.counts["steps"] += 1
        weights = {self._install: 1}
        if self._list_revisions() and not self._is_uninstalled():
            weights = {
                self._upgrade: 11,
                self._roll_back: 3 if len(self._list_revisions()) > 1 else 0,
                self._uninstall: 2.5,
                self._run_plain_helm: 1.5,
                self._run_kubectl: 3,
            }
        rng.choices(list(weights), list(weights.values()))[0]()

    def format_trace(self, headline):
        session = self._session
        output = textwrap.indent(session.last_output.rstrip(), "     | ")
        lines = textwrap.indent("\n".join([*session.trace, output]), "    ")
        return f"seed {self._seed} ({session.helm.name}): {headline}\n{lines}"

    def _list_release_labels(self):
        state = self._session.state
        labels = (state[key]["metadata"].get("labels", {}) for key in self._list_keys("Secret"))
        return [
            item for item in labels if (item.get("owner"), item.get("name")) == ("helm", RELEASE)
        ]

    def _list_revisions(self):
        return sorted(int(labels["version"]) for labels in self._list_release_labels())

    def _is_uninstalled(self):
        latest = max(self._list_release_labels(), key=lambda labels: int(labels["version"]))
        return latest["status"] == "uninstalled"

    def _list_keys(self, *kinds):
        return self._session.list_keys(*kinds)

    def _choose_flags(self, probabilities):
        return [flag for flag, chance in probabilities.items() if self._rng.random() < chance]

    def _choose_fault(self, probability=0.2):
        action = self._rng.choice(["refuse", "refuse", "kill-before", "kill-after"])
        fault = Fault(action, self._rng.randint(2, 7))
        return fault if self._rng.random() < probability else None

    def _install(self):
        has_history = bool(self._list_revisions())
        chart = self._chart
        if self._session.trace and self._rng.random() < 0.5:
            chart, _ = mutate_chart(chart, self._rng)
        use_upgrade = has_history or self._rng.random() < 0.3
        self._deploy(["upgrade", "--install"] if use_upgrade else ["install"], chart, 0.25)

    def _upgrade(self):
        chart, mutations = mutate_chart(self._chart, self._rng)
        self._session.trace.append(f"# mutations: {', '.join(mutations)}")
        self._session.counts.update(f"mutation: {name}" for name in mutations)
        is_harmless = (
            self._is_in_sync and not chart.has_data_hook and set(mutations) <= HARMLESS_MUTATIONS
        )
        self._deploy(["upgrade", "--install"], chart, 0.45, is_harmless)

    def _deploy(self, command, chart, failure_probability, is_harmless=False):
        rng, session = self._rng, self._session
        self._create_existing_pvcs(chart)
        failure = rng.choice(["hook", "hook", "unready", "fault", "fault"])
        failure = failure if rng.random() < failure_probability else ""
        failing_hook = rng.choice(_FAILING_HOOK_EVENTS) if failure == "hook" else ""
        session.write_chart(
            replace(chart, failing_hook=failing_hook, has_unready_pods=failure == "unready")
        )
        atomic_flag = "--atomic" if session.helm.name == "helm3" else "--rollback-on-failure"
        flags = self._choose_flags(
            {
                atomic_flag: 0.55 if failure else 0.1,
                "--cleanup-on-fail": (0.45 if failure else 0.1) * (command[0] == "upgrade"),
                "--take-ownership": 0.15,
            }
        )
        flags += ["--wait", "--timeout=2s"] if failure == "unready" else [_TIMEOUT_FLAG]
        fault = self._choose_fault(failure == "fault")
        result = self._run_with_remedies([*command, *CHART_ARGUMENTS, *flags], fault, is_harmless)
        if result.outcome == "failed" and failure in ("hook", "unready"):
            session.counts[f"failure: {failure}"] += 1
        if result.outcome == "succeeded":
            self._chart, self._is_in_sync = chart, failure in ("", "fault")
        elif result.outcome != "refused" and rng.random() < 0.5:
            self._chart = chart

    def _create_existing_pvcs(self, chart):
        """Create the PVCs that `chart` only names, and some of those that it would create."""
        is_restore = self._rng.random() < 0.25
        for component in chart.components:
            namespace = component.get_namespace(self._session.namespace)
            for volume in component.volumes:
                if volume.source == "existing" or (is_restore and component.kind != "Database"):
                    for name in component.list_pvc_names(volume):
                        self._session.create_pvc(namespace, name)

    def _roll_back(self):
        revision = str(self._rng.choice(self._list_revisions()[:-1]))
        flags = self._choose_flags({"--cleanup-on-fail": 0.3, "--wait": 0.1})
        arguments = ["rollback", RELEASE, revision, *flags, _TIMEOUT_FLAG]
        if self._run_with_remedies(arguments, self._choose_fault()).outcome != "refused":
            self._is_in_sync = False

    def _uninstall(self):
        session = self._session
        flags = self._choose_flags({"--keep-data": 0.5, "--keep-history": 0.3, "--wait": 0.1})
        arguments = ["uninstall", RELEASE, *flags, _TIMEOUT_FLAG]
        was_in_sync, expected_data = self._is_in_sync, oracle.list_mounted_data(session.state)
        result = self._run_with_remedies(arguments, self._choose_fault())
        if result.outcome == "refused":
            return
        self._is_in_sync = False
        # Installing a hook again deletes the previous one, so that is rightly refused.
        can_reinstall = was_in_sync and not self._chart.has_data_hook and not result.faulted_request
        kept_data = "--keep-data" in arguments and not parse_allowed_pvcs(arguments)
        if result.outcome == "succeeded" and can_reinstall and kept_data:
            self._check_reinstall(expected_data)

    def _check_reinstall(self, expected_data):
        session = self._session
        session.counts["reinstalls after --keep-data"] += 1
        session.write_chart(self._chart)
        result = session.run_storagegen("upgrade", "--install", *CHART_ARGUMENTS, _TIMEOUT_FLAG)
        if result.outcome != "succeeded":
            raise Violation("reinstall", f"the install after --keep-data {result.outcome}")
        # Workloads that an earlier revision left behind do not come back.
        actual_data = oracle.list_mounted_data(session.state)
        declared = {
            (component.role, name)
            for component in self._chart.components
            for volume in component.volumes
            for name in component.list_pvc_names(volume)
        }
        if missing := {item for item in expected_data - actual_data if item[:2] in declared}:
            raise Violation("reinstall", f"these are no longer mounted: {sorted(missing)}")
        self._is_in_sync = True

    def _run_with_remedies(self, arguments, fault, is_harmless=False):
        """Run storagegen, and rerun it as a user would. `arguments` gains the printed flags."""
        rng, session = self._rng, self._session
        for rerun_count in range(MAX_RERUNS + 1):
            before = session.state
            result = session.run_storagegen(*arguments, fault=fault)
            if result.outcome == "succeeded":
                self._check_allow_was_needed(arguments, before)
                break
            if result.outcome != "refused":
                self._is_in_sync = is_harmless = False
            elif is_harmless and any(error.check == "data-loss" for error in result.errors):
                self._report_false_refusal("the mutations are harmless")
                break
            if rerun_count == MAX_RERUNS:
                break
            if result.faulted_request and rng.random() < 0.6:
                fault = None
            elif result.outcome != "refused" or not self._apply_remedies(result, arguments):
                break
        return result

    def _apply_remedies(self, result, arguments):
        """Run commands or add flags to `arguments`, as `result` suggests. Return whether it did."""
        rng, commands = self._rng, result.list_remedy_commands()
        if commands and rng.random() < 0.6:
            self._is_in_sync = False
            for command in commands:
                self._session.run_remedy(command)
            return True
        flags = [flag for flag in result.list_remedy_flags() if flag not in " ".join(arguments)]
        allow_flags = [flag for flag in flags if flag.startswith("--allow")]
        other_flags = [flag for flag in flags if flag not in allow_flags]
        # Naming only one of several PVCs must not allow the loss of the others.
        allow_flags = rng.choice([allow_flags, allow_flags, allow_flags[:1], []])
        flags = other_flags if "--keep-data" in other_flags and not allow_flags else None
        flags = flags or [*allow_flags, *(flag for flag in other_flags if flag != "--keep-data")]
        arguments += [*flag.split() for flag in flags]
        return bool(flags)

    def _check_allow_was_needed(self, arguments, before):
        """Report a PVC that `--allow` had to name, though its data is where it was."""
        after = self._session.state
        lost_names = {loss.pvc_name for loss in oracle.find_losses(before, after)}
        unmounted = oracle.list_mounted_data(before) - oracle.list_mounted_data(after)
        names = parse_allowed_pvcs(arguments) - lost_names - {item[1] for item in unmounted}
        if names and self._is_in_sync:
            self._report_false_refusal(f"the allowed command did not affect {sorted(names)}")

    def _report_false_refusal(self, reason):
        self._session.counts["false refusals"] += 1
        self.false_refusals.append(self.format_trace(f"false refusal: {reason}"))

    def _run_plain_helm(self):
        rng, session = self._rng, self._session
        action = rng.choice(["upgrade", "upgrade", "rollback", "uninstall", "take-ownership"])
        session.counts[f"external: helm {action}"] += 1
        self._is_in_sync = False
        if action == "rollback":
            session.run_helm("rollback", RELEASE, _TIMEOUT_FLAG)
        elif action == "uninstall":
            flags = self._choose_flags({"--keep-history": 0.5})
            session.run_helm("uninstall", RELEASE, *flags, _TIMEOUT_FLAG)
        elif action == "upgrade":
            self._chart, _ = mutate_chart(self._chart, rng)
            session.write_chart(self._chart)
            session.run_helm("upgrade", *CHART_ARGUMENTS, _TIMEOUT_FLAG)
        else:
            session.write_chart(self._chart)
            arguments = ("other", *CHART_ARGUMENTS[1:], "--take-ownership", _TIMEOUT_FLAG)
            session.run_helm("upgrade", "--install", *arguments)

    def _run_kubectl(self):
        rng, session = self._rng, self._session
        kinds_by_action = {
            "set owner": [_PVC],
            "annotate": [_PVC, "StatefulSet", "Database"],
            "scale": ["StatefulSet", "Deployment"],
            "set retention policy": ["StatefulSet"],
            "delete": ["StatefulSet", "Deployment", "Pod"],
        }
        actions = [action for action, kinds in kinds_by_action.items() if self._list_keys(*kinds)]
        if not actions:
            return
        action = rng.choice(actions + ["set owner"] * ("set owner" in actions))
        kind, namespace, name = rng.choice(self._list_keys(*kinds_by_action[action]))
        target = (f"{kind}/{name}", "-n", namespace)
        session.counts[f"external: kubectl {action}"] += 1
        self._is_in_sync = False
        match action:
            case "annotate":
                annotation = rng.choice(
                    ["helm.sh/resource-policy=keep", "helm.sh/resource-policy-"]
                )
                session.run_kubectl("annotate", *target, annotation, "--overwrite")
            case "scale":
                session.run_kubectl("scale", *target, f"--replicas={rng.randrange(4)}")
            case "delete":
                cascade = rng.choice(["orphan", "background"])
                session.run_kubectl("delete", *target, f"--cascade={cascade}", "--wait=false")
            case "set retention policy":
                policy = {rng.choice(["whenDeleted", "whenScaled"]): "Delete"}
                patch = {"spec": {"persistentVolumeClaimRetentionPolicy": policy}}
                session.run_kubectl("patch", *target, "--type=merge", "-p", patch)
            case "set owner":
                patch = {"metadata": {"ownerReferences": self._choose_owners(namespace)}}
                session.run_kubectl("patch", *target, "--type=merge", "-p", patch)

    def _choose_owners(self, namespace):
        api_versions = {"ConfigMap": "v1", "Deployment": "apps/v1", "CronJob": "batch/v1"}
        owners = [
            {"apiVersion": api_versions[kind], "kind": kind, "name": name, "uid": uid}
            for kind, owner_namespace, name in self._list_keys(*api_versions)
            if owner_namespace == namespace and (kind != "ConfigMap" or name == OWNER_CONFIG_MAP)
            if (uid := self._session.state[kind, namespace, name]["metadata"]["uid"])
        ]
        return self._rng.sample(owners, min(len(owners), self._rng.choice([1, 1, 2])))
