"""Argo CD's repo-server and cmp-server on loopback, and a client for them."""

import json
import os
import re
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
import yaml

from tests.support.process import allocate_ports, run_in_background, wait_until
from tests.support.tools import ROOT, require_tool

API_VERSIONS = ["v1", "example.com/v1"]
HASH_KEY = "the-key-in-the-sidecars-secret"

# The field number of each parameter's equivalent in Argo CD's message ApplicationSourceHelm.
_HELM_FIELDS = {
    "values-files": 1,
    "set": 2,
    "set-string": 2,
    "release-name": 3,
    "values": 4,
    "set-file": 5,
    "ignore-missing-value-files": 8,
    "skip-crds": 9,
    "namespace": 11,
    "kube-version": 12,
    "api-versions": 13,
    "skip-tests": 14,
    "skip-schema-validation": 15,
}


def _encode_varint(number):
    if number < 128:
        return bytes([number])
    return bytes([number & 127 | 128]) + _encode_varint(number >> 7)


def encode_message(*fields):
    """Encode `fields`, which are (number, value) pairs, as a protobuf message."""
    message = b""
    for number, value in fields:
        if isinstance(value, bool):
            message += _encode_varint(number << 3) + _encode_varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            message += _encode_varint(number << 3 | 2) + _encode_varint(len(content)) + content
    return message


def decode_field(message, field_number):
    """Yield the values of the field `field_number` in the protobuf `message`."""
    remaining = iter(message)

    def read_varint(byte):
        return byte if byte < 128 else byte & 127 | read_varint(next(remaining)) << 7

    for byte in remaining:
        tag, size = read_varint(byte), read_varint(next(remaining))
        content = bytes(next(remaining) for _ in range(size)) if tag & 7 == 2 else size
        if tag >> 3 == field_number:
            yield content


def encode_plugin_source(parameters, name=""):
    """Return the `plugin` field of an Application's source, with `parameters` and `name`."""

    def encode_value(value):
        if isinstance(value, dict):
            return 3, encode_message(
                *((1, encode_message((1, key), (2, text))) for key, text in value.items())
            )
        return (
            (4, encode_message(*((1, item) for item in value)))
            if isinstance(value, list)
            else (5, value)
        )

    entries = [
        (3, encode_message((1, key), encode_value(value))) for key, value in parameters.items()
    ]
    return 11, encode_message((1, name), *entries)


def encode_helm_source(parameters):
    """Return the `helm` field that is equivalent to `parameters` under native Helm support."""
    fields = [(6, "v3")]
    for name, value in parameters.items():
        number = _HELM_FIELDS[name]
        if isinstance(value, dict):
            as_string = [(3, True)] if name == "set-string" else []
            fields += [
                (number, encode_message((1, key), (2, text), *as_string))
                for key, text in value.items()
            ]
        elif isinstance(value, list):
            fields += [(number, item) for item in value]
        else:
            fields.append((number, {"true": True, "false": False}.get(value, value)))
    return 7, encode_message(*fields)


def to_parameter_list(parameters):
    """Convert the mapping `parameters` to the list that an Application has."""
    collections = {str: "string", list: "array", dict: "map"}
    return [{"name": name, collections[type(value)]: value} for name, value in parameters.items()]


class RepoServer:
    """A gRPC client for the repo-server."""

    def __init__(self, channel, address, redis):
        self._channel = channel
        self.address, self.redis = address, redis

    def _call(self, method, *fields):
        call = self._channel.unary_unary(f"/repository.RepoServerService/{method}")
        return call(encode_message(*fields), timeout=120)

    @staticmethod
    def _encode_source(repository, path, *fields):
        url = f"file://{repository}"
        return encode_message((1, url)), encode_message((1, url), (2, path), (4, "main"), *fields)

    def generate(self, repository, path, *source_fields):
        """Return the objects of the app at `path` in `repository`, with `source_fields`."""
        repo, source = self._encode_source(repository, path, *source_fields)
        response = self._call(
            "GenerateManifest",
            *[(1, repo), (2, "main"), (3, True), (5, "team_shop"), (8, "dest"), (10, source)],
            *[(14, "v1.33.2+k3s1"), *((15, version) for version in API_VERSIONS), (18, True)],
            *[(24, "*"), (25, "retail")],
        )
        return [json.loads(manifest) for manifest in decode_field(response, 1)]

    def list_parameter_names(self, repository, path):
        """Return the parameters that the plugin announces for `path` in `repository`."""
        repo, source = self._encode_source(repository, path, encode_plugin_source({}))
        (plugin,) = decode_field(self._call("GetAppDetails", (1, repo), (2, source), (6, True)), 6)
        return [next(decode_field(parameter, 1)).decode() for parameter in decode_field(plugin, 1)]


def start_component(name, *arguments, directory, path_directories=(), **env):
    """Start the Argo CD component `name` in `directory`, with `path_directories` ahead on PATH."""
    env["PATH"] = os.pathsep.join(map(str, [*path_directories, os.environ["PATH"]]))
    env["ARGOCD_BINARY_NAME"] = name  # all components are one executable
    return run_in_background(
        require_tool("argocd"), *arguments, log=directory / f"{name}.log", env=env, cwd=directory
    )


def _iter_sidecars():
    """Yield the name of each sidecar in values.yaml, and the plugin spec that it reads."""
    dockerfile = (ROOT / "argocd/Dockerfile").read_text()
    specs = {
        destination: spec
        for spec, destination in re.findall(r"COPY (\S+) (\S+)/plugin.yaml", dockerfile)
    }
    values = yaml.safe_load((ROOT / "argocd/values.yaml").read_text())
    for sidecar in values["repoServer"]["extraContainers"]:
        (argument,) = sidecar.get("args", ["--config-dir-path=/home/argocd/cmp-server/config"])
        yield sidecar["name"], ROOT / specs[argument.removeprefix("--config-dir-path=")]


@contextmanager
def start_repo_server(directory, **server_env):
    """Start the repo-server, Redis and the sidecars, whose /tmp is `directory`/NAME/tmp."""
    redis_port, port, metrics_port = allocate_ports(3)
    redis, address = f"127.0.0.1:{redis_port}", f"127.0.0.1:{port}"
    helm, sidecars = require_tool("helm3").parent, dict(_iter_sidecars())
    with ExitStack() as stack:
        # Not under pytest's directory: a socket's path is limited to about 100 characters.
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        start = stack.enter_context
        command = (require_tool("redis-server"), "--bind", "127.0.0.1", "--port", redis_port)
        start(run_in_background(*command, log=directory / "redis.log", cwd=directory))
        for name, spec in sidecars.items():
            (directory / name / "tmp").mkdir(parents=True)
            shutil.copy(spec, directory / name / "plugin.yaml")
            sidecar = start_component(
                *("argocd-cmp-server", f"--config-dir-path={directory / name}"),
                directory=directory / name,
                path_directories=[ROOT / "bin", helm],
                ARGOCD_PLUGINSOCKFILEPATH=sockets,
                STORAGEGEN_HASH_KEY=HASH_KEY,
                TMPDIR=directory / name / "tmp",
                HOME=None,
                XDG_CACHE_HOME=None,
            )
            start(sidecar)
        (directory / "tmp").mkdir()
        server = start_component(
            *("argocd-repo-server", "--disable-tls", f"--redis={redis}"),
            *("--address=127.0.0.1", f"--port={port}"),
            *("--metrics-address=127.0.0.1", f"--metrics-port={metrics_port}"),
            directory=directory,
            path_directories=[helm],
            ARGOCD_PLUGINSOCKFILEPATH=sockets,
            ARGOCD_GPG_ENABLED="false",
            ARGOCD_ASK_PASS_SOCK=sockets / "ask" / "pass.sock",
            TMPDIR=directory / "tmp",
            **server_env,
        )
        (sockets / "ask").mkdir()
        start(server)
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 200)]
        channel = start(grpc.insecure_channel(address, options))
        grpc.channel_ready_future(channel).result(timeout=90)
        wait_until(lambda: all((sockets / f"{name}.sock").exists() for name in sidecars))
        yield RepoServer(channel, address, redis)
