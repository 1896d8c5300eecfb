"""The Kubernetes object model that generators, transforms and checks share."""
