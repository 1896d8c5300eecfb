"""The container images, built from Debian's static busybox, as the node reaches no registry."""

import hashlib
import io
import json
import tarfile

from tests.support.node.packages import DEBIAN_ROOT
from tests.support.process import run_command

IMAGE = "localhost/busybox:1"
PAUSE_IMAGE = "localhost/pause:1"
_COMMANDS = {IMAGE: ["/bin/sh"], PAUSE_IMAGE: ["/bin/sleep", "2147483647"]}


def write_image_archive(path):
    """Write `IMAGE` and `PAUSE_IMAGE` to `path` in the format of `docker save`."""
    layer = _build_layer()
    architecture = run_command("dpkg", "--print-architecture").stdout.strip()
    members, manifest = {"layer.tar": layer}, []
    for index, (name, command) in enumerate(_COMMANDS.items()):
        config = {
            "architecture": architecture,
            "os": "linux",
            "config": {"Env": ["PATH=/bin"], "Cmd": command},
            "rootfs": {
                "type": "layers",
                "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"],
            },
        }
        members[f"{index}.json"] = json.dumps(config).encode()
        manifest.append({"Config": f"{index}.json", "RepoTags": [name], "Layers": ["layer.tar"]})
    members["manifest.json"] = json.dumps(manifest).encode()
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def _build_layer():
    """Return a tar archive of busybox, a symbolic link for each applet, and /tmp."""
    busybox = DEBIAN_ROOT / "bin/busybox"
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:

        def add_entry(name, entry_type, mode, link_target=""):
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode, entry.linkname = entry_type, mode, link_target
            archive.addfile(entry)

        for name, mode in {"bin": 0o755, "etc": 0o755, "tmp": 0o1777}.items():
            add_entry(name, tarfile.DIRTYPE, mode)
        archive.add(busybox, "bin/busybox")
        for applet in run_command(busybox, "--list").stdout.split():
            if applet != "busybox":
                add_entry(f"bin/{applet}", tarfile.SYMTYPE, 0o777, "busybox")
    return buffer.getvalue()
