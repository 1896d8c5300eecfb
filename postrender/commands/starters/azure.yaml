# The classes standard-ssd and premium-ssd.
azure:
  # provision:
  #   db: {type: PremiumV2_LRS, iops: 6000}
  # files:
  #   shared: {type: Premium_LRS, protocol: nfs}

# storageClasses:
#   snapshots: true
