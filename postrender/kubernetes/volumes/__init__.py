"""The volume model: which workload mounts which PVC, and what a change to that would lose.

Everything here is pure. `preflight.volumes` reads the cluster, and predicts the state after a plan.
"""
