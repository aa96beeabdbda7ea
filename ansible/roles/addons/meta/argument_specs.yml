---
argument_specs:
  main:
    short_description: Applies the cluster-wide settings and add-ons that the plan lists
