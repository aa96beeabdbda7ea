---
argument_specs:
  main:
    short_description: Installs and configures what the plan lists for a host
    options:
      node_reconfigures:
        description: False leaves the control plane's components to a later play.
        type: bool
  containerd:
    short_description: Installs a newer containerd, if the plan lists that for the host
    options:
      node_only_downloads:
        description: Changes nothing that runs.
        type: bool
