"""Normalizes pod specs, so that specs that are equivalent to the API server compare equal."""

from contextlib import suppress

from postrender.errors import Error
from postrender.kubernetes.quantity import parse_quantity
from postrender.yaml_io.data import Data, get_scalar_text
from postrender.yaml_io.fields import Field, Tree

# The text forms of each field's default value, by field name at any depth.
_DEFAULTS = {
    "apiVersion": ("v1",),
    "defaultMode": ("420", "0644"),
    "dnsPolicy": ("ClusterFirst",),
    "failureThreshold": ("3",),
    "initialDelaySeconds": ("0",),
    "periodSeconds": ("10",),
    "protocol": ("TCP",),
    "restartPolicy": ("Always",),
    "schedulerName": ("default-scheduler",),
    "scheme": ("HTTP",),
    "terminationGracePeriodSeconds": ("30",),
    "terminationMessagePath": ("/dev/termination-log",),
    "terminationMessagePolicy": ("File",),
    **dict.fromkeys(("successThreshold", "timeoutSeconds"), ("1",)),
    **dict.fromkeys(("hostIPC", "hostNetwork", "hostPID", "readOnly", "stdin", "tty"), ("false",)),
    **dict.fromkeys(("priorityClassName", "subPath", "value", "workingDir"), ("",)),
}
_QUANTITY_MAP_FIELDS = ("limits", "requests")


def normalize_pod_spec(data: Data) -> Data:
    """Return `data` without default values and with quantities parsed, so `1` equals `1000m`."""
    if isinstance(data, list):
        return list(map(normalize_pod_spec, data))
    if not isinstance(data, dict):
        return data
    return {
        key: _parse_quantities(value) if key in _QUANTITY_MAP_FIELDS else normalize_pod_spec(value)
        for key, value in data.items()
        if isinstance(value, (dict, list)) or get_scalar_text(value) not in _get_defaults(data, key)
    }


def _get_defaults(parent: dict[str, Data], key: str) -> tuple[str, ...]:
    """Return the default values of `key` in the mapping `parent`."""
    if "image" not in parent:
        return _DEFAULTS.get(key, ())
    if key == "imagePullPolicy":
        name, _, digest = get_scalar_text(parent["image"]).rpartition("/")[2].partition("@")
        tag = name.partition(":")[2]
        return ("Always",) if tag == "latest" or not (tag or digest) else ("IfNotPresent",)
    # On a container, `restartPolicy: Always` is not the default: it declares a sidecar.
    return () if key == "restartPolicy" else _DEFAULTS.get(key, ())


def _parse_quantities(resources: Data) -> Data:
    field = Field(Tree(resources, ""))
    with suppress(Error):  # The API server reports an invalid quantity.
        return {name: parse_quantity(field[name]) for name in field.as_dict()}
    return resources
