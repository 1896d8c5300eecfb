name: storagegen
version: 0.2.1
usage: add storage classes, config hashes and placement to charts
description: |-
  Adds StorageClasses, config-hash annotations, control-plane tolerations and
  HostPathProvisioner resources to charts that you don't own.
  `helm storagegen --help` lists the commands.
platformCommand:
  - command: ${HELM_PLUGIN_DIR}/bin/storagegen
hooks:
  install: 'sh "$HELM_PLUGIN_DIR/bin/hook"'
  update: 'sh "$HELM_PLUGIN_DIR/bin/hook"'
  # Inline, because Helm 4 removes the directory first.
  delete: 'link="${HELM_PLUGIN_DIR%/*}/storagegen-render"; if [ -L "$link" ]; then rm -f "$link"; fi'
