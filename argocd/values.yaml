# Values for the argo-cd chart. A sidecar serves one plugin, so there are two.
repoServer:
  extraContainers:
    - name: storagegen
      image: registry.example.com/storagegen:0.2.1  # built from argocd/Dockerfile
      command: [/var/run/argocd/argocd-cmp-server]
      env:
        - name: STORAGEGEN_HASH_KEY
          valueFrom: {secretKeyRef: {name: storagegen, key: hash-key}}
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: var-files, mountPath: /var/run/argocd}
        - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        - {name: storagegen-tmp, mountPath: /tmp}
    - name: storagegen-inline
      image: registry.example.com/storagegen:0.2.1  # built from argocd/Dockerfile
      command: [/var/run/argocd/argocd-cmp-server]
      args: [--config-dir-path=/home/argocd/cmp-server/inline]
      env:
        - name: STORAGEGEN_HASH_KEY
          valueFrom: {secretKeyRef: {name: storagegen, key: hash-key}}
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: var-files, mountPath: /var/run/argocd}
        - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        - {name: storagegen-inline-tmp, mountPath: /tmp}
  volumes:  # each has a /tmp of its own, which a sidecar clears when it starts
    - {name: storagegen-tmp, emptyDir: {}}
    - {name: storagegen-inline-tmp, emptyDir: {}}
