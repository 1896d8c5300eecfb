"""Access to the Kubernetes API server, behind the `Cluster` protocol."""
