"""A CSI driver whose volumes are sparse image files, mounted through loop devices.

The kubelet calls its Node service over gRPC; `sidecars` calls its controller methods directly.
Messages are bytes, and the integers in this module are the field numbers of CSI v1.
"""

import json
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event, Lock

import grpc

from tests.support.argocd import decode_field, encode_message
from tests.support.node.isolation import NODE_NAME
from tests.support.node.state import read_if_exists
from tests.support.node.storage_classes import DRIVER_NAME
from tests.support.process import run_command

TOPOLOGY_KEY = f"{DRIVER_NAME}/node"
# The kubelet watches this directory, so node-driver-registrar is unnecessary.
_SOCKET_PATH = Path("/var/lib/kubelet/plugins_registry/loop.sock")

_PLUGIN_INFO = encode_message((1, "CSIPlugin"), (2, DRIVER_NAME), (4, "1.0.0"))
_NODE_INFO = encode_message(
    (1, NODE_NAME), (3, encode_message((1, encode_message((1, TOPOLOGY_KEY), (2, NODE_NAME)))))
)
# STAGE_UNSTAGE_VOLUME, EXPAND_VOLUME and SINGLE_NODE_MULTI_WRITER, each a varint in field 1.
_NODE_CAPABILITIES = encode_message(
    *((1, encode_message((1, bytes([1 << 3, code])))) for code in (1, 3, 5))
)

_logger = logging.getLogger(__name__)


class StatusError(Exception):
    """Fails a call. Its arguments are the name of a gRPC status code and a message."""


@dataclass
class Volume:
    image_path: Path
    file_system: str
    expands_offline: bool
    size_at_staging: int = 0

    @property
    def has_grown_since_staging(self):
        return self.image_path.stat().st_size != self.size_at_staging


class LoopDriver:
    """Keeps its volumes under `state`. Sets `registered` when a kubelet has registered it."""

    def __init__(self, state):
        self.registered = Event()
        self._state = state
        self._volumes = {}
        self._lock = Lock()
        self._server = grpc.server(ThreadPoolExecutor(8))

    def create_volume(self, volume_id, size_bytes, parameters):
        """Create and format a volume according to the StorageClass's `parameters`."""
        volume = self._volumes[volume_id] = Volume(
            self._state.volumes / volume_id,
            file_system=parameters.get("fsType", "xfs"),
            expands_offline=parameters.get("expansion") == "offline",
        )
        with volume.image_path.open("wb") as image_file:
            image_file.truncate(size_bytes)
        run_command(f"mkfs.{volume.file_system}", "-q", volume.image_path)

    def expand_volume(self, volume_id, size_bytes):
        """Extend the image file to `size_bytes`. The file system keeps its size."""
        os.truncate(self._state.volumes / volume_id, size_bytes)

    def delete_volume(self, volume_id):
        """Delete the image file of `volume_id`, if it exists."""
        (self._state.volumes / volume_id).unlink(missing_ok=True)

    def start_server(self):
        """Serve the kubelet's plugin registration and the CSI Node service on one socket."""
        services = {
            "pluginregistration.Registration": {
                "GetInfo": lambda _: _PLUGIN_INFO,
                "NotifyRegistrationStatus": self._record_registration,
            },
            "csi.v1.Node": {
                "NodeGetInfo": lambda _: _NODE_INFO,
                "NodeGetCapabilities": lambda _: _NODE_CAPABILITIES,
                "NodeStageVolume": self._stage_volume,
                "NodeUnstageVolume": _unmount_volume,
                "NodePublishVolume": _publish_volume,
                "NodeUnpublishVolume": _unmount_volume,
                "NodeExpandVolume": self._expand_file_system,
            },
        }
        for service, methods in services.items():
            handlers = {
                name: grpc.unary_unary_rpc_method_handler(partial(self._handle_call, name, method))
                for name, method in methods.items()
            }
            service_handler = grpc.method_handlers_generic_handler(service, handlers)
            self._server.add_generic_rpc_handlers([service_handler])
        _SOCKET_PATH.parent.mkdir(parents=True, exist_ok=True)
        self._server.add_insecure_port(f"unix://{_SOCKET_PATH}")
        self._server.start()

    def _handle_call(self, name, method, request, context):
        try:
            with self._lock:
                return method(request) or b""
        except StatusError as error:
            code, message = error.args
        except (AssertionError, OSError) as error:  # run_command asserts the exit status.
            code, message = "INTERNAL", str(error)
        _logger.error("%s failed with %s: %s", name, code, message)
        return context.abort(grpc.StatusCode[code], message)

    def _record_registration(self, request):
        if any(decode_field(request, 1)):
            self.registered.set()

    def _stage_volume(self, request):
        volume_id, staging_path = _get_string(request, 1), _get_string(request, 3)
        if os.path.ismount(staging_path):
            return
        volume = self._volumes[volume_id]
        if volume.expands_offline and volume.has_grown_since_staging:
            run_command("e2fsck", "-fp", volume.image_path, code=None)
            run_command("resize2fs", volume.image_path)
        existing_devices = os.listdir("/sys/block")
        # `-o loop` sets autoclear: the device detaches at the last unmount, also after SIGKILL.
        run_command(
            "mount", "-t", volume.file_system, "-o", "loop", volume.image_path, staging_path
        )
        volume.size_at_staging = volume.image_path.stat().st_size
        device = _find_device(staging_path)
        if device.name not in existing_devices:
            with self._state.allocated_loop_devices.open("a") as record_file:
                print(device.name, file=record_file)
        _logger.info("staged %s on %s", volume_id, device)

    def _expand_file_system(self, request):
        if failure := read_if_exists(self._state.expansion_failure):
            raise StatusError(*json.loads(failure))
        volume_id, staging_path = _get_string(request, 1), _get_string(request, 4)
        volume = self._volumes[volume_id]
        if not volume.expands_offline:
            device = _find_device(staging_path)
            run_command("losetup", "--set-capacity", device)
            if volume.file_system == "xfs":
                run_command("xfs_growfs", staging_path)
            else:
                run_command("resize2fs", device)
        elif volume.has_grown_since_staging:
            message = f"volume {volume_id} has expansion=offline and is mounted"
            raise StatusError("FAILED_PRECONDITION", message)
        _logger.info("expanded the file system of %s", volume_id)


def _publish_volume(request):
    staging_path, target_path = _get_string(request, 3), _get_string(request, 4)
    if not os.path.ismount(target_path):
        os.makedirs(target_path, exist_ok=True)
        is_read_only = any(decode_field(request, 6))
        run_command("mount", "-o", "bind,ro" if is_read_only else "bind", staging_path, target_path)


def _unmount_volume(request):
    path = _get_string(request, 2)
    if os.path.ismount(path):
        run_command("umount", path)
    with suppress(FileNotFoundError):
        os.rmdir(path)


def _get_string(message, field_number):
    return next(decode_field(message, field_number)).decode()


def _find_device(mount_point):
    return Path(run_command("findmnt", "-no", "SOURCE", mount_point).stdout.strip())
