"""Reproduces the API request that Helm sends for each object of a release."""

import re
from dataclasses import dataclass
from typing import Self

from postrender.cluster.interface import WriteRequest
from postrender.helm.command import HelmCommand
from postrender.kubernetes.kinds import parse_object
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.source_text import FILENAME_ANNOTATION
from postrender.kubernetes.merge_patch import apply_client_side_patch, create_merge_patch
from postrender.kubernetes.objects import ApiObject
from postrender.yaml_io.data import (
    FALSE_WORDS,
    TRUE_WORDS,
    Data,
    PlainKey,
    PlainScalar,
    get_scalar_text,
)

HELM_FIELD_MANAGER = "helm"

_OCTAL = re.compile(r"[-+]?0[0-7]+")
_MIN_EXPONENT_NOTATION = 1e21  # Go's JSON encoder writes smaller whole floats as integers


@dataclass(frozen=True)
class ApplyStrategy:
    """How Helm writes objects: with a three-way patch, server-side apply, or a replacement."""

    server_side: bool = False
    forces_conflicts: bool = False
    replaces: bool = False
    is_helm_3: bool = True
    # Whether Helm 4 first migrates the managed fields of its client-side patches to its applies.
    takes_over_patches: bool = False

    @classmethod
    def from_command(
        cls,
        command: HelmCommand,
        *,
        is_helm_3: bool,
        was_server_side: bool | None,
        base_server_side: bool,
    ) -> Self:
        """Return the strategy that the flags of `command` select. Helm 3 has no server-side apply.

        `was_server_side` is the method of the revision that `--server-side=auto` follows, or None
        for an install. `base_server_side` is the method of the revision that is replaced.
        """
        is_install = was_server_side is None
        if is_helm_3:
            server_side = False
        elif command.get_value("--server-side", "auto") == "auto":
            server_side = is_install or bool(was_server_side)
        else:
            server_side = command.is_enabled("--server-side")
        may_have_patches = not is_install and (command.verb == "rollback" or not base_server_side)
        return cls(
            server_side=server_side,
            forces_conflicts=command.is_enabled("--force-conflicts"),
            replaces=command.is_enabled("--force", "--force-replace"),
            is_helm_3=is_helm_3,
            takes_over_patches=server_side and may_have_patches,
        )

    def predict_object(
        self, deployed: ApiObject | None, desired: ApiObject, live: ApiObject | None
    ) -> ApiObject:
        """Return `live` as it will be once Helm has written `desired`, without server defaults.

        `deployed` is the object in the previous revision's manifest.
        """
        if not live or self.replaces:
            return desired
        original = deployed or desired  # when Helm adopts an object, it diffs it against itself
        return parse_object(
            apply_client_side_patch(desired.ref.group, original.data, desired.data, live.data)
        )

    def build_request(
        self, desired: ApiObject, live: ApiObject | None, predicted: ApiObject
    ) -> WriteRequest | None:
        """Return Helm's request to change `live` to `desired`, or None if it would send none.

        `predicted` is the result of `predict_object`.
        """
        ref = desired.ref
        if self.server_side and desired.name:
            return WriteRequest(
                "apply", ref, desired.data, HELM_FIELD_MANAGER, self.forces_conflicts, strict=True
            )
        if not live:
            return WriteRequest("create", ref, desired.data, HELM_FIELD_MANAGER)
        if self.replaces:
            body = desired.copy()
            body["metadata"]["resourceVersion"].set(live.resource_version)
            return WriteRequest(
                "update", ref, body.data, HELM_FIELD_MANAGER, strict=not self.is_helm_3
            )
        return build_patch_request(live, predicted)


def build_patch_request(live: ApiObject, predicted: ApiObject) -> WriteRequest | None:
    """Return the merge patch that changes `live` to `predicted`, or None if they are equal."""
    patch = create_merge_patch(live.data, predicted.data)
    return WriteRequest("patch", live.ref, patch, HELM_FIELD_MANAGER) if patch else None


def to_api_object(resource: Resource, namespace: str) -> ApiObject:
    """Convert `resource` to the JSON that Helm sends for it.

    `namespace` is the release's namespace, or "" if the kind is cluster-scoped.
    """
    resource["metadata"].as_dict()  # raises an Error unless it is a mapping
    data = _to_json(resource.data) | {"apiVersion": resource.api_version, "kind": resource.kind}
    metadata = {
        key: value for key, value in (data.get("metadata") or {}).items() if key != "namespace"
    }
    if namespace:
        metadata["namespace"] = resource.namespace or namespace
    api_object = parse_object(data | {"metadata": metadata})
    api_object["metadata"]["annotations"].discard(FILENAME_ANNOTATION)
    for field in (api_object["metadata"]["labels"], api_object["metadata"]["annotations"]):
        field.update({key: "" for key, value in field.as_dict().items() if value is None})
    return api_object


def _to_json(data: Data) -> Data:
    if isinstance(data, dict):
        return {_normalize_key(key): _to_json(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(_to_json, data))
    return _resolve_scalar(data.text) if isinstance(data, PlainScalar) else data


def _normalize_key(key: str) -> str:
    return get_scalar_text(_resolve_scalar(key)) if isinstance(key, PlainKey) else key


def _resolve_scalar(text: str) -> Data:
    """Return the boolean, number or string as which go-yaml reads the unquoted `text`."""
    if text.lower() in TRUE_WORDS | FALSE_WORDS:
        return text.lower() in TRUE_WORDS
    digits = text.replace("_", "")
    try:
        return int(digits, 8 if _OCTAL.fullmatch(digits) else 0)
    except ValueError:
        pass
    try:
        number = float(digits)
    except ValueError:
        return text
    return int(number) if number.is_integer() and abs(number) < _MIN_EXPONENT_NOTATION else number
