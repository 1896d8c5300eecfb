apiVersion: v2
name: control-plane
description: The outline of a hosted control plane.
version: 1.0.0
