# Helm 4 post-renders only through a plugin. storagegen links this one into HELM_PLUGINS for the
# duration of a run, and passes the command as --post-renderer-args.
apiVersion: v1
type: postrenderer/v1
name: storagegen-relay
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: env
