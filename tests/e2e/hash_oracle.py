"""A second implementation of the config hash, written from docs/config-hash.md.

It imports nothing from `postrender`. It covers what the corpus uses: ConfigMaps and Secrets that
a pod references through `env`, `envFrom` and volumes, with `subPath` mounts and reloaders.
"""

import base64
import hashlib
from collections import defaultdict

RELOADER_SUFFIXES = (
    "config-reloader",
    "config-reloader-sidecar",
    "configmap-reload",
    "configmap-reloader",
)
PBKDF2_ROUNDS = 10_000
ALL_KEYS = object()


def compute_expected_hash(workload, objects, salt):
    """Return the hash of `workload` among `objects`, or None if it uses none of them."""
    if is_hook(workload):
        return None
    keys_by_source = defaultdict(set)
    for kind, name, key in iter_references(workload["spec"]["template"]["spec"]):
        keys_by_source[kind, name].add(key)

    digests, secret_names = {"ConfigMap": [], "Secret": []}, []
    for (kind, name), keys in keys_by_source.items():
        if source := find_source(objects, kind, name, workload["metadata"].get("namespace")):
            digests[kind].append(hash_source(source, keys))
            if kind == "Secret":
                secret_names.append(name.encode())

    parts = sorted(digests["ConfigMap"])
    if secret_names:
        password = hash_parts(*sorted(digests["Secret"]))
        pbkdf2_salt = hash_parts(b"storagegen", salt.encode(), *sorted(secret_names))
        parts.append(hashlib.pbkdf2_hmac("sha256", password, pbkdf2_salt, PBKDF2_ROUNDS))
    return hash_parts(*parts).hex() if parts else None


def hash_parts(*parts):
    """The function `D` of the documentation."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "big") + part)
    return digest.digest()


def hash_source(source, keys):
    if source["kind"] == "Secret":
        base64_values, text_values = source.get("data"), source.get("stringData")
    else:
        base64_values, text_values = source.get("binaryData"), source.get("data")
    content = {key: base64.b64decode(value or "") for key, value in (base64_values or {}).items()}
    content |= {key: (value or "").encode() for key, value in (text_values or {}).items()}

    parts = [source["kind"].encode(), source["metadata"]["name"].encode()]
    for key, value in sorted(content.items()):
        if ALL_KEYS in keys or key in keys:
            parts += [key.encode(), hashlib.sha256(value).digest()]
    return hash_parts(*parts)


def is_hook(item):
    return "helm.sh/hook" in (item["metadata"].get("annotations") or {})


def find_source(objects, kind, name, namespace):
    for item in objects:
        metadata = item["metadata"]
        is_visible = not namespace or metadata.get("namespace") in (None, namespace)
        if (item["kind"], metadata.get("name")) == (kind, name) and is_visible:
            return None if is_hook(item) else item
    return None


def get_list(parent, key):
    return parent.get(key) or []


def iter_references(pod_spec):
    """Yield the kind, the name and a key (or `ALL_KEYS`) of everything that `pod_spec` uses."""
    for container in get_list(pod_spec, "initContainers") + pod_spec["containers"]:
        for kind, prefix in (("ConfigMap", "configMap"), ("Secret", "secret")):
            for variable in get_list(container, "env"):
                if reference := (variable.get("valueFrom") or {}).get(f"{prefix}KeyRef"):
                    yield kind, reference["name"], reference["key"]
            for env_source in get_list(container, "envFrom"):
                if reference := env_source.get(f"{prefix}Ref"):
                    yield kind, reference["name"], ALL_KEYS

    for volume in get_list(pod_spec, "volumes"):
        sub_paths = collect_hashed_sub_paths(pod_spec, volume["name"])
        for projection in [volume, *get_list(volume.get("projected") or {}, "sources")]:
            for kind, field in (("ConfigMap", "configMap"), ("Secret", "secret")):
                if reference := projection.get(field):
                    name = reference.get("secretName") or reference["name"]
                    for key in select_mounted_keys(get_list(reference, "items"), sub_paths):
                        yield kind, name, key


def collect_hashed_sub_paths(pod_spec, volume_name):
    """Return the `subPath` of each mount that needs a restart. "" is the whole volume."""

    def collect_sub_paths(containers):
        mounts = [*get_list(container, "volumeMounts") for container in containers]
        return {mount.get("subPath") or "" for mount in mounts if mount["name"] == volume_name}

    containers, init_containers = pod_spec["containers"], get_list(pod_spec, "initContainers")
    sub_paths = collect_sub_paths(containers + init_containers) or {""}
    if "" in collect_sub_paths(filter(is_reloader, containers)):
        one_time_readers = [item for item in init_containers if not is_reloader(item)]
        return (sub_paths - {""}) | collect_sub_paths(one_time_readers)
    return sub_paths


def is_reloader(container):
    image_name = container["image"].partition("@")[0].rpartition("/")[2].partition(":")[0]
    return image_name.endswith(RELOADER_SUFFIXES)


def select_mounted_keys(items, sub_paths):
    if not items:
        return [sub_path or ALL_KEYS for sub_path in sub_paths]
    return [
        item["key"]
        for item in items
        if any(not path or f"{item['path']}/".startswith(f"{path}/") for path in sub_paths)
    ]
