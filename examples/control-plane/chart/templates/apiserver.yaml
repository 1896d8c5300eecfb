apiVersion: v1
kind: Service
metadata:
  name: kube-apiserver
spec:
  type: LoadBalancer
  selector: {app: kube-apiserver}
  ports: [{port: 443}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kube-apiserver
spec:
  selector:
    matchLabels: {app: kube-apiserver}
  template:
    metadata:
      labels: {app: kube-apiserver}
    spec:
      containers:
        - name: kube-apiserver
          image: registry.k8s.io/kube-apiserver:v1.34.3
          command:
            - kube-apiserver
            - --secure-port=443
