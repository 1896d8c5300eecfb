# A kustomize patch for Argo CD's install manifests.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        - name: argocd-repo-server  # named so that it stays the first container
        - name: storagegen
          image: registry.example.com/storagegen:0.1.0  # built from argocd/Dockerfile
          command: [/var/run/argocd/argocd-cmp-server]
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
            - {name: storagegen-tmp, mountPath: /tmp}  # never the repo-server's own
      volumes:
        - {name: storagegen-tmp, emptyDir: {}}
