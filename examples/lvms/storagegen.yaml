# yaml-language-server: $schema=../../schemas/storagegen.schema.json
cluster:
  openshiftVersion: 4.18.2
  singleNode: true
lvms:
  # Only these disks are used. `allUnusedDisks: true`, with no paths, would take every unused one.
  deviceClasses:
    fast: {paths: [/dev/disk/by-path/pci-0000:87:00.0-nvme-1], default: true}
    bulk: {optionalPaths: [/dev/sdb, /dev/sdc], fstype: ext4, overprovisionRatio: 2}
configHash:
  salt: only-for-this-example  # `init` writes a random one
