# The class longhorn-replicated, with three replicas.
longhorn:
  # provision:
  #   local: {replicas: 1, dataLocality: strict-local}

# storageClasses:
#   snapshots: true
