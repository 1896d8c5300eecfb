"""Amazon EBS: the open-source driver, and the driver built into EKS Auto Mode."""

from postrender.drivers.record import Driver, SectionLayout, build_empty_parameters
from postrender.drivers.rules import (
    FILE_SYSTEM_KEY,
    Parameters,
    Rule,
    allow_at_most_one,
    allow_only_for,
    get_integer,
    require_dependency,
)
from postrender.drivers.value_types import (
    INTEGER,
    TEXT,
    Integer,
    LowercaseBoolean,
    Matching,
    OneOf,
    ValueType,
    define_keys,
)

_BOOLEAN = LowercaseBoolean()
_TYPES = "gp2 gp3 io1 io2 sc1 st1 standard"
_THROUGHPUT = Integer(125, 2000)
_MIN_IOPS = {"gp3": 3000, "io1": 100, "io2": 100}
_MAX_IOPS_PER_GIB = {"gp3": 500, "io1": 50, "io2": 1000}
_MAX_IOPS = {"gp3": 80_000, "io1": 64_000, "io2": 256_000}
_SHORTHANDS = ("type", "iops", "iopsPerGB", "throughput", "encrypted", "kmsKeyId")

_PARAMETERS: dict[str, ValueType] = {
    "type": OneOf(_TYPES),
    **define_keys("iops iopsPerGB", INTEGER),
    "throughput": _THROUGHPUT,
    **define_keys("encrypted allowAutoIOPSPerGBIncrease blockExpress ext4BigAlloc", _BOOLEAN),
    **define_keys("kmsKeyId tagSpecification*", TEXT),
    **define_keys(
        "blockSize inodeSize bytesPerInode numberOfInodes ext4ClusterSize",
        Matching(r"[A-Za-z0-9]+", "only letters and digits"),
    ),
}


def _require_min_iops(volume_type: str, minimum: int) -> Rule:
    return Rule(
        f"iops must be at least {minimum} for {volume_type}, without allowAutoIOPSPerGBIncrease",
        "iops type",
        lambda params: (
            params["type"] == volume_type
            and get_integer(params, "iops", minimum) < minimum
            and params.get("allowAutoIOPSPerGBIncrease") != "true"
        ),
    )


def _warn_above_cap(key: str, limits: dict[str, int]) -> Rule:
    caps = ", ".join(f"{maximum} for {volume_type}" for volume_type, maximum in limits.items())
    return Rule(
        f"the driver caps {key} at {caps}",
        f"{key} type",
        lambda params: (
            params["type"] in limits and get_integer(params, key) > limits[params["type"]]
        ),
        is_warning=True,
    )


def _is_throughput_too_high(parameters: Parameters) -> bool:
    iops = max(get_integer(parameters, "iops"), _MIN_IOPS["gp3"])
    return "iopsPerGB" not in parameters and get_integer(parameters, "throughput") * 4 > iops


_RULES = [
    allow_at_most_one("iops iopsPerGB"),
    allow_only_for("iops", "type", "gp3 io1 io2"),
    allow_only_for("iopsPerGB", "type", "gp3 io1 io2"),
    allow_only_for("throughput", "type", "gp3"),
    *(_require_min_iops(volume_type, minimum) for volume_type, minimum in _MIN_IOPS.items()),
    Rule(
        "throughput may be at most a quarter of iops, so 750 at the default of 3000; raise iops",
        "throughput iops",
        _is_throughput_too_high,
    ),
    *(allow_only_for(key, FILE_SYSTEM_KEY, "ext4") for key in ("ext4BigAlloc", "ext4ClusterSize")),
    *(
        allow_only_for(key, FILE_SYSTEM_KEY, "ext2 ext3 ext4")
        for key in ("bytesPerInode", "numberOfInodes")
    ),
    *(
        allow_only_for(key, FILE_SYSTEM_KEY, "ext2 ext3 ext4 xfs")
        for key in ("blockSize", "inodeSize")
    ),
    require_dependency("ext4ClusterSize", "ext4BigAlloc"),
    _warn_above_cap("iops", _MAX_IOPS),
    _warn_above_cap("iopsPerGB", _MAX_IOPS_PER_GIB),
    Rule(
        "io1 or io2 with neither iops nor iopsPerGB requires each PVC to have a "
        "VolumeAttributesClass that sets its IOPS",
        "type iops iopsPerGB",
        lambda params: (
            params["type"] in ("io1", "io2") and not params.keys() & {"iops", "iopsPerGB"}
        ),
        is_warning=True,
    ),
    Rule(
        "kmsKeyId encrypts the volumes, even with `encrypted: false`",
        "kmsKeyId encrypted",
        lambda params: "kmsKeyId" in params and params.get("encrypted") == "false",
        is_warning=True,
    ),
]
_ATTRIBUTES = {
    "type": OneOf(_TYPES),
    "iops": INTEGER,
    "throughput": _THROUGHPUT,
    "tagSpecification*": TEXT,
}
_MUTABLE_PARAMETERS = {key: key for key in ("type", "iops", "throughput")}
_DEFAULTS = {"type": "gp3", FILE_SYSTEM_KEY: "ext4"}


def _define_section(volume_types: str, *, auto_mode: bool) -> SectionLayout:
    return SectionLayout(
        "aws",
        shorthands={key: key for key in _SHORTHANDS},
        built_in_classes={name: {"type": name} for name in volume_types.split()},
        switches={"autoMode": auto_mode},
    )


EBS = Driver(
    "EBS",
    "ebs.csi.aws.com",
    parameters={
        **_PARAMETERS,
        **define_keys("allowAutoIOPSIncreaseOnModify blockAttachUntilInitialized", _BOOLEAN),
        "ext4EncryptionSupport": _BOOLEAN,
        "volumeInitializationRate": Integer(100, 300),
        "fsType": TEXT,
    },
    rejects_unknown_keys=True,
    ignores_key_case=True,
    defaults=_DEFAULTS,
    file_systems=OneOf("ext4 ext3 xfs ntfs"),
    rules=[*_RULES, allow_only_for("ext4EncryptionSupport", FILE_SYSTEM_KEY, "ext4")],
    encryption_keys=("encrypted", "kmsKeyId"),
    build_snapshot_parameters=build_empty_parameters,
    attributes=_ATTRIBUTES,
    mutable_parameters=_MUTABLE_PARAMETERS,
    in_tree_name="kubernetes.io/aws-ebs",
    platform_classes={"gp2-csi": "OpenShift", "gp3-csi": "OpenShift"},
    in_tree_classes={"gp2": "EKS"},
    section=_define_section("gp2 gp3 sc1 st1", auto_mode=False),
)

# This driver's source is not public. The keys are from its manual, so an unknown key is a warning.
EKS_AUTO_MODE = Driver(
    "EKS Auto Mode",
    "ebs.csi.eks.amazonaws.com",
    parameters={**_PARAMETERS, "type": OneOf(f"{_TYPES} sbp1 sbg1")},
    ignores_key_case=True,
    defaults=_DEFAULTS,
    file_systems=OneOf("ext4 ext3 ext2 xfs"),
    rules=_RULES,
    encryption_keys=("encrypted", "kmsKeyId"),
    build_snapshot_parameters=build_empty_parameters,
    attributes=_ATTRIBUTES,
    mutable_parameters=_MUTABLE_PARAMETERS,
    section=_define_section("gp3 sc1 st1", auto_mode=True),
)
