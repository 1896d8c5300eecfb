# The default class `cinder`.
openstack:
  # availabilityZone: nova
  # provision:
  #   cinder-ssd: {type: ssd}
  # Restart the Cinder driver when its credentials change:
  # cloudConfig: {cloudsFile: clouds.yaml, cloud: openstack}
