# Classes for any provisioner. Put your own driver and parameters here.
storageClasses:
  custom:
    fast:
      provisioner: pd.csi.storage.gke.io
      parameters: {type: pd-ssd}
      volumeBindingMode: WaitForFirstConsumer
