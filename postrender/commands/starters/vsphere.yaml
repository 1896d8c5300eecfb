# The class `vsphere`, on any shared datastore.
vsphere:
  # provision:
  #   gold: {storagePolicy: gold}

# storageClasses:
#   snapshots: true
