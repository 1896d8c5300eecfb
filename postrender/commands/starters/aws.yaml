# The EBS classes gp2, gp3, sc1 and st1.
aws:
  provision:  # adds a class, or replaces the one of that name
    gp3: {type: gp3, encrypted: true}

storageClasses:
  exclude: [gp2]  # EKS has a gp2 of its own, which Helm would refuse to take over
  # default: gp3
