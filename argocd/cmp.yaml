# The plugin for apps whose directory has a storagegen.yaml. The image holds this file as
# /home/argocd/cmp-server/config/plugin.yaml.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: storagegen
spec:
  discover:
    fileName: ./storagegen.yaml
  generate:
    command: [storagegen, argocd, generate]
  parameters:
    dynamic:
      command: [storagegen, argocd, parameters]
