"""Azure's managed disks, and Azure Files."""

from postrender.drivers.record import IMMEDIATE, Driver, SectionLayout, build_empty_parameters
from postrender.drivers.rules import (
    FILE_SYSTEM_KEY,
    Rule,
    allow_at_most_one,
    allow_only_for,
    require_dependency,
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

_PROVISIONED_PERFORMANCE_SKUS = "PremiumV2_LRS UltraSSD_LRS"
_DISK_SKU = OneOf(
    f"""Standard_LRS StandardSSD_LRS StandardSSD_ZRS Premium_LRS Premium_ZRS
    {_PROVISIONED_PERFORMANCE_SKUS}"""
)
_PERFORMANCE = define_keys("DiskIOPSReadWrite DiskMBpsReadWrite", INTEGER)

AZURE_DISK = Driver(
    "Azure Disk",
    "disk.csi.azure.com",
    parameters={
        "skuName": _DISK_SKU,
        "cachingMode": OneOf("None ReadOnly ReadWrite"),
        **_PERFORMANCE,
        "LogicalSectorSize": OneOf("512 4096"),
        "diskEncryptionType": OneOf(
            "EncryptionAtRestWithCustomerKey EncryptionAtRestWithPlatformAndCustomerKeys"
        ),
        "networkAccessPolicy": OneOf("AllowAll DenyAll AllowPrivate"),
        "publicNetworkAccess": OneOf("Enabled Disabled"),
        "maxShares": Integer(1),
        "attachDiskInitialDelay": INTEGER,
        "perfProfile": OneOf("none basic advanced", ignore_case=True),
        **define_keys("enableBursting enablePerformancePlus writeAcceleratorEnabled", BOOLEAN),
        **define_keys(
            """diskEncryptionSetID diskAccessID subscriptionID resourceGroup location diskName tags
            tagValueDelimiter userAgent device-setting/* fsType kind zoned enableAsyncAttach""",
            TEXT,
        ),
    },
    rejects_unknown_keys=True,
    ignores_key_case=True,
    aliases={"storageAccountType": "skuName"},
    defaults={"skuName": "StandardSSD_LRS"},
    rules=[
        *(
            allow_only_for(key, "skuName", _PROVISIONED_PERFORMANCE_SKUS)
            for key in (*_PERFORMANCE, "LogicalSectorSize")
        ),
        Rule(
            "PremiumV2_LRS and UltraSSD_LRS accept only `cachingMode: None`",
            "cachingMode skuName",
            lambda params: (
                params["skuName"] in _PROVISIONED_PERFORMANCE_SKUS.split()
                and params.get("cachingMode", "None") != "None"
            ),
        ),
        require_dependency("diskEncryptionType", "diskEncryptionSetID"),
        Rule(
            "`networkAccessPolicy: AllowPrivate` and diskAccessID require each other",
            "networkAccessPolicy diskAccessID",
            lambda params: (
                "networkAccessPolicy" in params
                and (params["networkAccessPolicy"] == "AllowPrivate") != ("diskAccessID" in params)
            ),
        ),
    ],
    encryption_keys=("diskEncryptionSetID",),
    build_snapshot_parameters=build_empty_parameters,
    attributes={"skuName": _DISK_SKU, **_PERFORMANCE},
    mutable_parameters={key: key for key in ("skuName", *_PERFORMANCE)},
    in_tree_name="kubernetes.io/azure-disk",
    platform_classes={
        "managed-csi": "AKS or OpenShift",
        **dict.fromkeys(("default", "managed", "managed-premium"), "AKS"),
        **dict.fromkeys(("managed-csi-premium", "managed-csi-premium-v2"), "AKS"),
    },
    section=SectionLayout(
        "azure",
        shorthands={
            "type": "skuName",
            "iops": "DiskIOPSReadWrite",
            "throughput": "DiskMBpsReadWrite",
            "diskEncryptionSetID": "diskEncryptionSetID",
        },
        built_in_classes={
            "standard-ssd": {"skuName": "StandardSSD_LRS"},
            "premium-ssd": {"skuName": "Premium_LRS"},
        },
    ),
)

_PREMIUM_SKUS = "Premium_LRS Premium_ZRS PremiumV2_LRS PremiumV2_ZRS"
_STANDARD_SKUS = """Standard_LRS Standard_ZRS Standard_GRS Standard_GZRS Standard_RAGRS
    Standard_RAGZRS StandardV2_LRS StandardV2_ZRS StandardV2_GRS StandardV2_GZRS"""
_IDENTITY_KEYS = "mountWithManagedIdentity mountWithWorkloadIdentityToken mountWithOAuthToken"
_PROVISIONED = define_keys("provisionedIOPS provisionedBandwidth", INTEGER)

AZURE_FILES = Driver(
    "Azure Files",
    "file.csi.azure.com",
    parameters={
        "skuName": OneOf(f"{_STANDARD_SKUS} {_PREMIUM_SKUS}", ignore_case=True),
        "protocol": OneOf("smb nfs"),
        "shareAccessTier": OneOf("TransactionOptimized Hot Cool Premium"),
        "rootSquashType": OneOf("NoRootSquash RootSquash AllSquash"),
        "fsGroupChangePolicy": OneOf("OnRootMismatch Always None"),
        "networkEndpointType": OneOf("privateEndpoint serviceEndpoint", ignore_case=True),
        "publicNetworkAccess": OneOf("Enabled Disabled SecuredByPerimeter"),
        "useDataPlaneAPI": OneOf("true false oauth", ignore_case=True),
        "shareNamePrefix": Matching(
            r"([a-z0-9][-a-z0-9]{0,19})?", "up to 20 lower-case letters, digits and '-'"
        ),
        "mountPermissions": OCTAL,
        "accountQuota": Integer(100),
        **_PROVISIONED,
        **define_keys(
            f"""enableMultichannel matchTags allowSharedKeyAccess {_IDENTITY_KEYS} storeAccountKey
            createAccount useSecretCache getLatestAccountKey selectRandomMatchingAccount
            enableLargeFileShares disableDeleteRetentionPolicy allowBlobPublicAccess
            allowCrossTenantReplication requireInfraEncryption encryptInTransit
            createFolderIfNotExist""",
            BOOLEAN,
        ),
        **define_keys(
            """fsType accountAccessTier subscriptionID location resourceGroup storageAccount
            shareName folderName diskName server storageEndpointSuffix secretName secretNamespace
            tags tagValueDelimiter privateDNSZoneResourceGroup vnetResourceGroup vnetName
            vnetLinkName subnetName clientID tenantID confidentialContainerLabel
            runtimeClassHandler""",
            TEXT,
        ),
    },
    rejects_unknown_keys=True,
    ignores_key_case=True,
    aliases={"storageAccountType": "skuName", "accessTier": "shareAccessTier"},
    defaults={"protocol": "smb"},
    file_systems=OneOf("cifs smb nfs ext2 ext3 ext4 xfs"),
    rules=[
        Rule(
            "`protocol: nfs` requires a Premium skuName",
            "protocol skuName",
            lambda params: (
                params["protocol"] == "nfs" and params.get("skuName") in _STANDARD_SKUS.split()
            ),
        ),
        Rule(
            "`protocol: nfs` accepts no other file system",
            f"protocol {FILE_SYSTEM_KEY}",
            lambda params: (
                params["protocol"] == "nfs" and params.get(FILE_SYSTEM_KEY, "nfs") != "nfs"
            ),
        ),
        allow_only_for("enableMultichannel", "protocol", "smb"),
        Rule(
            "enableMultichannel requires a Premium skuName",
            "enableMultichannel skuName",
            lambda params: (
                params.get("enableMultichannel") == "true"
                and params.get("skuName") in _STANDARD_SKUS.split()
            ),
        ),
        allow_only_for("privateDNSZoneResourceGroup", "networkEndpointType", "privateEndpoint"),
        allow_at_most_one("matchTags storageAccount"),
        allow_at_most_one(_IDENTITY_KEYS),
        require_dependency("mountWithOAuthToken", "secretName"),
        allow_only_for("mountWithOAuthToken", "protocol", "smb"),
        Rule(
            "`allowSharedKeyAccess: false` with smb requires `storeAccountKey: false`, "
            "or an identity",
            "allowSharedKeyAccess storeAccountKey protocol",
            lambda params: (
                (params.get("allowSharedKeyAccess"), params["protocol"]) == ("false", "smb")
                and params.get("storeAccountKey") != "false"
                and "true" not in map(params.get, _IDENTITY_KEYS.split())
            ),
        ),
    ],
    encryption_keys=("requireInfraEncryption", "encryptInTransit"),
    build_snapshot_parameters=build_empty_parameters,
    attributes=_PROVISIONED,
    mutable_parameters={key: key for key in _PROVISIONED},
    in_tree_name="kubernetes.io/azure-file",
    platform_classes={
        "azurefile-csi": "AKS or OpenShift",
        **dict.fromkeys(("azurefile", "azurefile-premium", "azurefile-csi-premium"), "AKS"),
    },
    section=SectionLayout(
        "azure",
        "files",
        shorthands={"type": "skuName", "protocol": "protocol"},
        binding_mode=IMMEDIATE,
    ),
)
