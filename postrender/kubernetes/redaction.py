"""Finds the secret values in Kubernetes objects, to mask them there and to redact their copies."""

import re
from binascii import a2b_base64
from collections.abc import Callable, Iterator
from functools import cache

from postrender.errors import Error
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.system import redaction
from postrender.system.redaction import REDACTED
from postrender.yaml_io.data import FALSE_WORDS, TRUE_WORDS, Data, get_scalar_text

# `render` loads this module, so the patterns are compiled on first use.
_PUBLIC_FIELDS = ("apiVersion", "kind", "metadata", "type", "immutable")
_PUBLIC_ANNOTATION_PREFIXES = ("helm.sh/", "meta.helm.sh/", "argocd.argoproj.io/", "storagegen/")
# kubectl's copy of the whole object, and a chart's checksum, which allows a brute-force attack.
_SENSITIVE_ANNOTATION = r"(?i)last-applied|checksum.*(?:secret|password)"
# `key` must end a word, which excludes KEYCLOAK_URL.
_CREDENTIAL_NAME = r"(?i:passw(?:or)?d|passphrase|token|secret)|KEYS?(?![A-Z])|[Kk]eys?(?![a-z])"
_REFERENCE_NAME = r"(?i)(?:file|path|dir|name|namespace)$"  # as in PASSWORD_FILE and SECRET_NAME
_VARIABLE_REFERENCE = r"\$\(\w+\)"
_IMAGE_REFERENCE = r"[a-z0-9./_-]+:[0-9v][\w.-]*(?:@sha256:\w+)?"
_OBJECT_NAME = r"[a-z0-9.-]+"
_PLAIN_KEY = r"[A-Za-z]{1,13}(?:[._-][A-Za-z]{1,13})*"
_CRD_KIND = "CustomResourceDefinition"


class MaskedValue:
    """A secret `value` that can be compared, and that `redact_data` always replaces."""

    def __init__(self, value: Data) -> None:
        self._text = repr(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MaskedValue) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __repr__(self) -> str:
        return f"MaskedValue({hash(self)})"  # The structural diff aligns list items by `repr`.


def register_manifest(load_stream: Callable[[], ManifestStream]) -> None:
    """Register the secret values and the object names in the stream that `load_stream` returns.

    It is called only if there is output to redact.
    """

    @cache
    def load_resources() -> list[Resource]:
        try:
            return list(load_stream().iter_resources())
        except Error, OSError:
            return []  # The code that needs the stream reports this error.

    def read_each(read: Callable[[Resource], Iterator[str]]) -> Iterator[str]:
        for resource in load_resources():
            try:
                yield from read(resource)
            except Error:
                continue  # The message about an invalid document may be the text to redact.

    redaction.register_values(lambda: read_each(_iter_resource_values))
    redaction.register_names(lambda: read_each(_iter_resource_names))


def register_object(data: Data) -> None:
    """Register the secret values and the name of the object `data`."""
    if data.get("kind") != _CRD_KIND:
        redaction.register_values(lambda: _iter_secret_values(data))
    redaction.register_names(lambda: _iter_names(data))


def mask_secrets(data: Data) -> Data:
    """Return a copy of `data` with secret values wrapped in `MaskedValue`.

    The search is recursive, because a List or a custom resource may contain a Secret.
    """
    if isinstance(data, list):
        return list(map(mask_secrets, data))
    if not isinstance(data, dict):
        return data
    masked = {key: mask_secrets(value) for key, value in data.items()}
    is_secret = _is_secret(data)
    if is_secret:
        masked |= {key: _mask_value(data[key]) for key in data if key not in _PUBLIC_FIELDS}
    elif _is_credential_variable(data):
        masked["value"] = MaskedValue(data["value"])
    metadata = masked.get("metadata")
    if isinstance(metadata, dict) and isinstance(annotations := metadata.get("annotations"), dict):
        for key in annotations:
            is_private = is_secret and not key.startswith(_PUBLIC_ANNOTATION_PREFIXES)
            if is_private or re.search(_SENSITIVE_ANNOTATION, key):
                annotations[key] = _mask_value(annotations[key])
    return masked


def redact_data(data: Data) -> Data:
    """Return a printable copy of `data`, which is a result of `mask_secrets`."""
    if isinstance(data, dict):
        # Redacting part of an image name would reveal, say, that a user name is `postgres`.
        return {
            redact_key(key): value if _is_image(key, value) else redact_data(value)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return list(map(redact_data, data))
    if isinstance(data, MaskedValue):
        return REDACTED
    text = redaction.redact_value(get_scalar_text(data))
    return data if text == get_scalar_text(data) else text


def redact_key(key: str) -> str:
    """Redact the mapping key `key`. A plain word stays if it is only part of a longer word."""
    text = REDACTED if redaction.redact_value(key) == REDACTED else redaction.redact_output(key)
    return key if text == key else _RedactedKey(text)


def iter_scalars(data: Data) -> Iterator[str]:
    """Yield the text of each scalar value in `data`, at any depth."""
    if isinstance(data, (dict, list)):
        for child in data.values() if isinstance(data, dict) else data:
            yield from iter_scalars(child)
    else:
        yield get_scalar_text(data)


class _RedactedKey(str):
    """A key that equals only itself, so that two keys with the same redacted text both remain."""

    __slots__ = ()
    __eq__ = object.__eq__
    __hash__ = object.__hash__


def _is_image(key: str, value: Data) -> bool:
    return key == "image" and isinstance(value, str) and bool(re.fullmatch(_IMAGE_REFERENCE, value))


def _is_secret(data: dict[str, Data]) -> bool:
    # A reference to a Secret also has this `kind`, but no metadata or content.
    has_body = not data.keys().isdisjoint(("metadata", "data", "stringData"))
    return data.get("kind") == "Secret" and has_body


def _is_credential_variable(data: dict[str, Data]) -> bool:
    """Return whether `data` is an `env` entry with a literal value and a credential's name."""
    name, value = data.get("name"), data.get("value")
    if not isinstance(name, str) or value is None or isinstance(value, (dict, list)):
        return False
    text = get_scalar_text(value)
    is_switch = text.lower() in TRUE_WORDS | FALSE_WORDS  # as in ALLOW_EMPTY_PASSWORD
    if not text or is_switch or re.fullmatch(_VARIABLE_REFERENCE, text):
        return False
    return bool(re.search(_CREDENTIAL_NAME, name)) and not re.search(_REFERENCE_NAME, name)


def _mask_value(data: Data) -> Data:
    if isinstance(data, dict):
        return {key: MaskedValue(value) for key, value in data.items()}
    return None if data is None else MaskedValue(data)


def _iter_resource_values(resource: Resource) -> Iterator[str]:
    if _can_contain_secret(resource):
        yield from _iter_secret_values(resource.data | {"kind": resource.kind})


def _can_contain_secret(resource: Resource) -> bool:
    """Search the raw text of `resource`, so that most documents need no parse."""
    if resource.kind in ("Secret", _CRD_KIND, "ConfigMap") or resource.path:
        return resource.kind == "Secret" or bool(resource.path)  # List items are already parsed
    raw = resource.document.raw
    return b"Secret" in raw or b"value" in raw


def _iter_secret_values(data: Data) -> Iterator[str]:
    if isinstance(data, dict) and _is_secret(data):
        # An invalid Secret has its values under other keys, or at another depth.
        yield from (*iter_scalars(data[key]) for key in data if key not in _PUBLIC_FIELDS)
        yield from map(_try_decode_base64, iter_scalars(data.get("data")))
    elif isinstance(data, dict) and _is_credential_variable(data):
        yield get_scalar_text(data["value"])
    elif isinstance(data, (dict, list)):
        for child in data.values() if isinstance(data, dict) else data:
            yield from _iter_secret_values(child)


def _iter_resource_names(resource: Resource) -> Iterator[str]:
    return _iter_names(resource.data if resource.kind == "Secret" else resource.header.data)


def _iter_names(data: Data) -> Iterator[str]:
    """Yield the kind, the namespace and the name of the object `data`, and the keys of a Secret."""
    yield get_scalar_text(data.get("kind"))
    if isinstance(metadata := data.get("metadata"), dict):
        names = (get_scalar_text(metadata.get(key)) for key in ("namespace", "name"))
        yield from (name for name in names if re.fullmatch(_OBJECT_NAME, name))
    for field in ("data", "stringData") if _is_secret(data) else ():
        if isinstance(content := data.get(field), dict):
            yield from (key for key in content if re.fullmatch(_PLAIN_KEY, key))


def _try_decode_base64(value: str) -> str:
    """Return `value` decoded, or unchanged if it is not base64 of UTF-8 text."""
    try:
        return a2b_base64(value).decode()
    except ValueError:
        return value
