---
argument_specs:
  control_plane:
    short_description: Upgrades a node's control plane components
  kubelet:
    short_description: Drains a node, and upgrades its kubelet
