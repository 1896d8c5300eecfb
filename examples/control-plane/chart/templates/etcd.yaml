{{- range $name, $volume := dict "etcd-main" "main-etcd" "etcd-events" "etcd-events" }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
spec:
  serviceName: {{ $name }}
  selector:
    matchLabels: {app: {{ $name }}}
  template:
    metadata:
      labels: {app: {{ $name }}}
    spec:
      containers:
        - name: etcd
          image: registry.k8s.io/etcd:3.5.21-0
          volumeMounts:
            - {name: {{ $volume }}, mountPath: /var/etcd}
{{- end }}
