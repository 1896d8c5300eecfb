"""`--recreate` of a Secret or a ConfigMap whose live object has keys that are not the chart's."""

import json
from base64 import b64decode, b64encode

import pytest

from tests.support.objects import make_config_map, make_secret
from tests.support.release import FAILURE_FLAGS


def get_secret_values(release):
    data = release.list_objects("secrets")["conf"]["data"]
    return {key: b64decode(value).decode() for key, value in data.items()}


def apply_as_controller(release, item):
    flags = ("--server-side", "--field-manager=controller")
    release.run_kubectl("apply", *flags, "-f", "-", stdin=json.dumps(item))


def test_keys_of_other_managers_survive_recreation_and_undo(release):
    release.set_objects(
        make_secret(stringData={"changed": "1", "removed": "1"}),
        make_config_map(data={"changed": "1", "removed": "1"}),
    ).run("install")
    release.patch_object("secrets", "conf", {"data": {"patched": b64encode(b"p").decode()}})
    apply_as_controller(release, make_secret(stringData={"applied": "a"}))
    foreign_fields = {"data": {"ca.crt": ""}, "binaryData": {"blob": "AAE="}}
    release.patch_object("configmaps", "conf", foreign_fields | {"immutable": True})
    foreign_values = {"patched": "p", "applied": "a"}

    release.set_objects(
        make_secret(type="example.com/new", stringData={"changed": "2", "added": "2"}),
        make_config_map(data={"changed": "2", "added": "2"}),
    )
    flags = ("--recreate=Secret/conf", "--recreate=ConfigMap/conf")
    for extra_flags, code, chart_values in (
        (FAILURE_FLAGS, 1, {"changed": "1", "removed": "1"}),
        ((), 0, {"changed": "2", "added": "2"}),
    ):
        uids = release.get_uids("configmaps")
        release.run("upgrade", *flags, *extra_flags, code=code)
        assert release.get_uids("configmaps") != uids
        assert get_secret_values(release) == chart_values | foreign_values
        config_map = release.list_objects("configmaps")["conf"]
        assert config_map["data"] == chart_values | {"ca.crt": ""}
        assert config_map["binaryData"] == {"blob": "AAE="}


@pytest.mark.parametrize("has_managers", [True, False])
def test_keys_are_attributed_by_the_manifests_after_a_restore_from_backup(release, has_managers):
    def make_immutable_secret(**values):
        data = {key: b64encode(value.encode()).decode() for key, value in values.items()}
        return make_secret(immutable=True, data=data)

    release.set_objects(make_immutable_secret(changed="1", removed="1"))
    release.run("install", *(["--server-side=false"] if release.helm.name == "helm4" else []))
    backup = make_immutable_secret(changed="1", removed="1", foreign="f")
    metadata = release.list_objects("secrets")["conf"]["metadata"]
    backup["metadata"] = {key: metadata[key] for key in ("name", "labels", "annotations")}
    release.run_kubectl("delete", "secret/conf")
    release.cluster.create(backup, namespace=release.namespace)
    if not has_managers:
        release.patch_object("secrets", "conf", {"metadata": {"managedFields": [{}]}})

    for value in ("2", "3"):
        release.set_objects(make_immutable_secret(changed=value))
        release.run("upgrade", "--recreate=Secret/conf")
        assert get_secret_values(release) == {"changed": value, "foreign": "f"}
