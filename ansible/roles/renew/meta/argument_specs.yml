---
argument_specs:
  main:
    short_description: Renews a node's certificates
