"""Ceph's block devices (RBD) and its file system. The section's defaults are Rook's names."""

from postrender.drivers.record import IMMEDIATE, Driver, SectionLayout
from postrender.drivers.rules import (
    CSI_PREFIX,
    FILE_SYSTEM_KEY,
    Parameters,
    Rule,
    require_any,
    require_together,
)
from postrender.drivers.value_types import (
    BOOLEAN,
    INTEGER,
    JSON,
    TEXT,
    Matching,
    OneOf,
    ValueType,
    define_keys,
)

_FEATURE = "(layering|deep-flatten|exclusive-lock|object-map|fast-diff|journaling)"
_FEATURE_DEPENDENCIES = {
    "object-map": "exclusive-lock",
    "fast-diff": "object-map",
    "journaling": "exclusive-lock",
}
_COMMON: dict[str, ValueType] = {
    "clusterID": Matching(r".{1,36}", "text of up to 36 characters"),
    "encrypted": BOOLEAN,
    **define_keys("pool encryptionKMSID", TEXT),
    "volumeNamePrefix": Matching(r".+", "text, not empty"),
}
_COMMON_RULES = [
    require_any("clusterID"),
    require_any(f"{CSI_PREFIX}provisioner-secret-name {CSI_PREFIX}secret-name"),
    require_any(f"{CSI_PREFIX}node-stage-secret-name {CSI_PREFIX}secret-name"),
]
# I/O limits, which a VolumeAttributesClass can modify.
_QOS_LIMITS = {
    **{
        f"{bound}{direction}{unit}": Matching(r"[0-9]+|max", "a non-negative integer, or max")
        for bound in ("base", "max")
        for direction in ("", "Read", "Write")
        for unit in ("Iops", "Bps")
    },
    **define_keys(
        """iopsPerGiB readIopsPerGiB writeIopsPerGiB bpsPerGiB readBpsPerGiB writeBpsPerGiB
        baseVolSizeBytes""",
        Matching(r"[0-9]+", "a non-negative integer"),
    ),
}


def _get_features(parameters: Parameters) -> list[str]:
    return parameters.get("imageFeatures", "").split(",")


def _require_feature(feature: str, dependency: str) -> Rule:
    return Rule(
        f"the image feature {feature} requires {dependency}",
        "imageFeatures",
        lambda params: feature in _get_features(params) and dependency not in _get_features(params),
    )


def _build_rook_parameters(namespace: str, driver: str) -> Parameters:
    """Return the cluster ID and the Secret references that Rook creates in `namespace`."""
    secrets = {
        "provisioner": "provisioner",
        "controller-expand": "provisioner",
        "controller-publish": "provisioner",
        "node-stage": "node",
    }
    parameters = {"clusterID": namespace}
    for call, role in secrets.items():
        parameters[f"{CSI_PREFIX}{call}-secret-name"] = f"rook-csi-{driver}-{role}"
        parameters[f"{CSI_PREFIX}{call}-secret-namespace"] = namespace
    return parameters


def _build_snapshot_parameters(class_parameters: Parameters) -> Parameters:
    """Return the cluster ID, and the provisioner's Secret as the snapshotter's."""
    parameters = {"clusterID": class_parameters.get("clusterID", "")}
    for field in ("name", "namespace"):
        fallback = class_parameters.get(f"{CSI_PREFIX}secret-{field}", "")
        value = class_parameters.get(f"{CSI_PREFIX}provisioner-secret-{field}") or fallback
        parameters[f"{CSI_PREFIX}snapshotter-secret-{field}"] = value
    return parameters


RBD = Driver(
    "Ceph RBD",
    "rbd.csi.ceph.com",
    parameters={
        **_COMMON,
        "dataPool": Matching(r".+", "text, not empty"),
        "topologyConstrainedPools": JSON,
        "imageFeatures": Matching(
            f"({_FEATURE}(,{_FEATURE})*)?",
            f"some of {_FEATURE[1:-1].replace('|', ', ')}, comma-separated",
        ),
        "tryOtherMounters": BOOLEAN,
        "cephLogStrategy": OneOf("remove compress preserve", ignore_case=True),
        **define_keys("stripeUnit stripeCount objectSize encryptionKeySize", INTEGER),
        "encryptionType": OneOf("block file"),
        "encryptionSectorSize": OneOf("512 1024 2048 4096"),
        **define_keys(
            """imageFormat journalPool mounter mapOptions unmapOptions mkfsOptions cephLogDir
            encryptionCipher integrityMode""",
            TEXT,
        ),
        **_QOS_LIMITS,
    },
    rules=[
        *_COMMON_RULES,
        require_any("pool topologyConstrainedPools"),
        *(
            _require_feature(feature, dependency)
            for feature, dependency in _FEATURE_DEPENDENCIES.items()
        ),
        Rule(
            "the image feature journaling requires `mounter: rbd-nbd`, or tryOtherMounters",
            "imageFeatures mounter tryOtherMounters",
            lambda params: (
                "journaling" in _get_features(params)
                and params.get("mounter") != "rbd-nbd"
                and params.get("tryOtherMounters") != "true"
            ),
        ),
        require_together("stripeUnit", "stripeCount"),
        Rule(
            "objectSize must be a power of two",
            "objectSize",
            lambda params: int(params.get("objectSize", 1)).bit_count() != 1,
        ),
    ],
    encryption_keys=("encrypted",),
    build_snapshot_parameters=_build_snapshot_parameters,
    attributes=_QOS_LIMITS,
    mutable_parameters={key: key for key in _QOS_LIMITS},
    section=SectionLayout(
        "ceph",
        shorthands={"pool": "pool", "encrypted": "encrypted"},
        built_in_classes={"ceph-rbd": {}},
        binding_mode=IMMEDIATE,
        prefix_key="operatorNamespace",
        build_base_parameters=lambda providers: {
            **_build_rook_parameters(providers.ceph.namespace, "rbd"),
            "pool": providers.ceph.block_pool,
            "imageFormat": "2",
            "imageFeatures": "layering",
            FILE_SYSTEM_KEY: "ext4",
        },
    ),
)

CEPHFS = Driver(
    "CephFS",
    "cephfs.csi.ceph.com",
    parameters={
        **_COMMON,
        **define_keys("fsName kernelMountOptions fuseMountOptions", TEXT),
        "backingSnapshot": BOOLEAN,
        "mounter": OneOf("kernel fuse"),
    },
    rules=[*_COMMON_RULES, require_any("fsName")],
    encryption_keys=("encrypted",),
    build_snapshot_parameters=_build_snapshot_parameters,
    section=SectionLayout(
        "ceph",
        "files",
        shorthands={"fsName": "fsName", "pool": "pool", "encrypted": "encrypted"},
        built_in_classes={"ceph-fs": {}},
        binding_mode=IMMEDIATE,
        prefix_key="operatorNamespace",
        build_base_parameters=lambda providers: {
            **_build_rook_parameters(providers.ceph.namespace, "cephfs"),
            "fsName": providers.ceph.file_system,
        },
    ),
)
