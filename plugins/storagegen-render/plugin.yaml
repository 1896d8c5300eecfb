apiVersion: v1
type: postrenderer/v1
name: storagegen-render
version: 0.2.1
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: sh
      args: ["${HELM_PLUGIN_DIR}/run"]
