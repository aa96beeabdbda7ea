---
argument_specs:
  main:
    short_description: Cordons the nodes of the batch, and drains each
  uncordon:
    short_description: Uncordons a node, and checks the cluster
    options:
      drain_awaited_version:
        description: The kubelet's version that the Node must report first.
      drain_awaited_boot:
        description: The boot id that the Node must report first.
