cluster:
  name: my-cluster

# Cluster API machines, spelled as in EKS Anywhere. Put your own names and version here.
cloudstack:
  kubernetesVersion: v1.27.1-eks-1-27-4
  machineConfigs:
    worker:
      computeOffering: {name: my-offering}
      template: {name: my-template}
  workerNodeGroupConfigurations:
    - {name: md-0, count: 3, machineGroupRef: {name: worker}}
