"""A single-node Kubernetes cluster whose pods run, with volumes on loop devices.

Tests use `client` and `workloads`. The other modules run in three processes:

- The test process checks the `requirements`, installs the `packages` and starts the supervisor.
- The `supervisor` stays in the host's namespaces, and owns the cgroups and the cleanup.
- The node process (`main`) runs in private namespaces. It applies the `isolation`, starts the
  `servers`, imports the `images`, and runs the `csi_driver`, its `sidecars` and the `relay`.

They communicate through the files of the `state` directory.
"""
