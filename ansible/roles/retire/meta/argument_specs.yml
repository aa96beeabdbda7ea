---
argument_specs:
  main:
    short_description: Drains nodes, resets their hosts, and deletes their Nodes
    options:
      retire_nodes:
        description: Each has the Node's `name`, the `host` to reset, and the address of its `etcd` member. The last two may be empty.
        type: list
        elements: dict
        required: true
