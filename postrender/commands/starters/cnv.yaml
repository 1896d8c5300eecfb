# OpenShift Virtualization. A single node of 4.10 or 4.11 also gets a HostPathProvisioner;
# from 4.12, add `lvms` for storage.
cnv:
  edition: downstream  # or upstream

cluster:
  singleNode: false
  # openshiftVersion: 4.11.3
