"""Seeded markers are planted in Secrets and copied around a chart. No command may print one.

`$DISCLOSURE_SEEDS` is a comma-separated list of the seeds to run.
"""

import json
import os
import random
import string
from base64 import b32encode, b64encode
from urllib.parse import quote_plus

import pytest

from tests.support.findings import assert_finding
from tests.support.helm import on_one_helm
from tests.support.objects import (
    dump_yaml,
    make_config_map,
    make_hook,
    make_pvc,
    make_secret,
    make_workload,
)
from tests.support.policies import DENIAL_MESSAGE, install_deny_policy
from tests.support.release import extract_commands, make_job
from tests.support.simulated_node import start_pods

SEEDS = [int(seed) for seed in os.environ.get("DISCLOSURE_SEEDS", "2").split(",")]
FRAGMENT_LENGTH = 10  # The output may not have this many consecutive characters of any copy.
ALPHANUMERIC = string.ascii_letters + string.digits


def encode_base64(text):
    return b64encode(text.encode()).decode()


ENCODERS = (
    str,
    encode_base64,
    quote_plus,
    lambda text: encode_base64(encode_base64(text)),
    lambda text: b32encode(text.encode()).decode(),
    lambda text: json.dumps(text)[1:-1],
    lambda text: text.encode().hex(),
)


class Markers:
    """Generates markers and their copies from `seed`, and searches output for them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self._fragments = set()

    def create(self, length, punctuation=""):
        """Return a new marker of `length` characters, some of which are from `punctuation`."""
        body = self.random.choices(ALPHANUMERIC + punctuation, k=length - 4)
        marker = f"M7{''.join(body)}7M"
        for encode in ENCODERS:
            self._fragments |= self._split(encode(marker))
        return marker

    def copy(self, markers):
        """Return one of `markers` in a random encoding, at a random offset of a longer text."""
        marker, encode = self.random.choice(markers), self.random.choice(ENCODERS)
        return f"{'=' * self.random.randrange(60)}{encode(marker)};"

    def assert_absent(self, text):
        """Assert that `text` has no fragment of any marker, and return it."""
        assert not self._split(text) & self._fragments, text
        return text

    @staticmethod
    def _split(text):
        starts = range(len(text) - FRAGMENT_LENGTH + 1)
        return {text[start : start + FRAGMENT_LENGTH] for start in starts}


class Chart:
    """One revision of a chart, with new markers from `markers` in each kind of Secret."""

    def __init__(self, markers):
        self._markers = markers
        self.key_marker = markers.create(16)
        self.long_marker = markers.create(150, "/+")
        self.hook_marker = markers.create(90)
        quoted, listed, line = (markers.create(24, "&<\"\\' %é") for _ in range(3))
        self._values = [self.key_marker, self.long_marker, self.hook_marker, quoted, listed, line]
        data = {"a": encode_base64(self.key_marker), "b": encode_base64(quoted)}
        listed_secret = make_secret("listed", stringData={"a": listed})
        self._secrets = [
            make_secret("plain", data=data, stringData={"c": self.long_marker, "d": f"{line}\n"}),
            make_hook(
                make_secret("hooked", stringData={"a": self.hook_marker}), "pre-install,pre-upgrade"
            ),
            {"apiVersion": "v1", "kind": "List", "items": [listed_secret]},
        ]
        self._copies = self._make_copies()

    def copy(self):
        """Return a random copy of one of the markers."""
        return self._markers.copy(self._values)

    def dump(self, *extra_objects):
        """Return the manifest, with `extra_objects`."""
        return dump_yaml(*self._secrets, *self._copies, *extra_objects)

    def _make_copies(self):
        annotations = {"note": self.copy(), f"example.com/{self.key_marker}": "a"}
        data = {f"user-{self.key_marker}": "a", "file": f"a\n{self.copy()}\n{self.copy()}\n"}
        job = make_job(container=self._make_container())
        job["spec"]["template"]["metadata"]["annotations"] = annotations
        return [
            make_config_map(metadata={"annotations": annotations}, data=data),
            make_config_map("drifted", data={"a": "1"}),
            make_workload(
                container=self._make_container() | {"envFrom": [{"configMapRef": {"name": "conf"}}]}
            ),
            job,
            make_hook(make_config_map("hook", data={"a": self.copy()}), "post-upgrade"),
        ]

    def _make_container(self):
        values = [self.hook_marker, self.long_marker, self.copy(), self.copy()]
        env = [{"name": f"V{index}", "value": value} for index, value in enumerate(values)]
        env.append({"name": "API_TOKEN", "value": self._markers.create(20)})  # in no Secret
        self._markers.random.shuffle(env)
        return {"env": env, "args": [self.copy(), self.copy()]}


@pytest.fixture(params=SEEDS)
def markers(request):
    return Markers(request.param)


@pytest.fixture
def run(release, markers):
    """A function that runs a wrapper, asserts that it prints no marker, and returns its output."""

    def run_wrapper(verb, *flags, code=0):
        result = release.run(verb, *flags, code=code)
        prints_manifest = verb == "template" or "--dry-run" in flags
        return markers.assert_absent(result.stderr + ("" if prints_manifest else result.stdout))

    return run_wrapper


def run_on_stream(release, markers, manifest, *arguments, code=0):
    result = release.run_helm("storagegen", *arguments, stdin=manifest, code=code)
    return markers.assert_absent(result.stdout + result.stderr)


def test_no_command_prints_a_marker_over_the_life_of_a_release(release, markers, run):
    old_manifest, manifest = Chart(markers).dump(), Chart(markers).dump()
    release.set_manifest(old_manifest)
    assert "(hidden)" in run("diff")
    run("install", "--dry-run")
    run("install")

    live_marker = markers.create(80)
    release.patch_object("secrets", "plain", {"stringData": {"rotated": live_marker}})
    release.patch_object("configmaps", "drifted", {"data": {"a": markers.copy([live_marker])}})
    force = ["--force-conflicts"] if release.helm.name == "helm4" else []
    release.set_manifest(manifest)
    for flags in (["-o", "text"], ["-o", "markdown"], ["-o", "json"], ["--brief"]):
        output = run("diff", *flags, *force, code=1)
        assert all(text in output for text in ("job-changed", "drifted", "(hidden)"))
    assert_finding(run("upgrade", *force, code=1), "job-changed", "Job migrate", "(hidden)")

    (release.directory / "old.yaml").write_text(old_manifest)
    for output_format in ("text", "json"):
        check = ("check", "--release", release.name, "-o", output_format)
        assert "job-changed" in run_on_stream(release, markers, manifest, *check, code=1)
        explain = ("explain", "--since", "old.yaml", "-o", output_format)
        assert "(hidden)" in run_on_stream(release, markers, manifest, *explain)

    flags = ("--recreate", "Job/migrate", *force)
    run("upgrade", *flags, "--dry-run")
    run("upgrade", *flags)
    assert_finding(run("rollback", code=1), "job-changed", "Job migrate", "(hidden)")
    run("rollback", *flags, "--dry-run")
    run("rollback", *flags)
    for flags in (["--dry-run"], []):
        run_on_stream(release, markers, "", "uninstall", release.name, *flags)


def test_no_rejection_quotes_a_marker(release, cluster, markers, run):
    chart = Chart(markers)
    probe = make_config_map("denied", data={"a": "1"})
    message = f"'{DENIAL_MESSAGE}: ' + object.data.a"
    install_deny_policy(cluster, "configmaps", "object.metadata.name == 'denied'", probe, message)
    copies = " ".join(chart.copy() for _ in range(8))
    invalid_objects = [
        make_config_map("denied", data={"a": copies}),
        make_config_map("label", {"labels": {"a": chart.copy(), "b": chart.long_marker}}),
        make_config_map("key", data={chart.copy(): "a"}),
        make_workload("policy", container={"imagePullPolicy": chart.copy()}),
        make_secret("undecodable", data={"a": markers.create(30, "!")}),
        make_secret("nested", stringData={"a": {"b": markers.create(30)}}),
    ]
    release.set_manifest(chart.dump(*invalid_objects))
    for arguments in (["install"], ["diff", "-o", "json"]):
        output = run(*arguments, code=1)
        assert all(text in output for text in (DENIAL_MESSAGE, "imagePullPolicy", "(hidden)"))
    run_on_stream(release, markers, chart.dump(*invalid_objects), "check", code=1)

    # With --allow, the errors come from Helm: first for new objects, then for patches.
    assert "(hidden)" in run("install", "--allow=rejected", code=1).partition("Error: ")[2]
    release.run_helm("uninstall", release.name)
    names = ("label", "key")
    valid_objects = [*map(make_config_map, names), make_workload("policy"), make_secret("nested")]
    release.set_manifest(chart.dump(*valid_objects)).run("install")
    for objects in (invalid_objects[:4], invalid_objects[4:]):
        release.set_manifest(chart.dump(*objects))
        assert "Error: " in run("upgrade", "--allow=rejected", "--debug", code=1)
    invalid_hook = make_hook(make_config_map("invalid", {"labels": {"a": chart.hook_marker}}))
    release.set_manifest(chart.dump(*valid_objects, invalid_hook))
    assert "(hidden)" in run(
        "upgrade", "--allow=rejected", release.atomic_flag, "--timeout=1s", code=1
    )


def test_failed_uninstall_quotes_no_marker(release, markers, run):
    chart = Chart(markers)
    hook = make_config_map("invalid", {"labels": {"a": chart.long_marker, "b": chart.copy()}})
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-delete"}
    release.set_manifest(chart.dump(hook))
    run("install")
    arguments = ("uninstall", release.name, "--allow=rejected")
    assert "(hidden)" in run_on_stream(release, markers, "", *arguments, code=1)


def test_requested_manifests_keep_their_secret_values(release, markers):
    chart = Chart(markers)
    release.set_manifest(chart.dump())
    outputs = [
        release.run("template"),
        release.run("install", "--dry-run"),
        release.run_helm("storagegen", "render", stdin=chart.dump()),
    ]
    for result in outputs:
        assert (chart.long_marker in result.stdout, "(hidden)" in result.stdout) == (True, False)
        markers.assert_absent(result.stderr)


@on_one_helm
def test_plain_words_in_a_secret_corrupt_no_report_and_no_remedy(release, default_class):
    words = ("postgres", "web", "error", "data-loss", "removed", "annotate", release.namespace)
    secret = make_secret(stringData={f"key{index}": word for index, word in enumerate(words)})
    release.set_objects(secret, make_pvc("postgres", "standard")).run("install")
    start_pods(release.cluster, release.namespace)
    release.set_objects(secret)
    report = json.loads(release.run("diff", "-o", "json", code=1).stdout)
    assert report["release"] == f"{release.namespace}/web"
    assert [(each["name"], each["change"]) for each in report["objects"]] == [
        ("postgres", "removed")
    ]
    stderr = release.assert_refused("upgrade")
    assert "(hidden)" not in stderr + str(report["findings"])
    assert "--allow data-loss" in stderr
    release.run_remedy(extract_commands(stderr)[0])
    release.run("upgrade")
