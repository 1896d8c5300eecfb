"""Google Compute Engine's persistent disks and Hyperdisks."""

from postrender.drivers.record import Driver, SectionLayout, build_empty_parameters
from postrender.drivers.rules import Rule, allow_only_for, require_dependency
from postrender.drivers.value_types import BOOLEAN, TEXT, Matching, OneOf, define_keys

_IOPS, _THROUGHPUT = "provisioned-iops-on-create", "provisioned-throughput-on-create"
_KMS_KEY = "disk-encryption-kms-key"
_PD_TYPES = "pd-standard pd-balanced pd-ssd pd-extreme"
_BALANCED_TYPES = "hyperdisk-balanced hyperdisk-balanced-high-availability"
_HYPERDISK_TYPES = f"{_BALANCED_TYPES} hyperdisk-extreme hyperdisk-throughput hyperdisk-ml"

_COUNT = Matching(r"[0-9]+k?", "a non-negative integer")
# The driver reads a bare 250 as bytes and rounds it up to 1Mi, so small bare numbers are invalid.
_SIZE = Matching(r"[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT])|[0-9]{7,}", "a quantity, such as 250Mi")

GCE_PD = Driver(
    "GCE PD",
    "pd.csi.storage.gke.io",
    parameters={
        "type": OneOf(f"{_PD_TYPES} {_HYPERDISK_TYPES} dynamic", ignore_case=True),
        "replication-type": OneOf("none regional-pd", ignore_case=True),
        "availability-class": OneOf("none regional-hard-failover", ignore_case=True),
        _KMS_KEY: Matching(
            r"(.*projects/[^/]+/locations/[^/]+/keyRings/[^/]+/cryptoKeys/.+)?",
            "a key's full name: projects/P/locations/L/keyRings/R/cryptoKeys/K",
        ),
        _IOPS: _COUNT,
        **define_keys(f"{_THROUGHPUT} data-cache-size", _SIZE),
        "data-cache-mode": OneOf("writethrough writeback"),
        "labels": Matching(r"([^=,]+=[^=,]*(,[^=,]+=[^=,]*)*)?", "KEY=VALUE, comma-separated"),
        **define_keys("resource-tags storage-pools", TEXT),
        **define_keys("enable-confidential-storage enable-multi-zone-provisioning", BOOLEAN),
        "use-allowed-disk-topology": BOOLEAN,
        "access-mode": OneOf("READ_WRITE_SINGLE READ_ONLY_MANY READ_WRITE_MANY"),
        "pd-type": OneOf(_PD_TYPES, ignore_case=True),
        "hyperdisk-type": OneOf(_HYPERDISK_TYPES, ignore_case=True),
        "disk-type-preference": OneOf("pd-type hyperdisk-type", ignore_case=True),
    },
    rejects_unknown_keys=True,
    ignores_key_case=True,
    defaults={"type": "pd-standard", "replication-type": "none"},
    rules=[
        require_dependency("enable-confidential-storage", _KMS_KEY),
        Rule(
            "regional-hard-failover requires a regional disk",
            "availability-class replication-type type",
            lambda params: (
                params.get("availability-class") == "regional-hard-failover"
                and params["replication-type"] == "none"
                and params["type"] != "hyperdisk-balanced-high-availability"
            ),
        ),
        allow_only_for("storage-pools", "type", "hyperdisk-balanced hyperdisk-throughput"),
        Rule(
            "storage-pools cannot be combined with regional-pd or enable-confidential-storage",
            "storage-pools replication-type enable-confidential-storage",
            lambda params: (
                "storage-pools" in params
                and (
                    params["replication-type"] != "none"
                    or params.get("enable-confidential-storage") == "true"
                )
            ),
        ),
        *(
            allow_only_for(key, "type", "dynamic")
            for key in ("pd-type", "hyperdisk-type", "disk-type-preference")
        ),
        allow_only_for(
            _IOPS,
            "type",
            f"pd-extreme hyperdisk-extreme {_BALANCED_TYPES} dynamic",
            is_warning=True,
        ),
        allow_only_for(
            _THROUGHPUT,
            "type",
            f"hyperdisk-throughput hyperdisk-ml {_BALANCED_TYPES} dynamic",
            is_warning=True,
        ),
    ],
    encryption_keys=(_KMS_KEY,),
    build_snapshot_parameters=build_empty_parameters,
    attributes={"iops": _COUNT, "throughput": _SIZE},
    mutable_parameters={_IOPS: "iops", _THROUGHPUT: "throughput"},
    in_tree_name="kubernetes.io/gce-pd",
    platform_classes={
        **dict.fromkeys(("standard-rwo", "premium-rwo", "dynamic-rwo"), "GKE"),
        **dict.fromkeys(("standard-csi", "ssd-csi"), "OpenShift"),
    },
    in_tree_classes={"standard": "GKE"},
    section=SectionLayout(
        "gce",
        shorthands={
            "type": "type",
            "iops": _IOPS,
            "throughput": _THROUGHPUT,
            "replicationType": "replication-type",
            "kmsKey": _KMS_KEY,
        },
        built_in_classes={
            name: {"type": name} for name in ("pd-balanced", "pd-ssd", "hyperdisk-balanced")
        },
    ),
)
