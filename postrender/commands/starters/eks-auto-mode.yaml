# The classes gp3, sc1 and st1, for EKS Auto Mode's own driver.
aws:
  autoMode: true
  provision:  # adds a class, or replaces the one of that name
    gp3: {type: gp3, encrypted: true}

storageClasses:
  default: gp3  # Auto Mode has no default class
  # snapshots: true
