"""Restarts across simulated sequences of upgrades, rollbacks and failures."""

import base64
import copy
import random

from postrender.render.context import DeployedManifests, RenderContext
from postrender.render.hashing.baseline import (
    build_restart_patch,
    find_stale_workloads,
    list_objects_to_read,
)
from postrender.render.pipeline import render_stream
from tests.support.objects import (
    HASH_ANNOTATION,
    build_plan,
    get_hash,
    make_config_map,
    make_secret,
    make_workload,
)
from tests.unit.render.upgrade_helpers import SALTED_CONFIG, make_stream


class ReleaseModel:
    """Simulates Helm 3: it applies config first, continues after errors, and deletes last."""

    def __init__(self, chart):
        self.live, self.running, self.restart_count = {}, {}, 0
        self.revisions = []  # pairs of a manifest and whether it succeeded
        self.apply(chart, [], rejected=())

    def upgrade(self, plan, chart, rejected=()):
        render_stream(plan, stream := make_stream(chart), self._create_context(plan))
        self.apply(
            [resource.data for resource in stream.iter_resources()],
            self._get_last_successful(),
            rejected,
        )

    def rollback(self, plan, manifest, rejected=()):
        rules = plan.hash_rules
        stale = find_stale_workloads(rules, make_stream(manifest), self._create_context(plan))
        self.apply(manifest, self.revisions[-1][0], rejected)
        for item in stale:
            metadata = self.live[item.name]["spec"]["template"]["metadata"]
            metadata.pop("annotations", None)
            if digest := get_hash(build_restart_patch(rules, item, "now")):
                metadata["annotations"] = {HASH_ANNOTATION: digest}
            self._restart(item.name)

    def apply(self, manifest, base, rejected):
        """`rejected` names the objects whose write fails, or "wait" for a readiness timeout."""
        base_objects = {item["metadata"]["name"]: item for item in base}
        for item in sorted(manifest, key=lambda item: "spec" in item):
            if (name := item["metadata"]["name"]) in rejected:
                continue
            old, new = self.live.get(name), copy.deepcopy(item)
            self.live[name] = new
            if "spec" not in new:
                continue
            if old and get_hash(old) and not (get_hash(new) or get_hash(base_objects[name])):
                new["spec"]["template"]["metadata"]["annotations"] = {
                    HASH_ANNOTATION: get_hash(old)
                }
            if new != old:
                self._restart(name)
        if not rejected:
            for name in base_objects.keys() - {item["metadata"]["name"] for item in manifest}:
                self.live.pop(name, None)
        self.revisions.append((manifest, not rejected))

    def get_config(self, name):
        (container,) = self.live[name]["spec"]["template"]["spec"]["containers"]
        names = (ref["name"] for source in container["envFrom"] for ref in source.values())
        return [self.live[source]["data"] for source in names]

    def _restart(self, name):
        self.running[name] = self.get_config(name)
        self.restart_count += 1

    def _get_last_successful(self):
        return next(manifest for manifest, succeeded in reversed(self.revisions) if succeeded)

    def _create_context(self, plan):
        last, succeeded = self.revisions[-1]
        deployed = DeployedManifests(
            make_stream(self._get_last_successful()), None if succeeded else make_stream(last)
        )
        refs = list_objects_to_read(plan.hash_rules, deployed)
        return RenderContext(deployed=deployed, live={ref: self.live[ref.name] for ref in refs})


def make_model_chart(config="A", password="A", image="A"):
    sources = [{"configMapRef": {"name": "conf"}}, {"secretRef": {"name": "password"}}]
    return [
        make_config_map(data={"a": config}),
        make_secret("password", data={"a": base64.b64encode(password.encode()).decode()}),
        make_workload("web", container={"envFrom": sources[:1]}),
        make_workload("db", container={"envFrom": sources, "image": image}),
    ]


def test_random_release_history_never_leaves_stale_config(monkeypatch):
    monkeypatch.setattr("postrender.render.hashing.key_derivation._ITERATIONS", 1)
    plans = [build_plan(f"configHash: {{salt: {salt}}}") for salt in ("false", "x" * 16)]
    for seed in [*range(120), 1059, 1145]:  # with the last two seeds, Helm keeps a stale hash
        rng, values = random.Random(seed), dict.fromkeys(("config", "password", "image"), "A")
        model = ReleaseModel(make_model_chart())
        for _ in range(12):
            failures = rng.choice([0, 0, 1, 1, 2])
            rejected = rng.sample(["conf", "password", "web", "db", "wait"], failures)
            plan = rng.choice(plans)
            if rng.random() < 0.25:
                model.rollback(plan, rng.choice(model.revisions)[0], rejected)
            else:
                values[rng.choice(list(values))] = rng.choice("AB")
                model.upgrade(plan, make_model_chart(**values), rejected)
                if not rejected:  # repeating the upgrade with any salt restarts nothing
                    count = (repeated := copy.deepcopy(model)).restart_count
                    repeated.upgrade(rng.choice(plans), make_model_chart(**values))
                    assert repeated.restart_count == count, f"seed {seed}"
            if not rejected:
                assert model.running == {name: model.get_config(name) for name in ("web", "db")}, (
                    f"seed {seed}"
                )


def test_retry_restarts_pods_only_if_config_was_not_applied():
    for rejected, expected in (["wait"], 0), (["conf"], 2):
        model, plan = ReleaseModel(make_model_chart()), build_plan(SALTED_CONFIG)
        model.upgrade(plan, make_model_chart("B"), rejected)
        before = model.restart_count
        for rejected_names in (["wait"], ["wait"], []):
            model.upgrade(plan, make_model_chart("B"), rejected_names)
        assert model.restart_count - before == expected
