"""Hetzner Cloud's volumes."""

from postrender.drivers.record import Driver
from postrender.drivers.rules import CSI_PREFIX
from postrender.drivers.value_types import TEXT, Matching

HETZNER = Driver(
    "Hetzner",
    "csi.hetzner.cloud",
    parameters={
        "labels": Matching(
            r"([^=,]+(=[^=,]*)?(,[^=,]+(=[^=,]*)?)*)?", "KEY=VALUE, comma-separated"
        ),
        "fsFormatOptions": TEXT,
    },
    # This Secret contains the LUKS passphrase.
    encryption_keys=(f"{CSI_PREFIX}node-publish-secret-name",),
)
