"""A Helm release that tests deploy with `helm storagegen` or with plain Helm."""

import json
import re
import shlex

from tests.support.objects import dump_yaml, make_hook, make_workload
from tests.support.process import run_command, run_in_background, write_chart, write_files


def make_job(name="migrate", metadata=None, **pod):
    """Return the Job `name` with extra `metadata`. `pod` holds extra pod spec fields."""
    job = make_workload(name, "Job", "batch/v1", metadata, restartPolicy="Never", **pod)
    del job["spec"]["selector"]
    return job


# With FAILURE_FLAGS, Helm applies every object and then times out on this hook, because the test
# cluster has no Job controller.
_STUCK_HOOK = make_hook(make_job("stuck"), "post-install,post-upgrade")
FAILING_HOOK = "{{ if .Values.fail }}\n" + dump_yaml(_STUCK_HOOK) + "{{ end }}\n"
FAILURE_FLAGS = ("--set=fail=true", "--timeout=1s")


def extract_commands(text):
    """Return the kubectl commands that `text` quotes in backticks."""
    return re.findall(r"`(kubectl [^`]+)`", text)


def extract_config(remedy):
    """Return the first config snippet that `remedy` quotes in backticks."""
    return re.search(r"`([^`]*\{[^`]*)`", remedy)[1]


def extract_flags(text):
    """Return the flags that the remedies in `text` suggest, as command-line arguments."""
    flags = re.findall(
        r"pass (--recreate \S+|--allow [\w-]+(?:=\w+/[\w.:-]*\w)?|--force-conflicts)", text
    )
    return [*flag.split() for flag in dict.fromkeys(flags)]


class Release:
    """The release `name` in `namespace`, whose chart and config are in `directory`.

    Methods that take `options` pass them to `run_command`.
    """

    def __init__(self, helm, cluster, namespace, directory, name="web"):
        self.helm = helm
        self.cluster = cluster
        self.namespace = namespace
        self.directory = directory
        self.name = name
        self.chart = directory / "chart"

    @property
    def atomic_flag(self):
        """The flag that makes this Helm version roll back on failure."""
        return "--atomic" if self.helm.name == "helm3" else "--rollback-on-failure"

    @property
    def log(self):
        """The output so far of the process from `start`."""
        return (self.directory / "log").read_text()

    def configure(self, config):
        """Write `config` to storagegen.yaml."""
        write_files(self.directory, {"storagegen.yaml": config})

    def set_objects(self, *items):
        """Write a chart whose templates are `items` and `FAILING_HOOK`, and return self."""
        write_chart(self.chart, dump_yaml(*items), FAILING_HOOK)
        return self

    def set_manifest(self, stream):
        """Write a chart that outputs `stream` without templating it, and return self."""
        write_chart(self.chart, '{{ .Files.Get "stream.yaml" }}', files={"stream.yaml": stream})
        return self

    def run(self, verb, *flags, **options):
        """Run `helm storagegen VERB` with `flags` on this release."""
        arguments = self._build_arguments(verb, flags)
        return self.helm("storagegen", *arguments, cwd=self.directory, **options)

    def run_plain(self, verb, *flags, **options):
        """Run `helm VERB` with `flags` on this release, without storagegen."""
        return self.helm(*self._build_arguments(verb, flags), cwd=self.directory, **options)

    def run_helm(self, *arguments, **options):
        """Run Helm with `arguments` in this release's namespace."""
        return self.helm(*arguments, "-n", self.namespace, cwd=self.directory, **options)

    def start(self, verb, *flags, env=None, log="log"):
        """Return a context manager that runs `storagegen VERB` with `flags` in the background.

        It bypasses Helm's plugin runner, so that signals reach storagegen. `env` holds extra
        variables, and `log` is the name of the output file.
        """
        env = self.helm.env | (env or {})
        command = (self.helm.launcher, *self._build_arguments(verb, flags))
        return run_in_background(*command, log=self.directory / log, env=env, cwd=self.directory)

    def assert_refused(self, verb, *flags, **options):
        """Assert that `verb` with `flags` exits with 1 and changes nothing. Return its stderr."""
        snapshot = self.cluster.take_snapshot(self.namespace)
        result = self.run(verb, *flags, code=1, **options)
        assert self.cluster.take_snapshot(self.namespace) == snapshot
        assert result.stdout == ""
        return result.stderr

    def run_remedy(self, command):
        """Run `command`, a command line that a remedy printed."""
        return run_command(*shlex.split(command), env=self.helm.env)

    def run_kubectl(self, *arguments, **options):
        """Run kubectl with `arguments` in this release's namespace."""
        return self.cluster.run_kubectl(*arguments, "-n", self.namespace, **options)

    def get(self, *arguments):
        """Return the parsed output of `kubectl get` with `arguments`, or None if not found."""
        return self.cluster.get(*arguments, "-n", self.namespace)

    def list_objects(self, plural):
        """Return the objects of the resource `plural` in this namespace, by name."""
        return self.cluster.list_objects(plural, self.namespace)

    def patch_object(self, plural, name, patch):
        """Apply the merge patch `patch` to the object `name` of the resource `plural`."""
        self.cluster.call_api("PATCH", plural, name, self.namespace, patch)

    def get_uids(self, *plurals):
        """Return the UID of each object of the resources `plurals`, by `(plural, name)`."""
        return {
            (plural, name): item["metadata"]["uid"]
            for plural in plurals
            for name, item in self.list_objects(plural).items()
        }

    def get_revision_statuses(self):
        """Return the status of each revision, oldest first."""
        history = self.run_helm("history", self.name, "-o", "json").stdout
        return [revision["status"] for revision in json.loads(history)]

    def _build_arguments(self, verb, flags):
        # The API server validates objects anyway, and fetching its schema dominates Helm's runtime.
        takes_chart = verb not in ("rollback", "uninstall")
        chart = (self.chart, "--disable-openapi-validation") if takes_chart else ()
        return (verb, self.name, *chart, "-n", self.namespace, *flags)
