"""Which workloads a deploy restarts when their config changes."""

import base64
import random
import re

import pytest

from tests.support.findings import assert_message, find_lines
from tests.support.gateway import make_status_response
from tests.support.objects import dump_yaml, get_hash, make_config_map, make_consumer, make_secret
from tests.support.process import write_chart
from tests.support.release import make_job
from tests.support.tools import read_real_stream

SALT_CONFIG = "configHash:\n  salt: sixteen-characters\n"
CHARTS = (
    "bitnami-postgresql",
    "bitnami-redis",
    "bitnami-rabbitmq",
    "bitnami-wordpress",
    "prometheus",
)


class RolloutTracker:
    """Detects the rollouts of a release's workloads from their `metadata.generation`."""

    def __init__(self, release):
        self._release = release
        self._generations = self._read_generations()

    def collect_rollouts(self):
        """Return the names of the workloads that changed since the previous call."""
        previous, self._generations = self._generations, self._read_generations()
        return {name for name, _ in self._generations.items() - previous.items()}

    def _read_generations(self):
        items = self._release.get("deployments,statefulsets,daemonsets")["items"]
        return {item["metadata"]["name"]: item["metadata"]["generation"] for item in items}


def test_adoption_restarts_nothing_and_a_config_change_restarts_its_consumers(
    release, default_class
):
    original = b"".join(map(read_real_stream, CHARTS)).decode()
    original = re.sub(r"(namespace: \"?)apps\b", rf"\g<1>{release.namespace}", original)
    changed = re.sub(r"(mariadb-password: ).*", r"\1bmV3", original)
    changed = changed.replace("appendonly yes", "appendonly no")
    changed = changed.replace("scrape_interval: 1m", "scrape_interval: 2m")  # A sidecar reloads it.
    consumers = {"rel-mariadb", "rel-wordpress", "rel-redis-master", "rel-redis-replicas"}
    release.configure(SALT_CONFIG)
    release.set_manifest(original).run_plain("install", "--no-hooks")
    tracker = RolloutTracker(release)
    try:
        for stream, expected in ((original, set()), (changed, consumers), (original, consumers)):
            release.set_manifest(stream).run("upgrade", "--no-hooks")
            assert tracker.collect_rollouts() == expected
    finally:
        release.run_helm("uninstall", release.name, "--no-hooks")  # Delete its ClusterRoles.


def make_objects(setting, password):
    return (
        make_config_map(data={"a": setting}),
        make_secret("password", data={"a": base64.b64encode(password.encode()).decode()}),
        make_consumer(name="web"),
        make_consumer("password", "secretRef", name="db"),
    )


def reject_writes(gateway, name):
    """Reject writes to the object `name` but not dry runs, as an overloaded webhook might."""

    def handle_request(request, forward):
        is_rejected = request.is_write and request.url.partition("?")[0].endswith(f"/{name}")
        return make_status_response(400) if is_rejected else forward()

    gateway.rule = handle_request


def generate_steps(seed):
    rng = random.Random(seed)
    for revision_count in range(1, 5):
        desired = rng.choice(["AA", "AB", "BA", "BB", rng.randint(1, revision_count)])
        yield desired, rng.choice([None, None, "conf", "password", "web"])
    yield rng.choice(["AA", "BB"]), None


# A step is a pair. Its first item is the two arguments of `make_objects` for an upgrade, or a
# revision number for a rollback. Its second item names the object whose writes fail.
SEQUENCES = {
    "new hash with old config": [("BA", "conf"), ("BA", None), (1, None)],
    "stale hash after rollback": [("BA", None), (1, "web"), (1, None), ("BA", None)],
    "seeded": list(generate_steps(1)),
}


@pytest.mark.parametrize("steps", SEQUENCES.values(), ids=SEQUENCES)
def test_no_pod_has_stale_config_after_a_successful_deploy(release, gateway, steps):
    def read_live_config():
        return {
            "web": release.list_objects("configmaps")["conf"]["data"],
            "db": release.list_objects("secrets")["password"]["data"],
        }

    release.configure(SALT_CONFIG)
    release.set_objects(*make_objects("A", "A")).run_plain("install")
    tracker, loaded_config, exit_codes = RolloutTracker(release), read_live_config(), []
    for desired, rejected_name in steps:
        reject_writes(gateway, rejected_name)
        options = {"env": gateway.env, "code": None if rejected_name else 0}
        if isinstance(desired, int):
            result = release.run("rollback", desired, **options)
        else:
            result = release.set_objects(*make_objects(*desired)).run("upgrade", **options)
        exit_codes.append(result.returncode)
        live_config = read_live_config()
        loaded_config |= {name: live_config[name] for name in tracker.collect_rollouts()}
        assert result.returncode or loaded_config == live_config, (desired, rejected_name)
    assert any(exit_codes)


def test_rotated_external_secret_restarts_its_consumers_on_the_next_upgrade(release):
    release.configure(SALT_CONFIG + "  external: [{kind: Secret, name: conf}]")
    release.set_objects(make_consumer(ref="secretRef"))
    assert_message(release.run("install").stderr, "storagegen.yaml:3", "Secret conf")
    release.cluster.create(make_secret(), namespace=release.namespace)
    release.run("upgrade")
    tracker = RolloutTracker(release)
    release.run("upgrade")
    assert not tracker.collect_rollouts()
    release.patch_object("secrets", "conf", {"stringData": {"a": "2"}})
    release.run("upgrade")
    assert tracker.collect_rollouts() == {"web"}


def test_suggested_skip_rule_stops_restarts_from_a_nondeterministic_key(release):
    secret = make_secret(stringData={"password": "{{ randAlphaNum 16 }}", "user": "admin"})
    write_chart(release.chart, dump_yaml(secret, make_consumer(ref="secretRef")))
    release.configure(SALT_CONFIG)
    release.run("install")
    stderr = release.run("upgrade").stderr
    assert_message(stderr, "password", "Secret", "Deployment web", "configHash.skip")

    tracker = RolloutTracker(release)
    release.configure(SALT_CONFIG + "  skip:\n" + re.search(r"(?m)^  - \{.*", stderr)[0])
    assert "configHash.skip" not in release.run("upgrade").stderr
    assert not tracker.collect_rollouts()
    assert get_hash(release.list_objects("deployments")["web"])


def test_explain_and_install_agree_on_whether_a_hook_is_placed(release):
    hook = make_job(metadata={"annotations": {"helm.sh/hook": "post-delete"}})
    release.configure("placement: [{match: {}, tolerations: [{key: pool, operator: Exists}]}]")
    release.set_objects(make_consumer(), hook)
    stream = release.run_plain("template").stdout
    explain_output = release.helm(
        "storagegen", "explain", stdin=stream, cwd=release.directory
    ).stdout
    install_log = release.run("install").stderr
    is_placed = "key: pool" in release.run_helm("get", "hooks", release.name).stdout
    assert is_placed == (release.helm.name == "helm4")
    for text in (explain_output, install_log):
        assert bool(find_lines(text, "Helm 3", "hooks")) != is_placed
