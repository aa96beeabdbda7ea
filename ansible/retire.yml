---
# Drains and resets workers, and deletes their Nodes, before something else deletes their machines.
#   -e nodes=NAME,NAME    which
# For machines that stay, remove them from the inventory and run up.yml.
- name: Probe the hosts
  ansible.builtin.import_playbook: probe.yml
  vars:
    probe_purpose: retire

- name: Remove the workers
  hosts: retires_last
  roles:
    - role: cluster
    - role: retire
      vars:
        retire_nodes: "{{ probe_plan.retiring_last }}"
