"""Hashing of the objects in `configHash.external`."""

import pytest

from postrender.kubernetes.objects import ObjectRef
from postrender.render.context import RenderContext
from tests.support.objects import (
    get_render_error,
    make_consumer,
    make_secret,
)
from tests.unit.render.hash_helpers import KEY_A_CONSUMERS, render_hash


@pytest.mark.parametrize("entry", ["secrets/a", "a=secrets/other"])
def test_external_files_hash_like_the_object(entry):
    config = f"configHash: {{external: [{{kind: Secret, name: conf, files: [{entry}]}}]}}"
    consumer, files = make_consumer(ref="secretRef"), {"secrets/a": "1", "secrets/other": "1"}
    assert render_hash(consumer, config=config, files=files) == render_hash(consumer, make_secret())
    assert "files[0]: can't read secrets/" in get_render_error(config, consumer)


EXTERNAL = "configHash: {external: [{kind: Secret, name: conf, files: [%s]}]}"


def test_unused_external_file_is_an_error():
    message = get_render_error(EXTERNAL % "a.txt", KEY_A_CONSUMERS[1], files={"a.txt": "1"})
    assert "by the keys a, but the config gives only a.txt" in message


def test_same_name_in_other_namespace_does_not_shadow_external_source():
    consumer, other_namespace_secret = (
        make_consumer(ref="secretRef"),
        make_secret(metadata={"namespace": "b"}, data={}),
    )
    actual = render_hash(consumer, other_namespace_secret, config=EXTERNAL % "a", files={"a": "1"})
    assert actual == render_hash(consumer, make_secret())


FROM_CLUSTER = "configHash: {external: [{kind: Secret, name: conf}]}"


def test_external_object_without_files_requires_a_cluster():
    consumer, live = (
        make_consumer(ref="secretRef"),
        {ObjectRef("v1", "Secret", "", "conf"): {"data": {"a": "MQ=="}}},
    )
    assert render_hash(
        consumer, config=FROM_CLUSTER, context=RenderContext(live=live)
    ) == render_hash(consumer, make_secret())
    assert "external[0]: has no `files`" in get_render_error(FROM_CLUSTER, consumer)

    assert (
        render_hash(consumer, config=FROM_CLUSTER, context=(context := RenderContext(live={})))
        is None
    )
    assert "Secret conf" in context.diagnostics[0].text
