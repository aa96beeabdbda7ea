---
argument_specs:
  main:
    short_description: Sets up the bridge, and the routes to other nodes' pods
    options:
      pod_network_removed_nodes:
        description: The Nodes that get no route.
        type: list
        elements: str
