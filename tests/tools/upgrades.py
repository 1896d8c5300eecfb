"""Compare storagegen's verdicts on real major upgrades with plain Helm's results.

Run it as `python -m tests.tools.upgrades`. To compare two versions of storagegen, run it once per
--checkout and diff the --verdicts files.
"""

import argparse
import gzip
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.findings import Finding, parse_findings, parse_planned_steps
from tests.support.helm import HELM_NAMES
from tests.support.process import run_command
from tests.support.release import Release, extract_flags
from tests.support.simulated_node import DEFAULT_CLASS, start_pods
from tests.support.standalone import iter_helms
from tests.support.tools import ROOT, require_corpus

# An error from one of these checks predicts that plain Helm fails.
_HELM_FAILURE_CHECKS = {"missing-crd", "rejected", "class-changed", "claim-changed", "job-changed"}
_CORPUS_NAMESPACE = "apps"


@dataclass(frozen=True)
class Verdict:
    """The predictions of `upgrade --dry-run` and `check` for one upgrade, and the actual result."""

    helm_fails: bool
    step_count: int  # in the dry run's plan
    dry_run_errors: dict  # the subjects of the errors, by check name
    check_errors: dict  # the same, from the `check` command
    flags: list  # with which storagegen completed the upgrade, if plain Helm fails

    @property
    def dry_run_predicts_failure(self):
        # A plan of several steps repairs something on which plain Helm would fail.
        return self.step_count > 1 or not _HELM_FAILURE_CHECKS.isdisjoint(self.dry_run_errors)

    @property
    def check_predicts_failure(self):
        return not _HELM_FAILURE_CHECKS.isdisjoint(self.check_errors)

    @property
    def other_failed_checks(self):
        """The checks that refuse the upgrade although plain Helm may complete it."""
        return sorted(self.dry_run_errors.keys() - _HELM_FAILURE_CHECKS)

    @property
    def is_clean(self):
        """Whether plain Helm succeeds, and storagegen neither refuses nor repairs anything."""
        has_errors = self.dry_run_errors or self.check_errors
        return not (self.helm_fails or has_errors or self.dry_run_predicts_failure)

    def to_json(self):
        """Return the verdict as JSON data that contains no message wording."""
        return {
            "helmFails": self.helm_fails,
            "stepCount": self.step_count,
            "dryRunErrors": self.dry_run_errors,
            "checkErrors": self.check_errors,
            "flags": self.flags,
        }


def evaluate_upgrade(release, name):
    """Return the `Verdict` on the corpus upgrade `name`, deployed as `release`.

    If plain Helm fails, also assert that storagegen succeeds with the flags that it suggests.
    """
    _install_old_version(release, name)
    manifest = _read_manifest(release, name, "new")
    dry_run = release.set_manifest(manifest).run("upgrade", "--dry-run=server", code=None)
    dry_run_errors = _group_errors(release, parse_findings(dry_run.stderr))
    assert bool(dry_run.returncode) == bool(dry_run_errors), dry_run.stderr
    check_errors = _group_errors(release, _run_check(release, manifest))

    helm_fails = release.run_plain("upgrade", code=None).returncode != 0
    flags = extract_flags(dry_run.stderr) if helm_fails else []
    release.run_helm("uninstall", release.name)
    if helm_fails:
        _install_old_version(release, name)
        release.set_manifest(_read_manifest(release, name, "new")).run("upgrade", *flags)
        assert release.get_revision_statuses() == ["superseded", "deployed"]
        release.run_helm("uninstall", release.name)
    step_count = len(parse_planned_steps(dry_run.stderr))
    return Verdict(helm_fails, step_count, dry_run_errors, check_errors, flags)


def _run_check(release, manifest):
    arguments = ("check", "--release", release.name, "-n", release.namespace, "--output=json")
    helm = release.helm
    result = run_command(helm.launcher, *arguments, stdin=manifest, env=helm.env, code=None)
    return [Finding(**finding) for finding in json.loads(result.stdout)["findings"]]


def _group_errors(release, findings):
    subjects_by_check = {}
    for finding in findings:
        if finding.severity == "error":
            # The generated namespace depends on which upgrades ran earlier.
            subject = finding.subject.replace(f"{release.namespace}/", f"{_CORPUS_NAMESPACE}/")
            subjects_by_check.setdefault(finding.check, []).append(subject)
    return {check: sorted(subjects) for check, subjects in subjects_by_check.items()}


def _read_manifest(release, name, version):
    path = require_corpus() / f"upgrades/{name}.{version}.yaml.gz"
    text = gzip.decompress(path.read_bytes()).decode()
    return re.sub(rf'(?m)(namespace: )"?{_CORPUS_NAMESPACE}"?$', rf"\1{release.namespace}", text)


def _install_old_version(release, name):
    release.name, release.namespace = "rel", release.cluster.create_namespace()
    release.configure("configHash: {salt: for-the-corpus-of-upgrades}")
    release.set_manifest(_read_manifest(release, name, "old")).run_plain("install")
    start_pods(release.cluster, release.namespace)


def _report_accuracy(helm_name, verdicts):
    """Print a summary of `verdicts`, and return the number of wrong predictions."""
    outcomes = [
        (verdict.helm_fails, prediction)
        for verdict in verdicts
        for prediction in (verdict.dry_run_predicts_failure, verdict.check_predicts_failure)
    ]
    false_negatives, false_positives = outcomes.count((True, False)), outcomes.count((False, True))
    failure_count = sum(verdict.helm_fails for verdict in verdicts)
    print(
        f"{helm_name}: {len(verdicts)} upgrades, Helm fails {failure_count},",
        f"{false_negatives} false negatives, {false_positives} false positives",
        flush=True,
    )
    return false_negatives + false_positives


def _parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="upgrades to run (default: all)")
    parser.add_argument("--helm", choices=HELM_NAMES, help="run on this Helm only")
    parser.add_argument(
        "--checkout", type=Path, default=ROOT, metavar="DIR", help="run the plugin in DIR"
    )
    parser.add_argument("--verdicts", type=Path, metavar="FILE", help="write the verdicts as JSON")
    return parser.parse_args()


def main():
    """Evaluate the selected upgrades, and return 1 if a prediction is wrong."""
    arguments = _parse_arguments()
    names = arguments.names or sorted(
        {path.name.partition(".")[0] for path in require_corpus().glob("upgrades/*.gz")}
    )
    helm_names = [arguments.helm] if arguments.helm else HELM_NAMES
    report, wrong_count = {}, 0
    for helm, cluster, directory in iter_helms(helm_names, arguments.checkout.resolve()):
        cluster.create(DEFAULT_CLASS)
        verdicts = []
        for name in names:
            verdict = evaluate_upgrade(Release(helm, cluster, "", directory), name)
            verdicts.append(verdict)
            if not verdict.is_clean:
                print(helm.name, name, verdict, flush=True)
            report.setdefault(helm.name, {})[name] = verdict.to_json()
            # Write after each upgrade, so that an interrupted run keeps its results.
            if arguments.verdicts:
                arguments.verdicts.write_text(json.dumps(report, indent=2, sort_keys=True) + "\n")
        wrong_count += _report_accuracy(helm.name, verdicts)
    return 1 if wrong_count else 0


if __name__ == "__main__":
    sys.exit(main())
