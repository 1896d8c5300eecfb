# The classes ceph-rbd and ceph-fs. Put the names of your Rook cluster here.
ceph:
  blockPool: replicapool  # in Rook's chart, ceph-blockpool
  fileSystem: myfs  # in Rook's chart, ceph-filesystem
  # namespace: rook-ceph

# storageClasses:
#   snapshots: true
