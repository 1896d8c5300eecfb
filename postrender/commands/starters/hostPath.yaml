# A HostPathProvisioner and its default class. Its operator must be installed.
hostPath:
  path: /var/hpvolumes
  backingClass: false  # a plain directory; or name a class to take a volume of poolSize from
