# The classes pd-balanced, pd-ssd and hyperdisk-balanced.
gce:
  # provision:
  #   regional: {type: pd-ssd, replicationType: regional-pd}

# storageClasses:
#   snapshots: true
