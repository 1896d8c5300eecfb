"""The record of the Longhorn driver."""

from postrender.drivers.record import Driver, SectionLayout
from postrender.drivers.rules import Rule, allow_at_most_one, get_integer
from postrender.drivers.value_types import BOOLEAN, INTEGER, JSON, TEXT, Integer, OneOf, define_keys

LONGHORN = Driver(
    "Longhorn",
    "driver.longhorn.io",
    parameters={
        "numberOfReplicas": Integer(0, 20),  # 0 selects the cluster's default
        "dataLocality": OneOf("disabled best-effort strict-local"),
        "replicaAutoBalance": OneOf("ignored disabled minimum-effort best-effort"),
        **define_keys(
            """replicaSoftAntiAffinity replicaZoneSoftAntiAffinity replicaDiskSoftAntiAffinity
            unmapMarkSnapChainRemoved freezeFilesystemForSnapshot""",
            OneOf("ignored enabled disabled"),
        ),
        "dataEngine": OneOf("v1 v2"),
        "frontend": OneOf("blockdev iscsi nvmf ublk"),
        "volumeTopology": OneOf("any zonal regional"),
        "storageCapacityMode": OneOf("node zone"),
        "cloneMode": OneOf("full-copy linked-clone"),
        "backupBlockSize": OneOf("2Mi 16Mi"),
        "dataLayout.type": OneOf("replicated sharded"),
        **define_keys(
            "share exclusive migratable encrypted disableRevisionCounter strictTopology", BOOLEAN
        ),
        **define_keys(
            """staleReplicaTimeout ublkNumberOfQueue ublkQueueDepth nvmeTcpNrIoQueues
            dataLayout.dataChunks dataLayout.parityChunks dataLayout.stripSizeKB""",
            INTEGER,
        ),
        "recurringJobSelector": JSON,
        **define_keys(
            """diskSelector nodeSelector fromBackup backupTargetName dataSource mkfsParams
            nfsOptions shareManagerNodeSelector shareManagerTolerations dataLayout.mode backingImage
            backingImageDataSourceType backingImageDataSourceParameters backingImageChecksum
            backingImageMinNumberOfCopies backingImageNodeSelector backingImageDiskSelector""",
            TEXT,
        ),
    },
    rules=[
        Rule(
            "`dataLocality: strict-local` requires `numberOfReplicas: 1`",
            "dataLocality numberOfReplicas",
            lambda params: (
                params.get("dataLocality") == "strict-local"
                and get_integer(params, "numberOfReplicas") > 1
            ),
        ),
        allow_at_most_one("share exclusive"),
        Rule(
            "`volumeTopology: zonal` cannot be combined with "
            "`replicaZoneSoftAntiAffinity: disabled`",
            "volumeTopology replicaZoneSoftAntiAffinity",
            lambda params: (
                params.get("volumeTopology") == "zonal"
                and params.get("replicaZoneSoftAntiAffinity") == "disabled"
            ),
        ),
    ],
    encryption_keys=("encrypted",),
    # Without `type`, the driver creates a backup, which fails if there is no backup target.
    build_snapshot_parameters=lambda parameters: {"type": "snap"},
    platform_classes={"longhorn": "Longhorn"},
    section=SectionLayout(
        "longhorn",
        shorthands={"replicas": "numberOfReplicas", "dataLocality": "dataLocality"},
        built_in_classes={"longhorn-replicated": {"numberOfReplicas": "3"}},
    ),
)
