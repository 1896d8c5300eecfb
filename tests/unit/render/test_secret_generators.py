"""Hashing of the resources from which a controller generates a Secret."""

import pytest
import yaml

from tests.support.objects import (
    make_consumer,
    make_resource,
    make_secret,
)
from tests.unit.render.hash_helpers import KEY_A_CONSUMERS, make_mounting_workload, render_hash

SEALED = make_resource("bitnami.com/v1alpha1", "SealedSecret", "conf", spec={})
EXTERNAL_SECRET = make_resource("external-secrets.io/v1", "ExternalSecret", "conf", spec={})
CERTIFICATE = make_resource("cert-manager.io/v1", "Certificate", "x", spec={"secretName": "conf"})
PROVIDER = make_resource("secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", "vault", spec={})
VAULT = make_resource("example.com/v1", "Vaulted", "x", spec={"into": "conf"})
CSI_CONSUMER = make_mounting_workload(csi={"volumeAttributes": {"secretProviderClass": "vault"}})
SYNCED = "secretObjects: [{secretName: conf, data: [{key: a, objectName: one}]}, %s]"
GENERATORS_CONFIG = """configHash: {secretMakers: [
    {group: example.com, kind: Vaulted, secretName: spec.into, content: [spec.from.path]}]}"""


@pytest.mark.parametrize(
    ("generator", "spec", "restarts"),
    [
        (SEALED, "encryptedData: {a: X}", True),
        (SEALED, "encryptedData: {a: one, b: X}", False),
        (SEALED, "encryptedData: {b: X}, template: {data: {a: '{{ .b }}'}}", True),
        (SEALED, "encryptedData: {a: one}, template: {metadata: {labels: {v: X}}}", False),
        (EXTERNAL_SECRET, "data: [{secretKey: a, remoteRef: {version: X}}]", True),
        (EXTERNAL_SECRET, "data: [{secretKey: a}, {secretKey: b, remoteRef: {key: X}}]", False),
        (EXTERNAL_SECRET, "dataFrom: [{extract: {key: X}}], target: {name: conf}", True),
        (EXTERNAL_SECRET, "dataFrom: [{extract: {key: X}}], target: {name: other}", False),
        (EXTERNAL_SECRET, "data: [{secretKey: X}], target: {template: {engineVersion: X}}", False),
        (EXTERNAL_SECRET, "target: {template: {data: {a: b}, engineVersion: X}}", True),
        (EXTERNAL_SECRET, "secretStoreRef: {name: X}", True),
        (EXTERNAL_SECRET, "refreshInterval: X, target: {deletionPolicy: X}", False),
        (CERTIFICATE, "dnsNames: [X]", True),
        (CERTIFICATE, "privateKey: {size: X}", True),
        (CERTIFICATE, "renewBefore: X, secretTemplate: {labels: {v: X}}", False),
        (PROVIDER, "parameters: {objects: X}, " + SYNCED % "", True),
        (PROVIDER, SYNCED.replace("one", "X") % "", True),
        (PROVIDER, SYNCED % "{secretName: other, data: [{key: a, objectName: X}]}", False),
        (VAULT, "from: {path: X}", True),
        (VAULT, "from: {path: one, every: X}", False),
    ],
)
def test_generator_fields_that_determine_the_secret_are_hashed(generator, spec, restarts):
    def compute_hash(value):
        fields = yaml.safe_load("{" + spec.replace("X", value) + "}")
        return render_hash(
            KEY_A_CONSUMERS[1],
            {**generator, "spec": generator["spec"] | fields},
            config=GENERATORS_CONFIG,
        )

    assert (compute_hash("1") != compute_hash("2")) == restarts


def test_skipped_key_of_templated_generator_is_not_hashed():
    def compute_hash(value):
        spec = {"encryptedData": {"a": "1", "b": value}, "template": {"data": {"c": "d"}}}
        config = "configHash: {skip: [{kind: Secret, keys: [b]}]}"
        return render_hash(KEY_A_CONSUMERS[1], SEALED | {"spec": spec}, config=config)

    assert compute_hash("1") == compute_hash("2") is not None


def test_provider_class_generator_is_hashed_for_csi_volume():
    def compute_hash(**spec):
        return render_hash(CSI_CONSUMER, {**PROVIDER, "spec": {"provider": "vault", **spec}})

    assert (
        compute_hash()
        == compute_hash(parameters={}, secretObjects=[{"secretName": "x"}])
        is not None
    )
    assert compute_hash() != compute_hash(parameters={"objects": "x"})


def test_generator_hash_is_frozen_and_skippable_by_either_name():
    inputs = (KEY_A_CONSUMERS[1], {**CERTIFICATE, "spec": {"secretName": "conf", "isCA": True}})
    assert render_hash(*inputs) == render_hash(
        make_consumer(ref="secretRef"), make_secret(stringData={"spec.isCA": '"true"'})
    )
    for selector in ("{kind: Secret, name: conf}", "{kind: Certificate, name: x}"):
        assert render_hash(*inputs, config=f"configHash: {{skip: [{selector}]}}") is None
