"""Predicts what a plan does to the PVCs in a cluster, and plans how to keep them."""
