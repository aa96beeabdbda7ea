---
argument_specs:
  main:
    short_description: Inspects the hosts, makes the plan, and puts each host in the groups of its work
    options:
      probe_purpose:
        description: The playbook to plan.
        choices: [backup, certs, down, kubeconfig, patch, restore, retire, rotate_key, up]
      probe_report: {description: Where to write the plan as JSON.}
      probe_approved: {description: An earlier report. The run refuses any step that is not in it.}
      probe_after_recovery: {description: Waits for the API server., type: bool}
