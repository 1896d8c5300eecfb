"""Amazon EFS."""

from postrender.drivers.record import Driver
from postrender.drivers.rules import (
    Rule,
    allow_at_most_one,
    allow_only_for,
    get_integer,
    require_together,
)
from postrender.drivers.value_types import (
    BOOLEAN,
    INTEGER,
    OCTAL,
    TEXT,
    Integer,
    Matching,
    OneOf,
    define_keys,
)

_FILE_SYSTEM_KEYS = "fileSystemId fileSystemIdConfigRef fileSystemIdSecretRef"

EFS = Driver(
    "EFS",
    "efs.csi.aws.com",
    parameters={
        "provisioningMode": OneOf("efs-ap s3files-ap"),
        **define_keys("fileSystemId basePath subPathPattern az", TEXT),
        **define_keys(
            "fileSystemIdConfigRef fileSystemIdSecretRef",
            Matching(r"[^/]+/[^/]+/[^/]+", "NAMESPACE/NAME/KEY"),
        ),
        "directoryPerms": OCTAL,
        **define_keys("uid gid", INTEGER),
        **define_keys("gidRangeStart gidRangeEnd", Integer(1)),
        **define_keys(
            "ensureUniqueDirectory reuseAccessPoint enforceZoneAffinity enableTagging", BOOLEAN
        ),
    },
    rules=[
        # A class with no parameters at all is the usual way to bind statically provisioned PVs.
        Rule(
            "a class that provisions volumes requires provisioningMode",
            "provisioningMode",
            lambda params: params and "provisioningMode" not in params,
        ),
        Rule(
            "provisioningMode requires fileSystemId, fileSystemIdConfigRef or "
            "fileSystemIdSecretRef",
            f"provisioningMode {_FILE_SYSTEM_KEYS}",
            lambda params: (
                "provisioningMode" in params and not params.keys() & _FILE_SYSTEM_KEYS.split()
            ),
        ),
        allow_at_most_one(_FILE_SYSTEM_KEYS),
        require_together("gidRangeStart", "gidRangeEnd"),
        Rule(
            "gidRangeStart must be below gidRangeEnd",
            "gidRangeStart gidRangeEnd",
            lambda params: (
                get_integer(params, "gidRangeStart") >= get_integer(params, "gidRangeEnd", 1)
            ),
        ),
        allow_only_for("reuseAccessPoint", "provisioningMode", "efs-ap"),
        allow_only_for("az", "provisioningMode", "efs-ap"),
    ],
    supports_expansion=False,
)
