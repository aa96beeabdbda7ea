---
argument_specs:
  main:
    short_description: Drains a node, updates its packages, and reboots it if it needs that
