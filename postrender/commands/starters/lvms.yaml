# OpenShift's LVM Storage, whose operator then makes the class lvms-vg1.
lvms:
  deviceClasses:
    vg1:
      # Put your own disks here. To take over every unused disk of every node instead,
      # replace `deviceClasses` with `allUnusedDisks: true`.
      paths: [/dev/disk/by-id/my-disk]
