"""A short run of the property test in tests/tools/data_safety, and tests of its oracle."""

from contextlib import closing
from dataclasses import replace

import pytest

from tests.tools.data_safety.charts import Chart, Component, Volume
from tests.tools.data_safety.environment import start_environment
from tests.tools.data_safety.oracle import find_changed_objects, find_losses
from tests.tools.data_safety.runner import CHART_ARGUMENTS, run_sequence
from tests.tools.data_safety.session import Session


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    with start_environment(tmp_path_factory.mktemp("data-safety")) as environment:
        yield environment


@pytest.mark.parametrize(("seed", "step_count"), [(1, 3), (4, 4)], ids=["helm4", "helm3"])
def test_no_command_loses_data(environment, seed, step_count):
    report = run_sequence(environment, seed, step_count)
    assert not report.violation, report.violation
    assert not report.false_refusals, report.false_refusals[0]
    assert report.counts["outcome: succeeded"]


def make_component(role, source="existing", kind="Deployment", **fields):
    return Component(role, kind, role, (Volume(source, role, "/data"),), **fields)


def replace_volume(component, **changes):
    return replace(component, volumes=(replace(component.volumes[0], **changes),))


def test_oracle_reports_exactly_the_losses_of_plain_helm(environment):
    declared = make_component("declared", "pvc")
    database = make_component("operator", kind="Database")
    swapped, nested, moved, removed = map(make_component, ["swapped", "nested", "moved", "removed"])
    renamed = make_component("renamed", "template", "StatefulSet")
    retained = make_component("retained", "template", "StatefulSet", replicas=2)
    scaled = make_component("scaled", "template", "StatefulSet", replicas=2, when_scaled="Delete")
    old_components = (
        declared,
        database,
        swapped,
        nested,
        moved,
        removed,
        renamed,
        retained,
        scaled,
    )
    new_components = (
        replace_volume(swapped, source="emptyDir"),
        replace_volume(nested, sub_path="v2"),
        replace_volume(moved, mount_path="/other"),
        replace(renamed, name="other"),
        replace(retained, replicas=1),
        replace(scaled, replicas=1),
    )
    with closing(Session(environment, environment.helms[0], "oracle")) as session:
        for component in (swapped, nested, moved, removed):
            session.create_pvc(session.namespace, component.name)
        session.write_chart(Chart(old_components))
        assert session.run_helm("install", *CHART_ARGUMENTS).outcome == "succeeded"
        before = session.state
        session.write_chart(Chart(new_components))
        assert session.run_helm("upgrade", *CHART_ARGUMENTS).outcome == "succeeded"
    assert {(loss.kind, loss.pvc_name) for loss in find_losses(before, session.state)} == {
        ("deleted", "declared"),
        ("deleted", "operator-1"),
        ("deleted", "scaled-scaled-1"),
        ("swapped", "swapped"),
        ("swapped", "renamed-renamed-0"),
        ("subPath", "nested"),
    }
    assert ("Deployment", "oracle", "moved") in find_changed_objects(before, session.state)
